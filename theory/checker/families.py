"""A family of counterexamples, one for each value of a claim's constants. That it is one is proved."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

import sympy
from flint import fmpq

from theory.claim import Claim
from theory.kernel.problem import Problem
from theory.kernel.steps import Branch, replay
from theory.language import logic, terms
from theory.language.formulas import Unsupported, Variable
from theory.language.functions.algebraic import Reciprocal
from theory.language.functions.exponential import Exp
from theory.language.functions.piecewise import Abs
from theory.language.functions.rounding import Floor
from theory.language.logic import (
    Condition,
    all_of,
    compare,
    conjuncts,
    declared,
    is_fully_declared,
    variables_in,
)
from theory.language.matrices.algebra import identity
from theory.language.notation import written
from theory.language.terms import ONE, Local, Term
from theory.prover.strategy import Strategy
from theory.reals.evaluation import decide
from theory.result import Result
from theory.solver.queries import Budget
from theory.verdict import Verdict

_GROWING = Local("s", integer=True, positive=True)
_LEAST = 10
_MOST_GUESSES = 4000
_MOST_PROOF_ATTEMPTS = 3
_BUDGET = 3_000_000
_BUDGET_OF_A_QUERY = 200_000
_TRIALS = (fmpq(9), fmpq(10**3), fmpq(10**30))
Family = dict[Variable, Term]


def refuting_family(claim: Claim, scale: int) -> Result | None:
    """Each variable is a simple function of an integer s that exceeds the constants and their reciprocals."""
    arrays = sympy.Tuple(claim.statement, *claim.given.values()).atoms(sympy.IndexedBase)
    if any(not _admits_one(array) for array in arrays):
        return None
    problem = Problem(claim, flat=arrays)
    constants = set(claim.exists)
    symbols = [symbol for symbol in problem.symbols if symbol not in constants]
    own = [
        part
        for part in conjuncts(problem.hypotheses)
        if variables_in(part) and variables_in(part) <= constants
    ]
    sizes = [Abs(size) for constant in claim.exists for size in (constant, Reciprocal(constant))]
    premises = all_of(*own, *(compare(_GROWING, ">", size) for size in (*sizes, _LEAST - 1)))
    letters = {letter: identity(letter.shape[0]) for letter in problem.letters.values()}
    if not all(map(is_fully_declared, symbols)) or any(
        letter.shape != value.shape for letter, value in letters.items()
    ):
        return None
    wanted = all_of(
        *map(declared, symbols), logic.substitute(all_of(problem.hypotheses, problem.broken), letters)
    )
    if not variables_in(wanted) <= {*symbols, *constants}:
        return None
    fitting = (
        family
        for family in islice(_guesses(symbols), _MOST_GUESSES)
        if _seems_to_refute(claim, own, wanted, family)
    )
    for family in islice(fitting, _MOST_PROOF_ATTEMPTS):
        goal = logic.substitute(wanted, family)
        steps = Strategy(premises, goal, Budget(_BUDGET * scale, _BUDGET_OF_A_QUERY)).thoroughly()
        if steps is not None:
            replay(tuple(steps), set(), Branch(premises, goal))
            return _refuted(claim, problem, family, sorted(arrays, key=str))
    return None


def _admits_one(array: sympy.IndexedBase) -> bool:
    return all(getattr(ONE, f"is_{name}") == truth for name, truth in array.assumptions0.items())


def _refuted(claim: Claim, problem: Problem, family: Family, arrays: list[sympy.IndexedBase]) -> Result:
    name = sympy.Symbol(
        "s" + "'" * sum(str(variable).rstrip("'") == "s" for variable in claim.variables), integer=True
    )
    witness = {symbol: written(value, {_GROWING: name}) for symbol, value in family.items()}
    witness |= {symbol: sympy.Identity(witness.get(symbol.rows, symbol.rows)) for symbol in problem.letters}
    witness |= dict.fromkeys(arrays, ONE)
    reason = (
        f"No constant works. The witness provably breaks it for every integer {name} from {_LEAST} on that "
        f"exceeds the size of {' and '.join(map(str, claim.exists))}, and of its reciprocal."
    )
    return Result(claim, Verdict.REFUTED, reason, witness)


def _guesses(symbols: list[sympy.Symbol]) -> Iterator[Family]:
    """The families in which few variables move come first."""
    s = _GROWING
    small = Reciprocal(s)
    moving = [
        s,
        s**2,
        small,
        small**2,
        s**4,
        small**4,
        -s,
        1 + small**2,
        1 - small**2,
        Exp(s**2),
        Exp(-(s**2)),
    ]
    resting = [ONE, sympy.Integer(2), sympy.S.Half, terms.ZERO]
    for count in range(len(symbols) + 1):
        for chosen in sympy.subsets(symbols, count):
            forms = moving if count < 3 else moving[:4]
            for values in product(forms, repeat=count):
                whole = [
                    Floor(value) + 1 if symbol.is_integer and isinstance(value, Exp) else value
                    for symbol, value in zip(chosen, values, strict=True)
                ]
                for rest in resting if count < len(symbols) else resting[:1]:
                    yield {**dict.fromkeys(symbols, rest), **dict(zip(chosen, whole, strict=True))}


def _seems_to_refute(claim: Claim, own: list[Condition], wanted: Condition, family: Family) -> bool:
    allowed = all_of(*own, *map(declared, claim.exists))
    with suppress(Unsupported):
        goal = logic.substitute(wanted, family)
        points = [
            {_GROWING: size + 1, **dict(zip(claim.exists, values, strict=True))}
            for size in _TRIALS
            for values in product((size, 1 / size, -size), repeat=len(claim.exists))
        ]
        return goal != logic.FALSE and all(decide(goal, point) for point in points if decide(allowed, point))
    return False
