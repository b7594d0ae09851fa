"""Steps that make a system of comparisons simpler: by an equation, by bounds, by factors, or by squaring."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import sympy
from flint import fmpq_mpoly

from theory.certificates.linear import ABSURD
from theory.certificates.systems import Literal, System, degrees_of, monomials_of, primitive, terms_of
from theory.kernel import rules
from theory.kernel.rules import Summand
from theory.kernel.steps import Step
from theory.language.functions.algebraic import Reciprocal
from theory.language.logic import Compare, Relation
from theory.language.matrices.measures import Frobenius, Trace
from theory.language.terms import ONE, ZERO, Term, evidently_positive, is_variable
from theory.reals.ties import as_term

_MOST_PAIRS_OF_BOUNDS = 6
_MOST_TERMS = 1500


class Signed(NamedTuple):
    """That `sign` times a polynomial is positive, or at least 0. It equals `summand`, after `steps`."""

    sign: int
    strict: bool
    summand: Summand
    steps: tuple[Step, ...] = ()


class Simpler(NamedTuple):
    steps: list[Step]
    comparisons: list[Compare]


SignOf = Callable[[Term], Signed | None]


class Eliminator:
    """`sign_of` finds the sign of a term from all that is known, where that is easy."""

    def __init__(self, system: System, sign_of: SignOf, *, keeps_vectors: bool) -> None:
        self.system = system
        self._sign_of = sign_of
        self._keeps_vectors = keeps_vectors
        self.unsigned: list[Term] = []
        """The terms whose signs would have allowed a step."""

    def by_equation(self) -> Simpler | None:
        """Remove an unknown that an equation determines, or a power of it."""
        for equation, place, degree in sorted(self._solvable(), key=self._cost_of_solving):
            coefficient = _coefficient(equation.polynomial, place, degree)
            signed = self._signed(coefficient, strictly=True)
            if signed is not None:
                return self._substituted(equation, place, degree, signed)
        return None

    def by_bounds(self) -> Iterator[Simpler]:
        """Remove an unknown that occurs only linearly, by comparing its lower with its upper bounds."""
        literals = self.system.every_literal
        for place in sorted(range(len(self.system.unknowns)), key=self._occurrences):
            own = [literal for literal in literals if degrees_of(literal.polynomial)[place] > 0]
            if self._is_inner_product(place):
                continue
            if any(literal.is_equation or degrees_of(literal.polynomial)[place] > 1 for literal in own):
                continue
            signs = [self._signed(literal.polynomial.derivative(place), strictly=False) for literal in own]
            sides = [
                [pair for pair in zip(own, signs, strict=True) if pair[1] and pair[1].sign == s]
                for s in (1, -1)
            ]
            if None in signs or not 0 < len(sides[0]) * len(sides[1]) <= _MOST_PAIRS_OF_BOUNDS:
                continue
            simpler = Simpler([], [literal.comparison for literal in literals if literal not in own])
            for lower in sides[0]:
                for upper in sides[1]:
                    self._compare_bounds(place, lower, upper, simpler)
            yield simpler

    def by_factors(self) -> Simpler | None:
        """Divide a comparison by those of its factors whose sign is known."""
        for literal in self.system.literals:
            _, factors = literal.polynomial.factor()
            if literal.comparison.relation == "!=" or sum(count for _, count in factors) < 2:
                continue
            others = [part for part in self.system.comparisons if part != literal.comparison]
            simpler = Simpler([], others)
            summands = [Summand(ONE, (literal.comparison,))]
            if self._derive(literal.polynomial, literal.comparison.relation, summands, simpler, search=True):
                return simpler
        return None

    def by_squaring(self) -> Iterator[Simpler]:
        """From A > B with B >= 0 to A² > B², where that removes a root."""
        roots = [place for _, place, degree in self._pure_powers() if degree == 2]
        for literal in self.system.literals:
            odd = [
                place
                for place in roots
                if any(monomial[place] % 2 for monomial in monomials_of(literal.polynomial))
            ]
            if not odd or literal.comparison.relation not in (">", ">="):
                continue
            for partner in self._conjugates(literal.polynomial, odd):
                simpler = self._squared(literal, partner)
                if simpler is not None:
                    yield simpler
                    break

    def _conjugates(self, polynomial: fmpq_mpoly, roots: Sequence[int]) -> Iterator[fmpq_mpoly]:
        """The polynomial with the sign of one root changed, or of all its negative terms."""
        terms = terms_of(polynomial)
        context = self.system.ring.context
        yield context.from_dict({monomial: abs(value) for monomial, value in terms.items()})
        for place in roots:
            yield context.from_dict({m: value * (-1) ** m[place] for m, value in terms.items()})

    def _squared(self, literal: Literal, partner: fmpq_mpoly) -> Simpler | None:
        product = literal.polynomial * partner
        if len(product) > _MOST_TERMS:
            return None
        signed = self._signed(partner, strictly=False)
        if signed is None:
            return None
        simpler = Simpler(
            list(signed.steps), [part for part in self.system.comparisons if part != literal.comparison]
        )
        summands = [_times(signed.summand, Summand(ONE, (literal.comparison,)))]
        product *= signed.sign
        for equation, place, degree in self._pure_powers():
            if _coefficient(equation.polynomial, place, degree).is_constant():
                scale, multiple, product = _divided(product, equation.polynomial, place, degree)
                product /= scale
                summands.append(Summand(-self.system.term(multiple / scale), (equation.comparison,)))
        relation: Relation = ">" if signed.strict and literal.is_strict else ">="
        self._derive(product, relation, summands, simpler, always=True)
        return simpler

    def _pure_powers(self) -> Iterator[tuple[Literal, int, int]]:
        """The equations in which an unknown occurs with one exponent only."""
        for equation in self.system.literals:
            for place, degree in enumerate(degrees_of(equation.polynomial)):
                exponents = {monomial[place] for monomial in monomials_of(equation.polynomial)}
                if equation.is_equation and degree > 0 and exponents <= {0, degree}:
                    yield equation, place, int(degree)

    def _solvable(self) -> Iterator[tuple[Literal, int, int]]:
        for equation, place, degree in self._pure_powers():
            if self._is_inner_product(place):
                continue
            others = [literal for literal in self.system.literals if literal is not equation]
            exponents = {
                monomial[place] for literal in others for monomial in monomials_of(literal.polynomial)
            }
            if degree == 1 or (
                max(exponents, default=0) and all(exponent % degree == 0 for exponent in exponents)
            ):
                yield equation, place, degree

    def _cost_of_solving(self, choice: tuple[Literal, int, int]) -> tuple[int, ...]:
        """Reciprocals go first, and the user's variables last."""
        equation, place, degree = choice
        unknown = self.system.unknowns[place]
        coefficient = _coefficient(equation.polynomial, place, degree)
        inverse = isinstance(unknown, Reciprocal)
        return not inverse, not coefficient.is_constant(), is_variable(unknown), self._occurrences(place)

    def _is_inner_product(self, place: int) -> bool:
        """Those stay, since the squares of vectors are written in them."""
        return self._keeps_vectors and isinstance(self.system.unknowns[place], Trace)

    def _occurrences(self, place: int) -> int:
        return sum(degrees_of(literal.polynomial)[place] > 0 for literal in self.system.every_literal)

    def _substituted(self, equation: Literal, place: int, degree: int, signed: Signed) -> Simpler:
        simpler = Simpler(list(signed.steps), [])
        divisor = equation.polynomial * signed.sign
        for literal in self.system.every_literal:
            power = int(degrees_of(literal.polynomial)[place]) // degree
            is_sign = len(literal.polynomial) == 1 and not literal.is_equation
            if literal is equation or (
                power <= 0 and not (is_sign and degrees_of(literal.polynomial)[place] > 0)
            ):
                simpler.comparisons.extend([] if literal is equation else [literal.comparison])
                continue
            polynomial = literal.polynomial
            summand = Summand(ONE, (literal.comparison,))
            is_length = self._keeps_vectors and isinstance(self.system.unknowns[place], Frobenius)
            if power == 0 and is_length and not literal.is_strict:
                continue
            if power == 0:  # the sign of the root is that of its power
                polynomial = polynomial**degree
                summand = Summand(ONE, (literal.comparison,) * degree)
                power = 1
            _, multiple, rest = _divided(polynomial, divisor, place, degree)
            scaled = _times(summand, *[signed.summand] * power)
            cancelling = Summand(-signed.sign * self.system.term(multiple), (equation.comparison,))
            relation = ">" if literal.is_strict else literal.comparison.relation
            self._derive(rest, relation, [scaled, cancelling], simpler, always=True)
        return simpler

    def _compare_bounds(self, place: int, lower: tuple, upper: tuple, simpler: Simpler) -> None:
        (below, rising), (above, falling) = lower, upper
        polynomial = below.polynomial.derivative(place) * above.polynomial
        polynomial -= above.polynomial.derivative(place) * below.polynomial
        summands = [
            _times(rising.summand, Summand(ONE, (above.comparison,))),
            _times(falling.summand, Summand(ONE, (below.comparison,))),
        ]
        strict = (rising.strict and above.is_strict) or (falling.strict and below.is_strict)
        simpler.steps.extend(rising.steps + falling.steps)
        self._derive(polynomial, ">" if strict else ">=", summands, simpler, always=True)

    def _derive(
        self,
        polynomial: fmpq_mpoly,
        relation: Relation,
        summands: list[Summand],
        simpler: Simpler,
        *,
        always: bool = False,
        search: bool = False,
    ) -> bool:
        """Add to `simpler` that the sum `polynomial` is positive, over its factors whose sign is known.

        Unless `always`, nothing is added if there is no such factor. With `search`, any known sign does.
        """
        content, rest = primitive(polynomial)
        divisor = Summand(as_term(content), ())
        removed = 0
        factors = rest.factor()[1] if relation != "==" and rest else []
        for factor, count in factors:
            signed = self._divisor(factor, count, relation, search)
            if (
                signed is not None
                and (relation == ">" or signed.strict)
                and not (search and rest == factor * signed.sign)
            ):
                times = count if count == 1 or signed.summand.weight != self.system.term(factor) ** 2 else 0
                divisor = _times(divisor, *[signed.summand] * (times or count // 2))
                rest /= (factor * signed.sign) ** (times or count // 2 * 2)
                simpler.steps.extend(signed.steps)
                removed += 1
        if not (removed or always):
            return False
        conclusion = Compare(self.system.term(rest), relation, ZERO)
        if removed:
            denial = conclusion.negated()
            closing = rules.combination(ABSURD, (*summands, _times(divisor, Summand(ONE, (denial,)))))
            simpler.steps.append(rules.have(conclusion, by=[[closing]]))
        else:
            scaled = tuple(Summand(summand.weight / divisor.weight, summand.factors) for summand in summands)
            simpler.steps.append(rules.combination(conclusion, scaled))
        simpler.comparisons.append(conclusion)
        return True

    def _divisor(self, factor: fmpq_mpoly, count: int, relation: Relation, search: bool) -> Signed | None:
        term = self.system.term(factor)
        signed = self._sign_of(term) if search else evident_sign(term)
        if signed is None and count > 1:
            return Signed(1, False, Summand(term**2, ()))
        if signed is None and search:
            self.unsigned.append(term)
        return signed

    def _signed(self, polynomial: fmpq_mpoly, *, strictly: bool) -> Signed | None:
        term = self.system.term(polynomial)
        signed = self._sign_of(term)
        if signed is None or not signed.strict:
            self.unsigned.append(term)
        return None if signed is None or strictly > signed.strict else signed


def evident_sign(term: Term) -> Signed | None:
    for sign in (1, -1):
        if evidently_positive(sign * term, strictly=False):
            return Signed(sign, evidently_positive(sign * term), Summand(sign * term, ()))
    return None


def _times(*summands: Summand) -> Summand:
    weight = sympy.Mul(*(summand.weight for summand in summands))
    return Summand(weight, tuple(factor for summand in summands for factor in summand.factors))


def _coefficient(polynomial: fmpq_mpoly, place: int, degree: int) -> fmpq_mpoly:
    terms = {
        (*m[:place], 0, *m[place + 1 :]): value
        for m, value in terms_of(polynomial).items()
        if m[place] == degree
    }
    return polynomial.context().from_dict(terms)


def _divided(polynomial: fmpq_mpoly, divisor: fmpq_mpoly, place: int, degree: int) -> tuple[fmpq_mpoly, ...]:
    """s, q and r with s · polynomial = q · divisor + r, and s a power of the leading coefficient."""
    leading = _coefficient(divisor, place, degree)
    unknown = polynomial.context().gens()[place]
    highest = int(degrees_of(polynomial)[place])
    scale = leading ** max(0, highest // degree)
    rest = polynomial * scale
    multiple = polynomial * 0
    for exponent in range(highest, degree - 1, -1):
        part = _coefficient(rest, place, exponent) / leading * unknown ** (exponent - degree)
        multiple += part
        rest -= part * divisor
    return scale, multiple, rest
