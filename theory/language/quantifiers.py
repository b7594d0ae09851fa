"""The quantifiers that authors leave out: a hypothesis on a[i] is meant for every index i, and a
formula with a random variable holds almost surely.
"""

import sympy
from sympy.core.function import AppliedUndef

from theory.language.formulas import Formula, variables_of
from theory.language.logic import Condition, all_of, conjuncts, parts_in, ranging
from theory.language.meaning import Reader, read
from theory.language.probability import OUTCOME, at_every_outcome
from theory.language.ranges import From, Integers, Outcomes, Range
from theory.language.terms import stand_in
from theory.notions import for_every


def hypothesis(reader: Reader, formula: Formula, statement: Formula) -> Condition:
    """Where `formula` holds, at every value of each index that `statement` leaves open."""
    return _throughout(reader, formula, list(open_indices(formula, statement).items()))


def almost_surely(reader: Reader, formula: Formula, truth: bool) -> Condition:
    """Where `formula` holds on every outcome; or, without `truth`, where it fails on some."""
    outcome = stand_in(Outcomes().variable("outcome"))
    condition = reader.inside({OUTCOME: outcome}).formula(formula, truth)
    if not truth:
        return (
            ranging(outcome, Outcomes(), condition, every=False)
            if outcome in parts_in(condition)
            else condition
        )
    return at_every_outcome(outcome, condition)


def _throughout(
    reader: Reader, formula: Formula, indices: list[tuple[sympy.Symbol, list[Range]]]
) -> Condition:
    if not indices and isinstance(formula, for_every):
        inner, (name, first, last) = formula.args
        ends = reader.inside()
        over = Integers(ends.term(first), ends.term(last))
        return all_of(ends.domain, _throughout(reader, inner, [(name, [over])]))
    if not indices:
        return almost_surely(reader, formula, True)
    (name, ranges), *rest = indices
    conditions = []
    for over in ranges:
        index = stand_in(over.variable(name.name))
        body = _throughout(reader.inside({name: index}), formula, rest)
        conditions += [ranging(index, over, part) for part in conjuncts(body)]
    return all_of(*conditions)


def open_indices(formula: Formula, statement: Formula) -> dict[sympy.Symbol, list[Range]]:
    """The indices of the sequence terms in a hypothesis that are not free in `statement`, with their ranges.

    An index runs over the range of each sum or product of the claim that it is the variable of. The index of
    an `IndexedBase` that no sum binds runs over the ranges of the statement's sums; without any, it runs on
    from the first value at which no subscript is negative.
    """
    entries = sorted(formula.atoms(sympy.Indexed, AppliedUndef), key=sympy.default_sort_key)
    fixed = set(variables_of(statement))
    limits = _limits(statement, fixed)
    found = {}
    for index in variables_of(formula):
        own = [entry for entry in entries if index.is_Symbol and index in entry.free_symbols]
        if not own or index in fixed or index.is_integer is not True or _is_a_size(index, formula):
            continue
        ranges = [over for name, over in limits + _limits(formula, fixed) if name == index]
        if not ranges and any(isinstance(entry, sympy.Indexed) for entry in own):
            ranges = [over for _, over in limits] or [From(_first_index(index, own))]
        if ranges:
            found[index] = list(dict.fromkeys(ranges))
    return found


def _limits(formula: Formula, fixed: set[sympy.Expr]) -> list[tuple[sympy.Symbol, Range]]:
    wholes = sorted(formula.atoms(sympy.Sum, sympy.Product), key=sympy.default_sort_key)
    found: list[tuple[sympy.Symbol, Range]] = []
    for name, first, last in (limit for whole in wholes for limit in whole.limits):
        if fixed.issuperset(variables_of(first, last)) and last.is_finite is not False:
            found.append((name, Integers(read(first)[0], read(last)[0])))
    return found


def _is_a_size(index: sympy.Symbol, formula: Formula) -> bool:
    return any(sympy.Tuple(*matrix.shape).has(index) for matrix in formula.atoms(sympy.MatrixSymbol))


def _first_index(index: sympy.Symbol, entries: list[sympy.Expr]) -> int:
    subscripts = [subscript for entry in entries for subscript in getattr(entry, "indices", entry.args)]
    shifts = [index - subscript for subscript in subscripts if (index - subscript).is_Integer]
    return max([int(bool(index.is_positive)), *map(int, shifts)])
