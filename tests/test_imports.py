"""What a plain import loads, and what it makes reachable."""

import ast
import graphlib
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import lemmacheck.cli, lemmacheck.pytest_plugin, theory", "torch sympy numpy hypothesis"),
        ("import theory; theory.paper_claims(); theory.check", "torch nets numerics lemmacheck"),
        ("import nets", "theory numerics lemmacheck"),
        (
            "import sys; sys.modules['flint'] = None; import numerics as n; "
            "n.lipschitz, n.covering_number, n.risk_bound, n.measurements, n.strategies",
            "z3 theory.language.arithmetic lemmacheck",
        ),
    ],
)
def test_imports_run_one_way_and_stay_light(code, absent):
    script = f"{code}\nimport sys; print([name for name in {absent.split()} if name in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_the_references_modules_are_reachable_after_a_plain_import():
    script = (
        "import numerics, theory\n"
        "numerics.problems.wave.response, theory.papers.ornn.constants.C2\n"
        "theory.papers.ornn.network_size.L0, theory.papers.ornn.symbols.L\n"
        "theory.papers.regressors.constants.C"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def imports(node):
    """The modules that the code imports when it runs, also from within functions."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        for alias in node.names:
            place = ROOT.joinpath(*node.module.split("."), alias.name)
            is_module = place.is_dir() or place.with_suffix(".py").is_file()
            yield f"{node.module}.{alias.name}" if is_module else node.module
    for child in ast.iter_child_nodes(node):
        yield from imports(child)


@pytest.mark.parametrize(
    "folder",
    [
        "lemmacheck",
        "numerics/lipschitz_bounds",
        "numerics/loading",
        "numerics/probing",
        "numerics/probes",
        "theory",
    ],
)
def test_no_modules_import_each_other(folder):
    graph = {}
    for path in (ROOT / folder).rglob("*.py"):
        name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        graph[name] = set(imports(ast.parse(path.read_bytes())))
    assert graph
    graphlib.TopologicalSorter(graph).prepare()  # raises on a cycle, and names it


def graph_of(*folders):
    paths = (path for folder in folders for path in (ROOT / folder).rglob("*.py"))
    return {path.relative_to(ROOT): set(imports(ast.parse(path.read_bytes()))) for path in paths}


def ours_beyond(folders, allowed):
    """The imports of our own modules, in `folders`, of which none of `allowed` is the start."""
    prefixes = tuple(f"{name.replace('/', '.')}." for name in (*folders, *allowed))
    graph = graph_of(*folders)
    assert graph
    ours = ("theory", "nets", "numerics", "lemmacheck")
    found = ((str(path), name) for path, names in graph.items() for name in names if name.startswith(ours))
    return sorted((path, name) for path, name in found if not f"{name}.".startswith(prefixes))


@pytest.mark.parametrize(
    ("package", "allowed"),
    [("theory", []), ("nets", []), ("numerics", ["theory", "nets"])],
)
def test_packages_import_one_way(package, allowed):
    assert ours_beyond([package], allowed) == []


TRUSTED_BOUNDS = [
    f"numerics/lipschitz_bounds/{name}" for name in ("core", "capture", "graph", "upper", "ornn/upper")
]


@pytest.mark.parametrize(
    ("folders", "allowed"),
    [
        (["theory/language"], ["theory.layers", "theory.norms", "theory.notions"]),
        (["theory/reals"], ["theory.language"]),
        (
            ["theory/kernel"],
            ["theory.language", "theory.reals", "theory.claim", "theory.memory", "theory.notions"],
        ),
        (TRUSTED_BOUNDS, ["nets", "numerics.devices"]),
    ],
)
def test_trusted_code_imports_no_search(folders, allowed):
    assert ours_beyond(folders, allowed) == []
    libraries = {name for names in graph_of(*folders).values() for name in names}
    assert not {
        name for name in libraries if name.startswith(("z3", "clarabel", "scipy.optimize", "subprocess"))
    }
