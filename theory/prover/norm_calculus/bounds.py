"""Bounds a norm by the structure of its matrix, in the norms of its parts.

A sum is bounded by the triangle inequality, and a product by the norms of its factors. Two products that end
in twins, such as the states of two networks, are bounded together through the distance of the twins.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations

import sympy
from sympy.core.function import AppliedUndef

from theory.kernel.polynomials import unknowns_of
from theory.kernel.steps import Step
from theory.language.facts import Fact
from theory.language.functions.piecewise import Abs
from theory.language.logic import Compare, Condition, compare, conjuncts, disjuncts
from theory.language.matrices import laws
from theory.language.matrices.algebra import Chain, Factor, Matrix, identity, name_of, product, total
from theory.language.matrices.layers import Activated, Member, Shaped, entrywise_distance, nonexpansive
from theory.language.matrices.measures import Frobenius, Norm, Spectral
from theory.language.terms import ONE, ZERO, Term, expanded, factors_of
from theory.language.totals import Accumulation
from theory.prover.norm_calculus.knowledge import Knowledge, is_definition, lone_members, unknowns

Summand = tuple[Term, tuple[Matrix, ...], Matrix, tuple[Matrix, ...]]


class Bounds:
    """Adds bounds to `known`. The norms in `kept` stay as they are, and so do those of which a fact speaks.

    `show` proves a law's conditions. With `flipped`, the other one of two twins is the one that moved.
    """

    def __init__(
        self, known: Knowledge, show: Callable[[Condition], bool], kept: Iterable[Term], *, flipped: bool
    ) -> None:
        self._known = known
        self._show = show
        self._kept = set(kept)
        wholes = [term for term in self._kept if isinstance(term, Accumulation)]
        self._sequences = {entry.func for whole in wholes for entry in whole.atoms(AppliedUndef)}
        self._flipped = flipped

    def unfolded(self, value: Norm) -> Term:
        """A bound on `value`, with the terms of sequences in it replaced by their definitions."""
        self._known.instantiate([value])
        residuals = []
        for member, number in lone_members(value.matrix).items():
            for residual in self._definitions(member):
                residuals.append((number / lone_members(residual)[member], residual))
                break
        if not residuals:
            return self._by_structure(value)
        rest = total([value.matrix, *(residual.scaled(-number) for number, residual in residuals)])
        for _, residual in residuals:
            self._vanishing(value.func(residual), Frobenius(residual))
        if self._known.has(compare(ZERO, ">=", value)):
            return ZERO
        summands = [(ONE, (), rest, ()), *((number, (), residual, ()) for number, residual in residuals)]
        return self._through(value, laws.norm_of_sum(value, tuple(summands)))

    def by_detour(self, value: Norm) -> Term:
        """The triangle inequality through two distances of which the facts speak."""
        self._known.instantiate([value])
        stated = {norm for fact in self._known.stated() for norm in unknowns(fact)}
        stated = (stated | self._kept) - {value}
        near = [norm.matrix for norm in stated if type(norm) is type(value)]
        for leg in sorted(near, key=lambda leg: (value.func(leg) not in self._kept, name_of(leg))):
            for sign in (ONE, -ONE) if leg.shape == value.matrix.shape else ():
                rest = value.matrix.plus(leg, -sign)
                if value.func(rest) in stated:
                    return self._through(
                        value, laws.norm_of_sum(value, ((sign, (), leg, ()), (ONE, (), rest, ())))
                    )
        return value

    def _definitions(self, member: Member) -> Iterator[Matrix]:
        for fact in self._known.facts:
            if is_definition(fact) and lone_members(fact.left.matrix).get(member) in (ONE, -ONE):
                yield fact.left.matrix

    def _vanishing(self, norm: Term, frobenius: Norm) -> None:
        summands = [(-ONE, (frobenius, "==", ZERO))]
        if norm != frobenius:
            ordered = self._known.take(Step.citing(laws.norms_in_order(frobenius.matrix)))
            self._known.set_aside.update(conjuncts(ordered))
            summands.append((ONE, (frobenius, ">=", norm)))
        self._known.set_aside.add(compare(ZERO, ">=", norm))
        self._known.combine(ZERO, ">=", norm, *summands)

    def of(self, value: Term) -> Term:
        if not isinstance(value, Norm) or value in self._kept:
            return value
        self._known.instantiate([value])
        facts = [fact for fact in self._known.facts if isinstance(fact, Compare) and fact.relation == ">="]
        numbers = [fact.left for fact in facts if fact.right == value and fact.left.is_Rational]
        # A number in place of a vector's norm, or of one that the goal sums up, may lose too much.
        is_wanted = any(entry.func in self._sequences for entry in value.atoms(AppliedUndef))
        if numbers and (
            min(numbers) == 0 or (min(numbers) > 0 and isinstance(value, Spectral) and not is_wanted)
        ):
            return min(numbers)
        return value if self._is_mentioned(value) else self._by_structure(value)

    def _is_mentioned(self, value: Term) -> bool:
        if value in self._kept:
            return True
        self._known.instantiate([value])
        return any(value in unknowns(fact) for fact in self._known.stated())

    def _by_structure(self, value: Norm) -> Term:
        chains = value.matrix.multiplied_out()
        activations = [word[0] for word in chains if len(word) == 1 and isinstance(word[0], Activated)]
        if isinstance(value, Frobenius):
            for activation in activations:
                bound = self._of_activation(value, activation)
                if bound is not None:
                    return bound
        if len(chains) == 1 and len(next(iter(chains))) < 2:
            return value
        return self._through(value, laws.norm_of_sum(value, tuple(self._summands(value))))

    def _of_activation(self, value: Frobenius, activation: Activated) -> Term | None:
        """For φ(a), for φ(a) - ψ(b), and for φ(a) - b where a fact speaks of a - b."""
        number = value.matrix.multiplied_out()[activation,]
        if number not in (ONE, -ONE):
            return None
        other = product(activation).plus(value.matrix.scaled(number), -1)
        chains = other.multiplied_out()
        twin = next(iter(chains))[0] if list(chains.values()) == [ONE] and () not in chains else None
        if isinstance(twin, Activated) and other == product(twin):
            if isinstance(activation, Shaped) and isinstance(twin, Shaped):
                return self._entrywise(value, activation, twin)
            if twin == activation.of(twin.argument):
                return self._through(value, nonexpansive(activation, twin.argument))
            return None
        is_near = not chains or self._is_mentioned(Frobenius(activation.argument.plus(other, -1)))
        return (
            self._entrywise(value, activation, other) if is_near and isinstance(activation, Shaped) else None
        )

    def _entrywise(self, value: Frobenius, first: Shaped, second: Factor) -> Term | None:
        at_zero = first.example(ZERO) - (second.example(ZERO) if isinstance(second, Shaped) else ZERO)
        for offset in dict.fromkeys([ZERO, Abs(at_zero)]):
            bound = self._through(value, entrywise_distance(first, second, ONE, offset))
            if bound != value:
                return bound
        return None

    def _summands(self, value: Norm) -> Iterator[Summand]:
        """The chains, gathered by their last factors. A group with twins is C(a - b) + (C + D)b."""
        rows, columns = value.matrix.shape
        groups: dict[Matrix, list[Chain]] = defaultdict(list)
        for word, number in value.matrix.multiplied_out().items():
            groups[product(word[-1]) if word else identity(columns)].append(Chain(number, *word[:-1]))
        heads = {tail: Matrix(rows, tail.shape[0], *chains) for tail, chains in groups.items()}
        for moved, still in combinations(reversed(heads) if self._flipped else list(heads), 2):
            if moved in heads and still in heads and self._are_twins(value, moved, still):
                heads[still] = heads[still].plus(heads[moved])
                yield ONE, (heads.pop(moved),), moved.plus(still, -1), ()
        for tail, head in heads.items():
            if head.multiplied_out():
                yield ONE, (head,), tail, ()

    def _are_twins(self, value: Norm, first: Matrix, second: Matrix) -> bool:
        if first.shape != second.shape or value.func(first.plus(second, -1)) == value:
            return False
        words = [next(iter(tail.multiplied_out())) for tail in (first, second)]
        if all(word and isinstance(word[0], Activated) for word in words):
            return words[0][0].args[0] == words[1][0].args[0]
        difference = first.plus(second, -1)
        return any(self._is_mentioned(kind(difference)) for kind in {value.func, Spectral})

    def _through(self, value: Term, fact: Fact) -> Term:
        """The bound that a law gives, with each norm in it bounded in turn; or else `value` itself."""
        step = Step.citing(fact)
        cases = disjuncts(step.inference.gives)
        bound = cases[-1] if cases else None
        if not (isinstance(bound, Compare) and bound.right == value):
            return value
        self._known.set_aside.update([step.inference.gives, bound])
        return self._raised(value, bound.left) if self._known.apply(step, bound, self._show) else value

    def _raised(self, value: Term, bound: Term) -> Term:
        summands: list[tuple[object, ...]] = [(ONE, (bound, ">=", value))]
        bound = expanded(bound)
        for norm in sorted(set(unknowns_of(bound)), key=name_of):
            larger = self.of(norm)
            if larger != norm:
                slope = _difference_quotient(bound, norm, larger)
                summands.append((slope, (larger, ">=", norm)))
                bound = expanded(bound + slope * (larger - norm))
        self._known.set_aside.add(compare(bound, ">=", value))
        self._known.combine(bound, ">=", value, *summands)
        return bound


def _difference_quotient(polynomial: Term, old: Term, new: Term) -> Term:
    """By how much `polynomial` grows for each unit by which `new` exceeds `old`, in its place."""
    quotient = ZERO
    for monomial in sympy.Add.make_args(polynomial):
        power = dict(factors_of(monomial)).get(old, 0)
        rest = sympy.Mul(*(base**count for base, count in factors_of(monomial) if base != old))
        quotient += rest * sum(new**place * old ** (power - 1 - place) for place in range(power))
    return quotient
