"""Hypotheses that hold for every index. The checker gives such an index a range, unless it has its own."""

from collections.abc import Collection, Sequence
from contextlib import suppress

import sympy

from theory.language.formulas import Formula, Unsupported, variables_of
from theory.language.indices import Indices
from theory.language.notation import written
from theory.reading.nodes import Node, Op

Built = tuple[str, Node, Formula]
Limits = tuple[sympy.Expr, sympy.Expr]
Ranges = dict[sympy.Symbol, list[Limits]]


def index_ranges(statement: Formula, hypotheses: Collection[Formula]) -> dict[Formula, Ranges]:
    """For each hypothesis: the indices at all of whose values the checker assumes it, with their limits."""
    with_entries = [formula for formula in hypotheses if formula.has(sympy.Indexed, sympy.Sum, sympy.Product)]
    indices = Indices(statement, with_entries)
    found: dict[Formula, Ranges] = {formula: {} for formula in hypotheses}
    for formula in with_entries:
        with suppress(Unsupported):  # the checker will say so itself
            for index in indices.running_in(formula):
                found[formula][index.name] = [tuple(written(over)) for over in index.ranges]
    return found


def ends_of(index: Node, conditions: Sequence[Node]) -> tuple[Node, Node] | None:
    """The first and the last value of `index`, if the conditions give just those."""
    bounds = [part for part in conditions if part.op != Op.PROPERTY or part.text not in ("named", "integer")]
    if len(bounds) != 2 or any(part.op != Op.RELATION or part.text not in ("<=", ">=") for part in bounds):
        return None
    pairs = [part.parts if part.text == "<=" else part.parts[::-1] for part in bounds]
    firsts = [smaller for smaller, larger in pairs if larger == index]
    lasts = [larger for smaller, larger in pairs if smaller == index]
    return (firsts[0], lasts[0]) if firsts and lasts else None


def without_index_ranges(statement: Formula, built: list[Built], universal: Sequence[Node]) -> list[Built]:
    """`built` without the hypotheses, such as 1 ≤ i ≤ n, that repeat the range of an index."""
    running = index_ranges(statement, [formula for _, _, formula in built])
    ranges: Ranges = {}
    for own in running.values():
        for index, limits in own.items():
            ranges[index] = list(dict.fromkeys([*ranges.get(index, []), *limits]))
    for letter in universal:
        if letter.name not in map(str, ranges):
            raise letter.place.refusal(
                f"a hypothesis holds for every {letter.name} only if that is the index of a sequence, and is "
                "not free in the statement. Give it another letter, or state the instances that are needed"
            )
    kept = []
    for name, node, formula in built:
        loose = set(variables_of(formula)) & set(ranges) - set(running[formula])
        if not loose:
            kept.append((name, node, formula))
            continue
        index = min(loose, key=str)
        if not all(_is_an_end(formula, index, limits) for limits in ranges[index]):
            first, last = ranges[index][0]
            end = "on" if last is sympy.oo else f"to {last}"
            raise node.place.refusal(
                f"in a hypothesis, {index} runs from {first} {end}. For "
                r"another range, give both its ends there, as in a_i > 0 \text{ for } 0 \le i \le n"
            )
    return kept


def _is_an_end(formula: Formula, index: sympy.Symbol, limits: Limits) -> bool:
    if not hasattr(formula, "gts"):
        return False
    step = int(formula.rel_op in ("<", ">"))
    first, last = limits
    if formula.gts == index:
        return (formula.lts + step - first).expand() == 0
    return formula.lts == index and (formula.gts - step - last).expand() == 0
