"""Declaring measurements for claims: `probe` for generated objects, `study` for anything else."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from hypothesis.strategies import SearchStrategy

from numerics.exhibits import Exhibit
from numerics.probing.cases import Case, Run
from numerics.probing.steering import Measure, steer
from theory.claim import Claim, on_declaration

Cases = Callable[[Run], Iterable[Case | Exhibit]]


@dataclass(frozen=True)
class Probe:
    """A source of cases for some claims, as `probe` and `study` make it.

    >>> import sympy
    >>> claim = Claim("small", sympy.Symbol("size") <= 1)
    >>> @study(claim)
    ... def nothing(run):
    ...     yield from ()
    >>> nothing.name, nothing.steered
    ('nothing', False)

    Args:
        claims: those against which each case is held. The exhibits appear on the page of the first.
        name: by which a message speaks of it.
        cases: takes a `Run`, and yields cases and exhibits.
        steered: whether Hypothesis draws the cases.
    """

    claims: tuple[Claim, ...]
    name: str
    cases: Cases
    steered: bool = False


def study(*claims: Claim) -> Callable[[Cases], Probe]:
    """Decorate a function that takes a `Run` and yields cases, tables and plots for the claims.

    >>> import sympy, numerics, theory
    >>> total, n = sympy.symbols("total n")
    >>> claim = theory.Claim("triangle", total <= n**2, quantities={total: "1 + ... + n"})
    >>> @study(claim)
    ... def sums(run):
    ...     for count in range(1, run.size(6, 100)):
    ...         yield Case({n: count, total: sum(range(count + 1))})
    >>> numerics.verify(claim, sums)
    <triangle: tested. No violation in 5 measured cases.>

    Args:
        claims: those against which each case is held. The exhibits go to the first.
    """
    _require_claims("study", claims)

    def decorate(cases: Cases) -> Probe:
        declared = Probe(claims, cases.__name__, cases)
        on_declaration.get()(declared)
        return declared

    return decorate


def probe(
    *claims: Claim, over: SearchStrategy[Any], examples: tuple[int, int] = (50, 500)
) -> Callable[[Measure], Probe]:
    """Decorate a function that measures one drawn object, and returns a number for each sympy symbol.

    Hypothesis steers towards a high ratio of measured to bound, and shrinks a violation. The function may
    also yield several such measurements of its object, or `Case`s.

    >>> import sympy, numerics, theory
    >>> from hypothesis import strategies as st
    >>> total, largest = sympy.symbols("total largest")
    >>> claim = theory.Claim("too strong", total <= 2 * largest, quantities={total: "a sum of three"})
    >>> @probe(claim, over=st.lists(st.integers(0, 9), min_size=3, max_size=3))
    ... def sums(terms):
    ...     return {total: sum(terms), largest: max(terms)}
    >>> numerics.verify(claim, sums).witness
    {'largest': '1', 'total': '3'}

    Args:
        claims: those against which each measurement is held.
        over: the Hypothesis strategy that draws the objects.
        examples: the number of draws at quick and at full effort.
    """
    _require_claims("probe", claims)
    if not isinstance(over, SearchStrategy):
        raise TypeError(f"over takes a Hypothesis strategy, such as floats(0, 1), not {over!r}")
    if not isinstance(examples, tuple | list) or len(examples) != 2:
        raise TypeError(f"examples takes a pair, for quick and for full effort, not {examples!r}")

    def decorate(measure: Measure) -> Probe:
        def cases(run: Run) -> Iterable[Case]:
            return steer(claims, over, measure, examples=run.size(*examples), seed=run.seed)

        declared = Probe(claims, measure.__name__, cases, steered=True)
        on_declaration.get()(declared)
        return declared

    return decorate


def _require_claims(decorator: str, claims: tuple[Claim, ...]) -> None:
    if not claims or not all(isinstance(claim, Claim) for claim in claims):
        raise TypeError(f"write @numerics.{decorator}(claim, ...) with Claim objects, not with {claims!r}")
