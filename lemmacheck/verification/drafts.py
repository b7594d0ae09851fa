"""Runs a user's file of claims, and says what is wrong with it in the user's terms."""

import ast
import importlib.machinery
import importlib.util
import linecache
import pkgutil
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path

from numerics.probing import Probe
from theory import ledger
from theory.claim import Claim, on_declaration

_PACKAGES = ("theory", "nets", "numerics", "lemmacheck")
_FOLDERS: list[str] = []  # those that drafts have put on sys.path
_HINTS = {
    "cannot determine truth value": "Write a <= x <= b as two hypotheses, and use sympy.And, Or, Min and Max",
    "operand type(s) for &": "Put each side of & in parentheses",
    "operand type(s) for |": "Put each side of | in parentheses",
    "operand type(s) for ^": "Write a power with **",
    "Cannot convert expression to float": "Use sympy's functions, such as sympy.exp, and not math's",
    "loop of ufunc does not support": "Use sympy's functions, such as sympy.exp, and not NumPy's",
    "attempted relative import": "Import a file beside the draft by its plain name",
}


def execute(path: Path, code: bytes) -> tuple[dict[str, object], tuple[str, ...]]:
    """The names that the file defines, and a note on each claim or probe that no such name holds.

    The file runs as an imported module, and can import the files beside it.
    """
    module = types.ModuleType(f"_draft_{path.stem}")
    sys.modules[module.__name__] = module
    module.__file__ = str(path)
    folder = path.resolve().parent
    _put_on_path(folder)
    lines: dict[Claim | Probe, int] = {}

    def record(item: Claim | Probe) -> None:
        caller = sys._getframe(2)  # above this function and the constructor or decorator that calls it
        if caller.f_globals is vars(module):
            lines[item] = caller.f_lineno

    token = on_declaration.set(record)
    try:
        tree = ast.parse(code, str(path))
        _require_siblings_first(tree, folder / path.name)
        exec(compile(tree, str(path), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise ValueError(_explain(error, path)) from error
    finally:
        on_declaration.reset(token)
    notes = (f"{path}, line {lines[item]}: {note}" for item, note in _passed_over(list(lines), vars(module)))
    return vars(module), tuple(notes)


def _passed_over(
    declared: list[Claim | Probe], names: dict[str, object]
) -> Iterator[tuple[Claim | Probe, str]]:
    """What was declared and will not run. A claim under a private name, or used as a lemma, is meant so."""
    all_public = {f"any {name}": value for name, value in names.items()}
    claims = ledger.declared_in(all_public, Claim)
    for claim in claims:
        claims += [use.claim for use in claim.uses if use.claim not in claims]
    held = [*claims, *ledger.declared_in(names, Probe)]
    for item in declared:
        if item not in held:
            what = f"claim {item.id!r}" if isinstance(item, Claim) else f"probe {item.name}"
            yield item, f"the {what} is passed over. Give it a public top-level name of its own."


def library_path() -> list[str]:
    """`sys.path` without the folders that drafts have added."""
    return [entry for entry in sys.path if entry not in _FOLDERS]


def _put_on_path(folder: Path) -> None:
    """Make the folder's modules importable: after the libraries, and before those of other drafts."""
    others = [other for other in _FOLDERS if other != str(folder)]
    beside = {module.name for module in pkgutil.iter_modules([str(folder)])} - set(_PACKAGES)
    for name in beside & set(sys.modules):
        if _imported_from(sys.modules[name]) in others:
            _forget(name)
    rest = library_path()
    _FOLDERS[:] = others if str(folder) in rest else [str(folder), *others]
    sys.path[:] = [*rest, *_FOLDERS]


def _imported_from(module: types.ModuleType) -> str:
    file = Path(getattr(module, "__file__", None) or "")
    return str(file.parent.parent if file.name == "__init__.py" else file.parent)


def _forget(package: str) -> None:
    for name in list(sys.modules):
        if name.partition(".")[0] == package:
            del sys.modules[name]


def _require_siblings_first(tree: ast.Module, draft: Path) -> None:
    """Refuse an import that names a file beside the draft and would get another, such as a library."""
    imported = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            imported.add(node.module)
    for name in sorted({name.partition(".")[0] for name in imported}):
        beside = importlib.machinery.PathFinder.find_spec(name, [str(draft.parent)])
        if beside is None or beside.origin in (None, str(draft)):
            continue
        if name in _PACKAGES and beside.submodule_search_locations:
            continue  # a draft in a clone of lemmacheck
        found = importlib.util.find_spec(name)
        if found and Path(found.origin or "").resolve() != Path(beside.origin or "").resolve():
            raise ImportError(f"the name {name} is taken by {found.origin}, so rename {beside.origin}")


def _explain(error: BaseException, path: Path) -> str:
    """The place in the draft or in a file beside it, the error, the remedy if it is known, and the line."""
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    message = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        places = [*places, (error.filename, error.lineno)]
        message = error.msg
    own = [
        (file, line)
        for file, line in places
        if line and file.lower().endswith(".py") and Path(file).resolve().parent == path.resolve().parent
    ]
    hints = [hint for symptom, hint in _HINTS.items() if symptom in message]
    cause = ". ".join([f"{type(error).__name__}: {message}", *hints])
    if not own:
        return f"{path}: {cause}"
    file, line = own[-1]
    linecache.checkcache(file)
    return f"{file}, line {line}: {cause}\n    {linecache.getline(file, line).strip()}".rstrip()
