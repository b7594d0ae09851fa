"""Records what a release promises. Run it in a checkout of that release, with the checkout on the path:

    python path/to/interface.py > interface.json

It lists the exports, the names that the docs and notebooks import or spell out, the commands' arguments, and
the ids of the claims.
"""

import inspect
import json
import pkgutil
import re
from enum import StrEnum
from pathlib import Path

import sympy
import typer.main

PACKAGES = "(?:theory|nets|numerics|lemmacheck)"
EXPORTING = ("theory", "nets", "numerics", "numerics.lipschitz_bounds", "lemmacheck.testing")
# The reference promises these modules whole.
WHOLE = (
    "numerics.exhibits",
    "theory.papers.ornn.constants",
    "theory.papers.ornn.network_size",
    "theory.papers.ornn.symbols",
    "theory.papers.ornn.tails",
    "theory.papers.regressors.constants",
)
ALSO = (
    "lemmacheck.cli.app",
    "lemmacheck.figures.draw",
    "lemmacheck.markdown.text",
    "numerics.steering.steer",
)


def parameters(target):
    """Each parameter as `name`, `name=default` or `name=...`, with the marks * and ** of a signature."""
    plain = bool | int | float | str | tuple | None
    listed = []
    for parameter in inspect.signature(target).parameters.values():
        default = parameter.default
        if isinstance(default, StrEnum):  # it equals its text
            default = default.value
        if default is not parameter.empty and not isinstance(default, plain):
            default = ...
        listed.append(parameter.replace(annotation=parameter.empty, default=default))
    return str(inspect.Signature(listed)).replace("Ellipsis", "...")


def commands(app):
    """For each command, its arguments in order and its flags, each with its default."""
    return {
        name: {flag: str(parameter.default) for parameter in command.params for flag in parameter.opts}
        for name, command in typer.main.get_command(app).commands.items()
    }


def is_ours(target):
    return re.match(PACKAGES, getattr(target, "__module__", None) or "") is not None


def described(path, documented):
    """`path` with its signature, if it has one, and likewise its members."""
    target = pkgutil.resolve_name(path)
    is_code = (inspect.isroutine(target) or inspect.isclass(target)) and is_ours(target)
    has_signature = is_code and not (inspect.isclass(target) and issubclass(target, BaseException | str))
    found = {path: parameters(target) if has_signature else None}
    for member in members(path, target, documented):
        found |= described(f"{path}.{member}", documented)
    return found


def members(path, target, documented):
    if inspect.isclass(target) and is_ours(target) and not issubclass(target, sympy.Basic):
        fields = getattr(target, "__dataclass_fields__", {})
        names = {name for base in target.__mro__ if is_ours(base) for name in vars(base)} - set(fields)
    elif not inspect.ismodule(target):
        names = set()
    elif hasattr(target, "__all__"):
        names = set(target.__all__)
    else:
        names = set(re.findall(r"^(?:def |class )?(\w+)(?: =|\(|:)", inspect.getsource(target), re.MULTILINE))
        names &= set(vars(target)) if path in WHOLE else set(vars(target)) & documented
    return sorted(name for name in names if not name.startswith("_"))


def documentation():
    pages = [path.read_text(encoding="utf-8") for path in (Path("README.md"), *Path("docs").glob("*.md"))]
    for path in Path("docs/notebooks").glob("*.ipynb"):
        pages += ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]
    return "\n".join(pages)


def paths_in(docs):
    paths = set(re.findall(rf"(?<![\w./-]){PACKAGES}(?:\.\w+)+", docs))
    for module, names in re.findall(rf"^\s*from ({PACKAGES}[\w.]*) import (.*)", docs, re.MULTILINE):
        paths |= {f"{module}.{name.split()[0]}" for name in names.split(",")}
    return paths


def record():
    docs = documentation()
    names = {}
    for path in sorted({*EXPORTING, *WHOLE, *ALSO, *paths_in(docs)}):
        names |= described(path, set(re.findall(r"\w+", docs)))
    return {
        "names": dict(sorted(names.items())),
        "commands": commands(pkgutil.resolve_name("lemmacheck.cli.app")),
        "claims": list(pkgutil.resolve_name("theory.paper_claims")()),
    }


if __name__ == "__main__":
    print(json.dumps(record(), indent=1))
