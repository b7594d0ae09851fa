"""A MkDocs hook that adds the pages that docs/ does not hold as Markdown.

These are the API, the notebooks with their stored outputs, and the files of the repository that the docs link
to. So the same links work on GitHub and in the site.
"""

import importlib
import inspect
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
from mkdocs.structure.files import File, Files, InclusionLevel

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PACKAGES = ("theory", "nets", "numerics", "lemmacheck.testing")
_LINK = re.compile(r"(?<=\]\()(?!\w+:)[\w./-]+(?=[#)])")
_CODE = re.compile(r"`[^`]*`")
_UNSEARCHED = "---\nsearch: {exclude: true}\n---\n"


def on_files(files: Files, config: Any) -> None:
    listed = str(config.nav)
    waiting = [Path(file.abs_src_path) for file in files.documentation_pages()]
    others = [path.name for path in waiting if path.parent == DOCS and f"'{path.name}'" not in listed]
    notebooks = [DOCS / "notebooks" / "README.md", *sorted(DOCS.glob("notebooks/*.ipynb"))]
    waiting = list(dict.fromkeys([*waiting, *notebooks]))
    for path in waiting:  # which grows meanwhile
        address = _address(path)
        if earlier := files.get_file_from_path(address):
            files.remove(earlier)
        inclusion = InclusionLevel.INCLUDED if path.is_relative_to(DOCS) else InclusionLevel.NOT_IN_NAV
        if not address.endswith(".md"):
            files.append(File.generated(config, address, abs_src_path=str(path), inclusion=inclusion))
            continue
        text = _notebook(path) if path.suffix == ".ipynb" else path.read_text(encoding="utf-8")
        text, targets = _relinked(_from_github(text), path)
        waiting += [target for target in targets if target not in waiting]
        header = "" if path.is_relative_to(DOCS) else _UNSEARCHED
        files.append(File.generated(config, address, content=header + text, inclusion=inclusion))
    api = dict(page for package in PACKAGES for page in _api(package))
    for name, text in api.items():
        files.append(File.generated(config, f"api/{name}.md", content=text))
    config.nav += [{"Notebooks": list(map(_address, notebooks))}, {"API": [f"api/{name}.md" for name in api]}]
    if others:
        config.nav.append({"More": others})


def _address(path: Path) -> str:
    """Where a file of the repository stands in the site."""
    if path.suffix == ".ipynb":
        path = path.with_suffix(".md")
    return (
        path.relative_to(DOCS) if path.is_relative_to(DOCS) else "repository" / path.relative_to(ROOT)
    ).as_posix()


def _from_github(text: str) -> str:
    """Python-Markdown nests lists by four spaces, and leaves a bar in a table's code as it is."""
    text = text.replace("<details>", "<details markdown>")
    text = re.sub(r"^((?:  )+)(?=- )", r"\1\1", text, flags=re.MULTILINE)
    return re.sub(r"^\|.*", lambda row: _CODE.sub(_with_plain_bars, row[0]), text, flags=re.MULTILINE)


def _with_plain_bars(code: re.Match[str]) -> str:
    return code[0].replace(r"\|", "|")


def _relinked(text: str, page: Path) -> tuple[str, list[Path]]:
    """`text` with its links as the site needs them, and their targets. MkDocs reports a broken one."""
    targets = {}

    def relink(link: re.Match[str]) -> str:
        target = (page.parent / link[0]).resolve()
        if target.is_dir():
            target /= "README.md"
        if not target.is_file():
            return link[0]
        targets[target] = Path(os.path.relpath(_address(target), Path(_address(page)).parent)).as_posix()
        return targets[target]

    return _LINK.sub(relink, text), list(targets)


def _notebook(path: Path) -> str:
    blocks = []
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code":
            blocks += [f"```python\n{cell.source}\n```", *map(_output, cell.outputs)]
        else:
            blocks.append(cell.source)
    return "\n\n".join(blocks)


def _output(output: Any) -> str:
    data = output.get("data", {"text/plain": output.get("text", "")})
    if "image/png" in data:
        return f"![A figure](data:image/png;base64,{''.join(data['image/png'].split())})"
    if "text/latex" in data:
        return f"```math\n{data['text/latex'].strip('$')}\n```"
    if "text/markdown" in data:
        # The files that it links to were not kept.
        unlinked = re.sub(r"!?\[([^\]]*)\]\((?!\w+:)[^)]*\)", r"\1", data["text/markdown"])
        return re.sub("^#", "###", unlinked, flags=re.MULTILINE)
    return f"```text\n{data['text/plain'].rstrip()}\n```"


def _api(name: str) -> Iterator[tuple[str, str]]:
    """A page on a package's exports, and one on each exported module that has exports of its own."""
    module = importlib.import_module(name)
    exports = {export: getattr(module, export) for export in sorted(module.__all__, key=str.lower)}
    entries = [
        f"::: {value.__module__}.{value.__name__}\n"
        f"    options: {{heading: {name}.{export}, toc_label: {export}}}"
        for export, value in exports.items()
        if inspect.isclass(value) or inspect.isfunction(inspect.unwrap(value))
    ]
    summary = (inspect.getdoc(module) or "").partition("\n\n")[0]
    if entries:
        yield name, "\n\n".join([f"# {name}", summary, *entries])
    for export, value in exports.items():
        if inspect.ismodule(value) and hasattr(value, "__all__"):
            yield from _api(f"{name}.{export}")
