"""Writes a matrix as a sum of products of others, so that their norms bound its own.

Of the many ways, a linear program picks the one that gives the least bound in z3's last model. The numbers in
it are then solved for exactly, as functions of the claim's symbols.
"""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial, reduce
from itertools import product as cartesian

import numpy as np
import scipy.optimize
import sympy

from theory.kernel.polynomials import unknowns_of
from theory.language.facts import Fact
from theory.language.formulas import Unsupported
from theory.language.matrices import laws
from theory.language.matrices.algebra import Inverse, Matrix, Word, identity, multiplied, product
from theory.language.matrices.measures import LeastEigenvalue, Measure, Norm, Spectral
from theory.language.meaning import Reader
from theory.language.terms import ONE, ZERO, Term
from theory.prover.abstraction import Abstraction

_LONGEST_PRODUCT = 3
_MOST_CANDIDATES = 4000
_MOST_KNOWN = 14
_UNKNOWN_NORM = 1e3
"""The price of a norm of which the claim says nothing, relative to the largest that it speaks of."""
_NEGLIGIBLE = 1e-9
_HIGHEST_PRICE = 1e12
_LEAST_PRICE = 1e-4
Factors = tuple[Matrix, ...]


def decompositions(known: Abstraction) -> None:
    stated = [part for part in known.original if isinstance(part, Measure)]
    norms = [part for part in known.parts if isinstance(part, Norm)]
    pool = tuple(dict.fromkeys(norm.matrix for norm in norms if norm in stated or known.is_determined(norm)))
    bounded = [part for part in known.parts if isinstance(part, Norm | LeastEigenvalue)]
    for value in [part for part in bounded if part in stated or not known.is_determined(part)][:_MOST_KNOWN]:
        with suppress(Unsupported):
            if isinstance(value, Norm):
                known.cite(*_norm_bound(value, pool[:_MOST_KNOWN], known))
            else:
                known.cite(*_eigenvalue_bound(value, known))


def _norm_bound(value: Norm, pool: Factors, known: Abstraction) -> Iterator[Fact]:
    candidates = _candidates(value.matrix, pool)
    price = cache(partial(_price, known))
    prices = [min(_prices(value, factors, price)) for factors, _ in candidates]
    chosen = _cheapest(value.matrix, [words for _, words in candidates], [cost for cost, _ in prices], known)
    summands = []
    for place, number in chosen.items():
        factors = candidates[place][0]
        special = prices[place][1]
        summands.append((number, factors[:special], factors[special], factors[special + 1 :]))
    if summands:
        yield laws.norm_of_sum(value, tuple(summands))


def _prices(value: Norm, factors: Factors, price: Callable[[Term], float]) -> Iterator[tuple[float, int]]:
    """The bound on a product, for each choice of the factor that keeps the norm of `value`."""
    for special in range(len(factors)):
        norms = [
            (value.func if place == special else Spectral)(factor) for place, factor in enumerate(factors)
        ]
        yield math.prod(map(price, norms)), special


def _price(known: Abstraction, norm: Term) -> float:
    scale = max(
        [1.0, *(abs(known.rough_value(part) or 0) for part in known.original if isinstance(part, Norm))]
    )
    value = known.rough_value(norm)
    spoken_of = all(part in known.original or known.is_determined(part) for part in unknowns_of(norm))
    return max(value, _LEAST_PRICE) if value is not None and spoken_of else _UNKNOWN_NORM * scale


def _eigenvalue_bound(value: LeastEigenvalue, known: Abstraction) -> Iterator[Fact]:
    others = [part.matrix for part in known.original if isinstance(part, LeastEigenvalue) and part != value]
    others = [matrix for matrix in others if matrix.shape == value.matrix.shape]
    chains = value.matrix.multiplied_out()
    if len(chains) > 1 or not any(number == 1 for number in chains.values()):
        signs = {word: -1 if number.could_extract_minus_sign() else 1 for word, number in chains.items()}
        summands = tuple((sign * chains[word], product(*word).scaled(sign)) for word, sign in signs.items())
        yield laws.least_eigenvalue_of_sum(value.matrix, summands)
    chosen = _cheapest(
        value.matrix, [matrix.multiplied_out() for matrix in others], [1.0] * len(others), known
    )
    if chosen:
        yield laws.least_eigenvalue_of_sum(
            value.matrix, tuple((number, others[at]) for at, number in chosen.items())
        )


@lru_cache(maxsize=1024)
def _candidates(target: Matrix, pool: Factors) -> list[tuple[Factors, dict[Word, Term]]]:
    """Products of matrices from `pool` that are linked to `target` by shared words, and its own words."""
    own = target.multiplied_out()
    pieces = list(dict.fromkeys(form for matrix in pool for form in (matrix, matrix.transposed())))
    inverts = target.has(Inverse)
    longest = _length(target) + 2 if inverts else max(map(_length, (target, *pool)))
    found: dict[Factors, dict[Word, Term]] = {}
    for factors in _chains(pieces, *target.shape):
        if factors != (target,) and (len(factors) == 1 or sum(map(_length, factors)) <= longest):
            found[factors] = reduce(multiplied, (factor.multiplied_out() for factor in factors))
        if len(found) > _MOST_CANDIDATES:
            break
    reached = set(own)
    for _ in range(2):
        linked = {factors: words for factors, words in found.items() if reached & set(words)}
        reached = reached.union(*linked.values())
    for word in [*own, *(word for words in linked.values() for word in words if not word)]:
        factors = tuple(map(product, word)) or (identity(target.shape[0]),)
        if factors != (target,):
            linked[factors] = {word: ONE}
    return list(linked.items())


def _length(matrix: Matrix) -> int:
    return max(map(len, matrix.multiplied_out()))


def _chains(pieces: Sequence[Matrix], rows: Term, columns: Term) -> Iterator[Factors]:
    open_chains: list[Factors] = [()]
    for _ in range(_LONGEST_PRODUCT):
        open_chains = [
            (*chain, piece)
            for chain, piece in cartesian(open_chains, pieces)
            if piece.shape[0] == (chain[-1].shape[1] if chain else rows)
        ]
        yield from (chain for chain in open_chains if chain[-1].shape[1] == columns)


def _cheapest(
    target: Matrix, candidates: Sequence[dict[Word, Term]], prices: Sequence[float], known: Abstraction
) -> dict[int, Term]:
    """The numbers, by the places of the candidates, of the cheapest combination that equals `target`."""
    own = target.multiplied_out()
    words = list(dict.fromkeys(word for chains in (own, *candidates) for word in chains))
    numbers = {number for chains in (own, *candidates) for number in chains.values()}
    symbols = {part: sympy.Dummy() for number in sorted(numbers, key=str) for part in unknowns_of(number)}
    generator = random.Random(0)
    # A model's own values are often degenerate, such as 0 or 1.
    nearby = {part: (known.rough_value(part) or 0) + generator.uniform(0.01, 0.02) for part in symbols}
    floats = {
        number: float(number.xreplace(nearby) if number.args or number.is_Symbol else number)
        for number in numbers
    }
    table = np.array([[floats.get(chains.get(word), 0.0) for chains in (*candidates, own)] for word in words])
    if not candidates or not np.isfinite(table).all():
        return {}
    costs = np.minimum(np.array([*prices, *prices]), _HIGHEST_PRICE)
    found = scipy.optimize.linprog(
        costs, A_eq=np.hstack([table[:, :-1], -table[:, :-1]]), b_eq=table[:, -1], method="highs-ds"
    )
    if found.status != 0:
        return {}
    support = np.flatnonzero(np.abs(np.subtract(*np.split(found.x, 2))) > _NEGLIGIBLE).tolist()
    weights = sympy.symbols(f"w:{len(support)}", cls=sympy.Dummy)
    equations = [
        sum(weight * candidates[at].get(word, ZERO) for weight, at in zip(weights, support, strict=True))
        - own.get(word, ZERO)
        for word in words
    ]
    reader = Reader({name: part for part, name in symbols.items()})
    for solution in sympy.linsolve([equation.xreplace(symbols) for equation in equations], weights):
        settled = [value.xreplace(dict.fromkeys(weights, ZERO)) for value in solution]
        return {
            int(at): reader.term(sympy.factor(value))
            for at, value in zip(support, settled, strict=True)
            if value
        }
    return {}
