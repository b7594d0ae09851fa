"""Closes a bound for every depth, by induction on the layers.

A bound K·P·T is read off its factors. K is constant, P grows by a factor G in each layer, and T by a term t.
If a layer takes the bounded norm d to at most g·d + p·s + q, with s the norm of a state, and s stays below
M·P, it suffices that g <= G and p·M + q <= K·G·t. Any other bound has to carry itself over a layer.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import sympy
from sympy.core.function import AppliedUndef

from theory.kernel import rules
from theory.kernel.polynomials import unknowns_of
from theory.kernel.steps import Step
from theory.language import terms
from theory.language.functions.algebraic import Reciprocal, Root
from theory.language.functions.exponential import Exp, Power, equal_exponents, power_step
from theory.language.logic import (
    Compare,
    Condition,
    Ranging,
    all_of,
    compare,
    conjuncts,
    disjuncts,
    implies,
    substitute,
)
from theory.language.matrices.algebra import name_of
from theory.language.matrices.layers import Member
from theory.language.matrices.measures import Measure, Norm
from theory.language.ranges import From, Integers
from theory.language.terms import ONE, ZERO, Term, expanded, factors_of
from theory.language.totals import Accumulation, Product, Sum, split_off_last
from theory.prover.goals import new_name
from theory.prover.norm_calculus.bounds import Bounds
from theory.prover.norm_calculus.knowledge import (
    Knowledge,
    Sign,
    entries_in,
    is_definition,
    lone_members,
    unknowns,
)

Show = Callable[[Knowledge, Condition], bool]


class Recursion(NamedTuple):
    """A sequence of matrices whose subscript at `place` runs through the layers from `first` on."""

    sequence: Any
    place: int
    first: Term


def recursions(fact: Condition) -> Iterator[Recursion]:
    innermost = fact
    while isinstance(innermost, Ranging) and innermost.every:
        over = innermost.over
        index = innermost.index
        innermost = innermost.body
        for entry in entries_in(innermost) if isinstance(over, From) else ():
            earlier = terms.substitute(entry, {index: index - 1})
            if index in entry.args and earlier in entries_in(innermost) and _defines(innermost, entry):
                yield Recursion(entry.func, entry.args.index(index), over.first)


def _defines(fact: Condition, entry: AppliedUndef) -> bool:
    while isinstance(fact, Ranging):
        fact = fact.body
    return is_definition(fact) and any(member.args[0] == entry for member in lone_members(fact.left.matrix))


@dataclass(frozen=True)
class Envelope:
    """The bound `constant` · `growth` · `total`, with the last two at the running depth."""

    constant: Term
    growth: Term
    total: Term

    @property
    def whole(self) -> Term:
        return self.constant * self.growth * self.total


class Closure:
    """The induction for `goal`, which bounds the norm of some states at the last depth `top`."""

    def __init__(self, known: Knowledge, show: Show, goal: Compare) -> None:
        self._known = known
        self._show = show
        self._goal = goal
        self._recursions = {found.sequence: found for fact in known.facts for found in recursions(fact)}
        members = lone_members(goal.right.matrix) if isinstance(goal.right, Norm) else {}
        labels = [member.args[0] for member in members if member.args[0].func in self._recursions]
        self._ends = {(self._depth_of(label), self._recursions[label.func].first) for label in labels}

    @property
    def applies(self) -> bool:
        """Whether the states are all at one symbolic depth, and the bound speaks of none of them."""
        speaks = any(entry.func in self._recursions for entry in self._goal.left.atoms(AppliedUndef))
        return len(self._ends) == 1 and all(top.is_Symbol for top, _ in self._ends) and not speaks

    def prove(self) -> bool:
        ((self.top, first),) = self._ends
        self.base = first - 1
        if not self._known.is_plain(compare(self.top, ">=", self.base)):
            return False
        name = new_name("k", *self._known.facts, self._goal)
        self.k = From(self.base).variable(name)
        self.norm = self._state_at(self._goal.right, self.k)
        attempts: list[Callable[[bool], bool]] = [
            partial(self._by_envelope, envelope) for envelope in self._envelopes()
        ]
        attempts.append(self._by_itself)
        return any(attempt(flipped) for flipped in self._orientations() for attempt in attempts)

    def _orientations(self) -> list[bool]:
        return [False, True] if len(lone_members(self._goal.right.matrix)) > 1 else [False]

    def _depth_of(self, label: AppliedUndef) -> Term:
        return label.args[self._recursions[label.func].place]

    def _state_at(self, norm: Term, depth: Term) -> Term:
        moved = {}
        for label in (member.args[0] for member in norm.atoms(Member)):
            if label.func in self._recursions and self._depth_of(label) == self.top:
                arguments = list(label.args)
                arguments[self._recursions[label.func].place] = depth
                moved[label] = label.func(*arguments)
        return terms.substitute(norm, moved)

    def _at_depth(self, bound: Term, depth: Term) -> Term:
        """`bound` for fewer layers. Within a norm, a root or a sum's terms, `top` is a size or a constant."""
        if bound == self.top:
            return depth
        if isinstance(bound, Accumulation) and isinstance(bound.over, Integers):
            return bound.within(bound.over.first, self._at_depth(bound.over.last, depth))
        if isinstance(bound, Power):
            return Power(bound.args[0], self._at_depth(bound.args[1], depth))
        if not bound.args or isinstance(bound, Measure | Root | Reciprocal | terms.Binder | AppliedUndef):
            return bound
        return bound.func(*(self._at_depth(argument, depth) for argument in bound.args))

    def _envelopes(self) -> Iterator[Envelope]:
        """The bound as it stands, and then with a constant factor e^c spread over the layers."""
        constant = growth = total = ONE
        for base, count in factors_of(self._goal.left):
            running = self._at_depth(base, self.k)
            if running == base:
                constant *= base**count
            elif isinstance(base, Exp | Power | Product) and count == 1:
                growth *= running
            else:
                total *= running**count
        yield Envelope(constant, growth, total)
        for base, count in factors_of(constant):
            if isinstance(base, Exp) and count == 1:
                spread = Exp(base.args[0] * self.k * Reciprocal(self.top))
                yield Envelope(terms.substitute(constant, {base: ONE}), growth * spread, total)

    def _next(self, term: Term) -> Term:
        return terms.substitute(term, {self.k: self.k + 1})

    def _layer(self, known: Knowledge, norm: Term, kept: list[Term], flipped: bool) -> Term:
        """A bound on `norm` after one more layer."""
        show = partial(self._show, known)
        return Bounds(known, show, [*kept, *unknowns(self._goal)], flipped=flipped).unfolded(self._next(norm))

    def _states_in(self, bound: Term) -> list[Term]:
        return [
            norm
            for norm in sorted(set(unknowns_of(bound)), key=name_of)
            if norm != self.norm and any(self._is_state(member.args[0]) for member in norm.atoms(Member))
        ]

    def _is_state(self, label: AppliedUndef) -> bool:
        return label.func in self._recursions and self._depth_of(label) == self.k

    def _within_range(self) -> Knowledge:
        inside = all_of(From(self.base).contains(self.k), compare(self.top, ">=", self.k + 1))
        return self._known.branch(inside)

    def _by_itself(self, flipped: bool) -> bool:
        bound = self._at_depth(self._goal.left, self.k)

        def carry(known: Knowledge) -> bool:
            after = self._layer(known, self.norm, [self.norm], flipped)
            form = _affine(after, [self.norm])
            if form is None or self._states_in(after):
                return False
            gain, source = form[self.norm], form[ONE]
            larger = self._next(bound)
            if not self._obliged(known, compare(larger, ">=", gain * bound + source)):
                return False
            known.combine(
                larger,
                ">=",
                self._next(self.norm),
                (ONE, (larger, ">=", gain * bound + source)),
                (gain, (bound, ">=", self.norm)),
                (ONE, (after, ">=", self._next(self.norm))),
            )
            return True

        return self._induct(compare(bound, ">=", self.norm), carry)

    def _by_envelope(self, envelope: Envelope, flipped: bool) -> bool:
        draft = self._within_range()
        after = self._layer(draft, self.norm, [self.norm], flipped)
        states = self._states_in(after)
        afters = [after, *(self._layer(draft, state, states, flipped) for state in states)]
        forms = [_affine(bound, [self.norm, *states]) for bound in afters]
        if None in forms or any(set(self._states_in(bound)) - set(states) for bound in afters):
            return False
        floor = ONE if any(form[ONE] != 0 for form in forms if form) else ZERO
        norms = [norm for norm, _ in factors_of(envelope.constant) if isinstance(norm, Norm)]
        for scale in dict.fromkeys([ONE, *norms, envelope.constant] if states else [ONE]):
            limits = dict.fromkeys(states, scale)
            invariant = all_of(
                compare(envelope.growth, ">=", floor),
                *(compare(scale * envelope.growth, ">=", state) for state in states),
                compare(envelope.whole, ">=", self.norm),
            )
            if self._induct(invariant, partial(self._carry, envelope, limits, floor, flipped)):
                return True
        return False

    def _carry(
        self, envelope: Envelope, limits: dict[Term, Term], floor: Term, flipped: bool, known: Knowledge
    ) -> bool:
        """`limits` holds the M of each state. The growth stays above `floor`: 1 if a bias needs that."""
        P = envelope.growth
        G = self._factor(known, P)
        t = self._increment(known, envelope.total)
        if G is None or t is None or not self._obliged(known, compare(G, ">=", floor)):
            return False
        grown = self._next(P), "==", G * P
        above = P, ">=", floor
        rises = G, ">=", floor
        known.combine(
            self._next(P), ">=", floor, (ONE, grown), (ONE, rises, above), (floor, rises), (floor, above)
        )
        states = list(limits)
        if envelope.total == 1:
            limits = {**limits, self.norm: envelope.constant}
        for norm in [*states, self.norm]:
            after = self._layer(known, norm, [self.norm, *states] if norm == self.norm else states, flipped)
            form = _affine(after, [self.norm, *states])
            if form is None or (norm != self.norm and form[self.norm] != 0):
                return False
            summands: list[tuple[Any, ...]] = [(ONE, (after, ">=", self._next(norm))), (form[ONE], above)]
            summands += [(form[state], (scale * P, ">=", state)) for state, scale in limits.items()]
            source = form[ONE] + sum(form[state] * scale for state, scale in limits.items())
            if norm in limits:
                room: Sign = limits[norm] * G, ">=", source
                target = limits[norm] * self._next(P)
                summands.append((limits[norm], grown))
            else:
                K, T = envelope.constant, envelope.total
                room = K * G * t, ">=", source
                target = self._next(envelope.whole)
                steady: Sign = G, ">=", form[norm]
                held = envelope.whole, ">=", norm
                if not self._obliged(known, compare(*steady)):
                    return False
                summands += [(K * self._next(T), grown), (K * G * P, (self._next(T), "==", T + t))]
                summands += [(ONE, steady, held), (form[norm], held), (norm, steady)]
            if not self._obliged(known, compare(*room)):
                return False
            known.combine(target, ">=", self._next(norm), *summands, (ONE, room, above), (floor, room))
        return True

    def _increment(self, known: Knowledge, total: Term) -> Term | None:
        """What one more layer adds to `total`, if that does not depend on the earlier layers."""
        later = self._next(total)
        splits = {}
        for whole in set(unknowns_of(later)) - set(unknowns_of(total)):
            if not (isinstance(whole, Sum) and self._split(known, whole)):
                return None
            splits[whole] = _split_form(whole)
        increment = expanded(terms.substitute(later, splits) - total)
        if set(unknowns_of(increment)) & {part for part in unknowns_of(total) if part.has(self.k)}:
            return None
        premises = [compare(whole, "==", split) for whole, split in splits.items()]
        shown = known.by(known.quickly, premises, compare(later, "==", total + increment))
        return increment if shown else None

    def _split(self, known: Knowledge, whole: Accumulation) -> bool:
        equation = Compare(whole, "==", _split_form(whole))
        return known.apply(Step.citing(split_off_last(whole)), equation, known.is_plain)

    def _factor(self, known: Knowledge, growth: Term) -> Term | None:
        """By what one more layer multiplies `growth`."""
        ratios = {}
        for factor in sympy.Mul.make_args(growth) if growth != 1 else ():
            later = self._next(factor)
            if isinstance(factor, Product):
                ratio = later.at(self.k + 1) if self._split(known, later) else None
            else:
                increment = self._increment(known, factor.args[-1])
                ratio = None if increment is None else factor.func(*factor.args[:-1], increment)
            if ratio is None or not self._multiplies(known, factor, ratio):
                return None
            ratios[factor] = ratio
        summands = []
        for place, (factor, ratio) in enumerate(ratios.items()):
            done = sympy.Mul(*(other * ratios[other] for other in list(ratios)[:place]))
            waiting = sympy.Mul(*map(self._next, list(ratios)[place + 1 :]))
            summands.append((done * waiting, (self._next(factor), "==", ratio * factor)))
        ratio = sympy.Mul(*ratios.values())
        known.combine(self._next(growth), "==", ratio * growth, *summands)
        return ratio

    def _multiplies(self, known: Knowledge, factor: Term, ratio: Term) -> bool:
        later = self._next(factor)
        equation = compare(later, "==", ratio * factor)
        if known.has(equation):
            return True
        is_power = isinstance(factor, Power) and later.args[1] == factor.args[1] + 1
        law = power_step(*factor.args) if is_power else equal_exponents(later, ratio * factor)
        return known.apply(Step.citing(law), equation, known.by_numbers)

    def _obliged(self, known: Knowledge, condition: Condition) -> bool:
        if self._show(known, condition):
            return True
        self._known.failures.insert(0, condition)
        return False

    def _induct(self, invariant: Condition, carry: Callable[[Knowledge], bool]) -> bool:
        within = compare(self.top, ">=", self.k)
        shape = rules.induction(self.k, self.base, implies(within, invariant))
        first, onward = shape.inference.branches
        base = self._known.branch()
        if not self._show(base, first.goal):
            self._known.failures.append(substitute(invariant, {self.k: self.base}))
            return False
        step = self._known.branch(onward.assumes)
        inside = step.branch(compare(self.top, ">=", self.k + 1))
        if not (inside.conclude(implies(within, invariant), invariant, inside.is_plain) and carry(inside)):
            return False
        step.take(rules.have(onward.goal, by=[[*inside.steps, rules.clash(disjuncts(onward.goal)[-1])]]))
        ending = self._known.branch()
        (every,) = conjuncts(ending.take(rules.induction(*shape.arguments, by=[base.steps, step.steps])))
        assert isinstance(every, Ranging)
        at_top = every.at(self.top)
        if not (ending.apply(rules.instance(every, self.top), at_top, ending.is_plain)):
            return False
        if not (ending.has(self._goal) or ending.by_numbers(self._goal)):
            return False
        self._known.take(ending.enclosed(self._goal))
        return True


def _split_form(whole: Accumulation) -> Term:
    first, last = whole.over.args
    return whole.join(whole.within(first, last - 1), whole.at(last))


def _affine(bound: Term, norms: list[Term]) -> dict[Term, Term] | None:
    """The coefficient of each of `norms` in `bound`, and of 1; None if it is not affine in them."""
    form = dict.fromkeys([*norms, ONE], ZERO)
    for monomial in sympy.Add.make_args(expanded(bound)):
        own = [(base, count) for base, count in factors_of(monomial) if base in norms]
        if sum(count for _, count in own) > 1:
            return None
        key = own[0][0] if own else ONE
        form[key] += terms.substitute(monomial, {key: ONE}) if own else monomial
    return form
