"""Takes the side conditions out of trusted files, one at a time, and lists those that no test misses.

python benchmarks/side_conditions.py GROUP [--only PATTERN-IN-A-PATH]

side_conditions.toml gives each group's files, the tests that guard them, and why a survivor is harmless. A
run replaces the rows of its files in results/side_conditions.md. It needs fork.
"""

import argparse
import ast
import gc
import importlib.util
import multiprocessing
import os
import re
import shutil
import sys
import tempfile
import tomllib
from functools import partial
from pathlib import Path

import pytest
from guard_mutants import Guards, InPlace, changed

HERE = Path(__file__).resolve().parent
PAGE = HERE / "results" / "side_conditions.md"
INTRODUCTION = """# Side conditions

`python benchmarks/side_conditions.py GROUP` changes the trusted files in one place at a time, and runs the
tests that guard each. It deletes a guard, drops one of several conditions, drops a term that holds a
margin, zeroes a margin, flips a comparison, and swaps the directions of rounding and of extremes.
In the checker it also drops a premise of a law, a side proof of a rule, and a condition of a domain.
A mutant is caught if a test fails or hangs. The reasons why a survivor is harmless are model-labelled.
"""
PAIRS = "min max,minimum maximum,amin amax,fmin fmax,clamp_min clamp_max,floor ceil,ROUND_FLOOR ROUND_CEILING"
OPPOSITES = {a: b for pair in PAIRS.split(",") for a, b in (pair.split(), pair.split()[::-1])}
FLIPPED = {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.GtE, ast.GtE: ast.LtE}
UNEXPLAINED = "**not explained**"
LEFT_OUT = "Not covered"
# The trusted files of docs/architecture.md.
TRUSTED = [
    "theory/library.py",
    *(f"theory/{folder}/**/*.py" for folder in ("kernel", "language", "reals")),
    *(
        f"numerics/lipschitz_bounds/{folder}/**/*.py"
        for folder in ("core", "capture", "graph", "upper", "ornn/upper")
    ),
]


def replacements(node, margins):
    """What may stand in the place of `node`."""
    match node:
        case ast.If(orelse=[]):
            yield ast.Pass()
        case ast.BoolOp(values=[*_, ast.Constant() | ast.List() | ast.Dict()]):
            pass  # It gives a default, and is no condition.
        case ast.BoolOp(values=values):
            for k in range(len(values)):
                yield changed(node, values=values[:k] + values[k + 1 :])
        case ast.BinOp(left, ast.BitAnd(), right):
            yield from (left, right)
        case ast.BinOp(left, ast.Add() | ast.Sub(), right) if margins.within(right):
            yield left
        case ast.BinOp(ast.Name() | ast.BinOp() as left, ast.Mult(), ast.Name(name)) if (
            name in margins.factors
        ):
            yield left
        case ast.BinOp(left, ast.Add(), right) if margins.within(left):
            yield right
        case ast.AugAssign(value=value) if margins.within(value):
            yield ast.Pass()
        case ast.Assign([target], value) if margins.is_one(target):
            yield changed(node, value=ast.BinOp(ast.Constant(0), ast.Mult(), value))
        case ast.keyword(value=value) if margins.is_one(value):
            yield changed(node, value=ast.Constant(0.0))
        case ast.Call(ast.Name() as function, [argument]) if function.id in margins.roundings:
            yield argument
        case ast.Call(ast.Name(name) as function) if name in OPPOSITES:
            yield changed(node, func=changed(function, id=OPPOSITES[name]))
        case ast.Attribute(attr=name) if name in OPPOSITES:
            yield changed(node, attr=OPPOSITES[name])
        case ast.Compare(ops=[order]) if type(order) in FLIPPED:
            yield changed(node, ops=[FLIPPED[type(order)]()])
    if isinstance(node, ast.Call):
        for k in [k for k, argument in enumerate(node.args) if margins.is_one(argument)]:
            zero = ast.BinOp(ast.Constant(0), ast.Mult(), node.args[k])
            yield changed(node, args=[*node.args[:k], zero, *node.args[k + 1 :]])


class Margins:
    """The names that a group gives for its margins."""

    def __init__(self, group):
        self.names = set(group.get("margins", []))
        self.roundings = set(group.get("roundings", []))
        self.factors = set(group.get("factors", []))

    def within(self, node):
        return bool(self.names & set(re.findall(r"\w+", ast.unparse(node))))

    def is_one(self, node):
        """Whether `node` is a margin, or a multiple or power of one."""
        match node:
            case ast.Name(name) | ast.Attribute(attr=name) | ast.Call(ast.Name(name)):
                return name in self.names
            case ast.BinOp(left, ast.Mult() | ast.Pow(), right):
                return self.is_one(left) or self.is_one(right)
        return False


def mutants(source, group):
    """(description, the whole source with one change), for the bodies of all functions."""
    tree = ast.parse(source)
    methods = {node: top.name for top in tree.body if isinstance(top, ast.ClassDef) for node in top.body}
    for function in [node for node in [*tree.body, *methods] if isinstance(node, ast.FunctionDef)]:
        change = (
            Guards(group, function) if "guards" in group else partial(replacements, margins=Margins(group))
        )
        name = (
            f"{methods[function]}.{function.name}"
            if function in methods and "guards" in group
            else function.name
        )
        for parent in outside_messages(function):
            for field, held in ast.iter_fields(parent):
                is_list = isinstance(held, list)
                for k, node in enumerate(held if is_list else [held]):
                    for new in change(node):
                        setattr(parent, field, [*held[:k], new, *held[k + 1 :]] if is_list else new)
                        mutated = ast.unparse(tree)
                        setattr(parent, field, held)
                        yield f"{name}: {first_line(node)} → {first_line(new)}", mutated


def outside_messages(node):
    if not isinstance(node, ast.Raise):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from outside_messages(child)


def first_line(node):
    return ast.unparse(node).partition("\n")[0]


class Order:
    """A pytest plugin. Tests that caught the last mutants run first, and the one that fails is reported."""

    def __init__(self, recent, pipe):
        self.ranks = {name: -place for place, name in enumerate(recent)}
        self.pipe = pipe

    def pytest_collection_modifyitems(self, items):
        items.sort(key=lambda item: self.ranks.get(item.nodeid, 1))

    def pytest_runtest_logreport(self, report):
        if report.failed:
            self.pipe.send(report.nodeid)
            os._exit(1)


def run_tests(root, tests, plugin):
    os.chdir(root)
    sys.path.insert(0, str(root))
    os.environ["PYTHONPATH"] = str(root)
    # Compiling the project anew for each mutant would outlast most tests.
    sys.dont_write_bytecode = False
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    os._exit(pytest.main(["-x", "--assert=plain", "--tb=no", *tests], plugins=[plugin]))


def passes(root, tests, recent, seconds):
    """Run the tests in a fork, which has the libraries loaded and nothing of the project."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=run_tests, args=(root, tests, Order(recent, sender))
    )
    child.start()
    child.join(seconds)
    child.kill()
    child.join()
    if receiver.poll():
        recent.append(receiver.recv())
    return child.exitcode == 0


def survivors(root, name, entry, group):
    """The number of mutants of one file, and the descriptions of those that its tests let pass."""
    path = root / name
    source = path.read_text(encoding="utf-8")
    recent = []
    tests = [f"--confcutdir={group.get('top', '.')}", *entry["tests"]]
    if not passes(root, tests, recent, group["seconds"]):
        raise SystemExit(f"the tests of {name} do not pass as it stands: {recent}")
    found = []
    changes = list(mutants(source, group))
    for description, mutated in changes:
        # Python trusts cached bytecode while a file keeps its size and its second.
        Path(importlib.util.cache_from_source(path)).unlink(missing_ok=True)
        path.write_text(mutated, encoding="utf-8")
        if passes(root, tests, recent, group["seconds"]):
            found.append(description)
    Path(importlib.util.cache_from_source(path)).unlink(missing_ok=True)
    path.write_text(source, encoding="utf-8")
    return len(changes), found


def survivors_in_place(root, names, group):
    """The same for several files, in one session of pytest: the checker's import outlasts its tests."""
    changes = {name: list(mutants((root / name).read_text(encoding="utf-8"), group)) for name in names}
    tests = sorted({test for name in names for test in group["files"][name]["tests"]})
    receiver, sender = multiprocessing.Pipe(duplex=False)
    options = [f"--confcutdir={group['top']}", *dict.fromkeys(test.partition("::")[0] for test in tests)]
    plugin = InPlace(root, changes, group, sender)
    child = multiprocessing.get_context("fork").Process(target=run_tests, args=(root, options, plugin))
    child.start()
    sender.close()
    for name in names:
        found = receiver.recv()
        if found is None:
            child.join()
            raise SystemExit(f"the tests of {name} do not pass as it stands")
        yield len(changes[name]), found
    child.join()


def section(title, results):
    """`results` holds, for each file, its number of mutants and a row for each survivor."""
    total = sum(count for count, _ in results.values())
    rows = [row for _, alive in results.values() for row in alive]
    lines = [f"## {title}\n", f"{total - len(rows)} of {total} mutants are caught.\n"]
    lines += ["| file | mutants | survivors |", "|---|--:|--:|"]
    lines += [f"| `{name}` | {count} | {len(alive)} |" for name, (count, alive) in results.items()]
    if rows:
        lines += ["\n| file | survivor | why it is harmless |", "|---|---|---|", *rows]
    return "\n".join(lines) + "\n"


def results_in(text):
    """The reverse of `section`."""
    rows = iter(re.findall(r"(?m)^\| `[^`]+` \| `.*", text))
    counts = re.findall(r"(?m)^\| `([^`]+)` \| (\d+) \| (\d+) \|", text)
    return {name: (int(count), [next(rows) for _ in range(int(alive))]) for name, count, alive in counts}


def left_out(page):
    """The section on the trusted files that have a function, and no row in `page`."""
    paths = sorted(path for place in TRUSTED for path in HERE.parent.glob(place))
    missing = {}
    for path in paths:
        name = path.relative_to(HERE.parent)
        if "def " in path.read_text(encoding="utf-8") and f"| `{name.as_posix()}` |" not in page:
            missing.setdefault(name.parent.as_posix(), []).append(f"`{name.name}`")
    lines = [
        f"## {LEFT_OUT}\n",
        "These trusted files have not been mutated.\n",
        "| folder | files |",
        "|---|---|",
    ]
    lines += [f"| `{folder}` | {', '.join(names)} |" for folder, names in sorted(missing.items())]
    return "\n".join(lines) + "\n" if missing else ""


def publish(title, names, new):
    """Of the group's files `names`, those that are not in `new` keep their rows."""
    old = PAGE.read_text(encoding="utf-8") if PAGE.exists() else ""
    sections = {part.partition("\n")[0]: part.strip() + "\n" for part in re.split(r"(?m)^(?=## )", old)[1:]}
    results = results_in(sections.get(f"## {title}", "")) | new
    sections[f"## {title}"] = section(title, {name: results[name] for name in names if name in results})
    sections.pop(f"## {LEFT_OUT}", None)
    covered = "\n".join(sections.values())
    page = "\n".join(filter(None, [INTRODUCTION, left_out(covered), covered]))
    importlib.import_module("numerics.files").write_atomically(PAGE, page)


def main():
    groups = tomllib.loads((HERE / "side_conditions.toml").read_text(encoding="utf-8"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("group", choices=groups)
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    group = groups[options.group]
    for library in group["libraries"]:
        importlib.import_module(library)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    gc.freeze()
    table = {}
    with tempfile.TemporaryDirectory() as folder:
        root = Path(
            shutil.copytree(HERE.parent, Path(folder, "copy"), ignore=shutil.ignore_patterns(".*", "reports"))
        )
        names = [name for name in group["files"] if re.search(options.only, name)]
        results = (survivors(root, name, group["files"][name], group) for name in names)
        if "guards" in group:
            results = survivors_in_place(root, names, group)
        for name, (count, found) in zip(names, results, strict=True):
            entry = group["files"][name]
            table[name] = count, []
            print(f"{name}: {len(found)} of {count} survive", flush=True)
            for description in found:
                reasons = [why for part, why in entry.get("harmless", {}).items() if part in description]
                cells = [f"`{Path(name).name}`", f"`{description}`", reasons[0] if reasons else UNEXPLAINED]
                table[name][1].append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
                print("  ", "harmless:" if reasons else "UNEXPLAINED:", description, flush=True)
    publish(options.group, group["files"], table)
    raise SystemExit(any(UNEXPLAINED in row for _, rows in table.values() for row in rows))


if __name__ == "__main__":
    main()
