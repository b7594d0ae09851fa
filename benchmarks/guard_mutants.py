"""For side_conditions.py: mutants of the checker's guards, and a way to try them without a new import."""

import ast
import copy
import gc
import os
import re
import signal
import sys
import types

from _pytest.runner import runtestprotocol

ALWAYS = ast.Name("ALWAYS")
"""A mutant's name for the condition that always holds."""


SLOW_TESTS = re.compile("test_a_law_holds|test_a_node_|test_an_enclosure_|test_a_function_is_")
"""They run for each law or class. The mutant of one meets only its own."""


def changed(node, **fields):
    twin = copy.copy(node)
    vars(twin).update(fields)
    return twin


def called(node):
    """The name of what `node` calls, if it is a call."""
    if isinstance(node, ast.Call):
        return getattr(node.func, "id", None) or getattr(node.func, "attr", None)
    return None


def without_each(node, field):
    parts = getattr(node, field)
    return (changed(node, **{field: parts[:k] + parts[k + 1 :]}) for k in range(len(parts)))


class Guards:
    """What may stand in the place of a node of `function`, so that the function asks for less."""

    def __init__(self, group, function):
        self.guards = group["guards"]
        self.is_domain = function.name in group["domains"]
        self.assignments = [node for node in ast.walk(function) if isinstance(node, ast.Assign)]
        self.needed = {}
        """The expressions that have to hold (True), and those that must not (False)."""
        for node in ast.walk(function):
            if is_refusal(node):
                self.mark(node.test, False)
            for part in self.asked_by(node):
                self.mark(part, True)

    def asked_by(self, node):
        if called(node) in ("implies", *self.guards):
            return node.args[:1]
        if called(node) == "Branch":
            return node.args[1:]
        if isinstance(node, ast.keyword) and node.arg == "needs":
            return [node.value]
        return [node.value] if isinstance(node, ast.Return) and self.is_domain else []

    def mark(self, node, truth):
        if node in self.needed:
            return
        self.needed[node] = truth
        match node:
            case ast.Name(name):
                parts = [each.value for each in self.assignments if ast.unparse(each.targets[0]) == name]
            case ast.UnaryOp(ast.Not(), operand):
                parts = [operand]
                truth = not truth
            case ast.BoolOp(values=parts) | ast.Call(ast.Name("all_of" | "some_of" | "decide"), parts):
                pass
            case _:
                parts = []
        for part in parts:
            self.mark(part, truth)

    def __call__(self, node):
        if is_refusal(node) or (isinstance(node, ast.Expr) and called(node.value) in self.guards):
            yield ast.Pass()
        elif called(node) == "implies":
            yield node.args[1]
        elif called(node) == "Branch":
            yield changed(node, args=[node.args[0], ALWAYS])
        elif called(node) == "Inference":
            kept = without_each(node, "keywords")
            yield from (new for new, old in zip(kept, node.keywords, strict=True) if old.arg != "branches")
        elif isinstance(node, ast.BoolOp) and self.needed.get(node) is isinstance(node.op, ast.And):
            yield from without_each(node, "values")
        elif called(node) == "_confirm" or (called(node) == "all_of" and self.needed.get(node)):
            yield from without_each(node, "args")
        elif called(node) == "all_of" and node.args and ast.unparse(node.args[0]).endswith(".domain"):
            yield changed(node, args=node.args[1:])
        elif self.is_domain and isinstance(node, ast.Return) and called(node.value) in ("compare", "natural"):
            yield ast.Return(ALWAYS)


def is_refusal(node):
    """Whether `node` is an `if` that ends in an error, an objection, or a result that says nothing."""
    if not isinstance(node, ast.If) or node.orelse:
        return False
    return bool(re.match(r"raise |return (TRUE$|None$|f?.it )", ast.unparse(node.body[-1])))


def codes_in(code):
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield constant
            yield from codes_in(constant)


class InPlace:
    """A pytest plugin. After collecting, it forks for each mutant, and swaps the code of the functions.

    It sends the descriptions of each file's survivors down the pipe, or None if its tests fail as it stands.
    """

    def __init__(self, root, changes, group, pipe):
        self.root = root
        self.changes = changes
        self.group = group
        self.pipe = pipe
        self.passed = set()

    def pytest_runtestloop(self, session):
        functions = [each for each in gc.get_objects() if type(each) is types.FunctionType]
        gc.freeze()
        for name, changes in self.changes.items():
            path = self.root / name
            own = [function for function in functions if function.__code__.co_filename == str(path)]
            tests = tuple(self.group["files"][name]["tests"])
            items = [item for item in session.items if item.nodeid.startswith(tests)]
            untried = [item for item in items if item not in self.passed] or items[:1]
            if self.first_failure(untried, own, path.read_text(encoding="utf-8")) is not None:
                self.pipe.send(None)
                break
            self.passed.update(items)
            self.pipe.send([words for words, source in changes if self.survives(words, source, items, own)])
        return True

    def survives(self, description, source, items, functions):
        """The tests of the law or the class run first, and then those that caught the last mutants."""
        owner, _, name = description.partition(":")[0].rpartition(".")
        ordered = [item for item in items if item.name.endswith(f"[{owner or name}]")]
        skipped = {item.originalname for item in items if ordered and SLOW_TESTS.match(item.originalname)}
        ordered += [item for item in items if item.originalname not in skipped]
        failure = self.first_failure(ordered, functions, source)
        if failure is not None:
            items.insert(0, items.pop(items.index(ordered[failure])))
        return failure is None

    def first_failure(self, items, functions, source):
        """The place of the first test that fails or hangs, when `functions` have the code of `source`."""
        reading, writing = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                codes = {code.co_qualname: code for code in codes_in(compile(source, "mutant", "exec"))}
                for function in functions:
                    function.__globals__[ALWAYS.id] = sys.modules["theory.language.logic"].TRUE
                    if "<" not in function.__code__.co_qualname:
                        function.__code__ = codes[function.__code__.co_qualname]
                for item in items:
                    signal.alarm(self.group["seconds"])
                    if any(report.failed for report in runtestprotocol(item, log=False)):
                        break
                    os.write(writing, b".")
            finally:
                os._exit(0)
        os.close(writing)
        with os.fdopen(reading, "rb") as pipe:
            passed = len(pipe.read())
        os.waitpid(child, 0)
        return None if passed == len(items) else passed
