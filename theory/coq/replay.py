"""The steps of a certificate as a Coq script: an assertion for each condition that a step adds."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sympy

from theory.coq import calculus, evidence, laws, syntax
from theory.coq.expressions import built, plain, restated
from theory.coq.formulas import (
    Source,
    cast,
    comparison,
    established,
    implication,
    instantiated,
    logically,
    member,
    negation,
    quantified,
)
from theory.coq.scope import Scope, membership
from theory.coq.syntax import Code, by, given, use
from theory.kernel.rules import Summand
from theory.kernel.steps import Branch, Step, Steps
from theory.language import calculus as derivatives
from theory.language.facts import LAWS
from theory.language.formulas import Unsupported
from theory.language.logic import FALSE, Compare, Condition, Ranging, conjuncts, negate
from theory.language.ranges import From
from theory.language.terms import Local, Term, evidently_positive, stand_in


def each_step(steps: Steps) -> Iterator[Step]:
    for step in steps:
        yield step
        for proof in step.proofs:
            yield from each_step(proof)


class Script:
    """The lines of one Coq proof. Of what a law gives, it proves only the conditions that are `used`."""

    def __init__(self, steps: Steps, goal: Condition) -> None:
        self.lines: list[str] = []
        self._depth = 1
        self.used = {FALSE, *conjuncts(goal)}
        for step in each_step(steps):
            self.used.update(conjuncts(step.inference.needs))
            for branch in step.inference.branches:
                self.used.update(conjuncts(branch.goal))

    def write(self, tactic: str) -> None:
        self.lines.append(f"{'  ' * self._depth}{tactic}.")

    @contextmanager
    def asserting(self, scope: Scope, statement: Code) -> Iterator[tuple[str, Scope]]:
        """The name of a new hypothesis, and the scope in which to write its proof."""
        label = scope.label()
        self.write(f"assert ({label} : {statement.text})")
        self.lines[-1] += " {"
        self._depth += 1
        yield label, scope.inside()
        self._depth -= 1
        self.lines.append(f"{'  ' * self._depth}}}")

    def have(self, scope: Scope, condition: Condition, tactic: str) -> None:
        label = scope.label()
        self.write(f"assert ({label} : {scope.proposition(condition).text}) by ({tactic})")
        scope.learn(condition, label)

    def deduce(self, scope: Scope, condition: Condition, sources: Sequence[Source]) -> None:
        """Prove each part of `condition` from the source that says the same, or else from all of them."""
        pieces = [piece for source in sources for piece in source.pieces()]
        for part in self.lacking(scope, condition):
            chosen = [piece for piece in pieces if part in conjuncts(piece.formula.condition)][:1] or pieces
            proofs = [piece.proof for piece in chosen]
            self.have(scope, part, logically(proofs, *(piece.formula for piece in chosen)))

    def lacking(self, scope: Scope, condition: Condition) -> list[Condition]:
        return [part for part in conjuncts(condition) if part in self.used and part not in scope.known]

    def reach(self, scope: Scope, steps: Steps, goal: Condition) -> None:
        """Replay `steps`, after which `goal` is known."""
        for step in steps:
            if FALSE not in scope.known and self.lacking(scope, step.inference.gives):
                self._take(scope, step)
        if FALSE in scope.known:
            for part in self.lacking(scope, goal):
                scope.learn(part, use("False_ind", scope.proposition(part), scope.known[FALSE]))

    def refute(self, scope: Scope, steps: Steps) -> None:
        """Replay `steps`, which lead to a contradiction, and close the goal False."""
        self.reach(scope, steps, FALSE)
        self.write(f"exact {scope.known[FALSE]}")

    def _take(self, scope: Scope, step: Step) -> None:
        if step.name in LAWS:
            self.deduce(scope, step.inference.gives, laws.sources(scope, step.name, step.arguments))
        elif step.name in RULES:
            RULES[step.name](self, scope, step, *step.arguments)
        else:
            raise Unsupported(f"its proof uses a rule that the export lacks: {step.name}")

    @contextmanager
    def at_member(
        self, scope: Scope, index: Local, over: Any, body: Callable[[Scope], Code]
    ) -> Iterator[Any]:
        """Assert `body` for every `index` in `over`: gives its name, and the scope of its proof."""
        inner = scope.inside()
        name = inner.bind(index)
        within = inner.label()
        evidence.admit(inner, index, over, within)
        statement = syntax.for_all(name, inner.proposition(membership(index, over)), body(inner))
        with self.asserting(scope, statement) as (label, _):
            self.write(f"intros {name} {within}")
            yield label, inner


RULES: dict[str, Callable[..., None]] = {}


def rule(replay: Callable[..., None]) -> Callable[..., None]:
    """Register how the kernel's rule of the same name is replayed."""
    RULES[replay.__name__] = replay
    return replay


def _opposite(scope: Scope, claim: Condition) -> str:
    """The proof that the kernel's negation of `claim` is its negation."""
    return by("opposite", Code(f"~ {scope.proposition(claim)} <-> {scope.proposition(negate(claim))}"))


@rule
def have(script: Script, scope: Scope, step: Step, claim: Condition) -> None:
    with script.asserting(scope, scope.proposition(claim)) as (label, inner):
        denial = inner.label()
        script.write(f"apply NNPP; intro {denial}; apply {use('proj1', _opposite(scope, claim))} in {denial}")
        inner.learn(negate(claim), denial)
        script.refute(inner, step.proofs[0])
    scope.learn(claim, label)


@rule
def clash(script: Script, scope: Scope, step: Step, claim: Condition) -> None:
    both = [evidence.proof_of(scope, side) for side in (negate(claim), claim)]
    script.have(scope, FALSE, f"exact {use('proj2', _opposite(scope, claim), *both)}")


@rule
def cases(
    script: Script, scope: Scope, step: Step, claim: Condition, excluded: tuple[Condition, ...]
) -> None:
    proofs = [evidence.proof_of(scope, claim)]
    for case, steps in zip(excluded, step.proofs, strict=True):
        with script.asserting(scope, syntax.prefixed("~", scope.proposition(case))) as (label, inner):
            assumed = inner.label()
            script.write(f"intro {assumed}")
            inner.learn(case, assumed)
            script.refute(inner, steps)
        proofs.append(label)
    closing = "algebra" if isinstance(claim, Compare) else "clear; tauto"
    script.have(scope, step.inference.gives, given(proofs, closing))


@rule
def combination(script: Script, scope: Scope, step: Step, conclusion: Compare, summands: Any) -> None:
    signs = [_sign_of(scope, Summand(*summand)) for summand in summands]
    if step.inference.gives == FALSE and not conclusion.gap.is_Rational:
        signs.append(evidence.proof_of(scope, conclusion.negated()))
    script.have(scope, step.inference.gives, given(signs, "algebra"))


def _sign_of(scope: Scope, summand: Summand) -> str:
    """The proof that a summand is 0, positive or at least 0, whichever the kernel takes it for."""
    weight, factors = summand
    equations = [factor for factor in factors if factor.relation == "=="]
    if equations:
        others = list(factors)
        others.remove(equations[0])
        gaps = [other.gap**2 if other.relation == "!=" else other.gap for other in others]
        multiplier = syntax.chained("*", [scope.code(term) for term in (weight, *gaps)])
        return use("mul_zero", multiplier, scope.known[equations[0]])
    strictly = evidently_positive(weight) and all(factor.relation != ">=" for factor in factors)
    proofs = [evidence.signed(scope, weight, strictly=strictly)]
    for factor in factors:
        lemma = {">": "gap_pos", ">=": "gap_nonneg", "!=": "gap_squared"}[factor.relation]
        proof = use(lemma, scope.known[factor])
        proofs.append(proof if strictly or factor.relation == ">=" else use("weakly", proof))
    return evidence.folded("mul_pos" if strictly else "mul_nonneg", proofs)


@rule
def instance(script: Script, scope: Scope, step: Step, claim: Ranging, value: Term) -> None:
    at = plain(scope, value)
    within = member(scope, at, [plain(scope, end) for end in claim.over.args])
    formula = implication(within, instantiated(scope, claim.body, {claim.index: at}))
    script.deduce(scope, step.inference.gives, [Source(use(scope.known[claim], at.code), formula)])


@rule
def choose(script: Script, scope: Scope, step: Step, claim: Ranging, name: Local) -> None:
    def denial(inner: Scope) -> Any:
        return instantiated(inner, negate(claim.body), {claim.index: plain(inner, name)})

    with script.at_member(scope, name, claim.over, lambda inner: denial(inner).code) as (label, inner):
        assumed = inner.label()
        script.write(f"apply NNPP; intro {assumed}")
        script.deduce(inner, claim.at(name), [Source(assumed, negation(denial(inner)))])
        script.refute(inner, step.proofs[0])
    script.have(scope, FALSE, f"exact {use(scope.known[claim], label)}")


@rule
def induction(
    script: Script, scope: Scope, step: Step, index: Local, first: Term, invariant: Condition
) -> None:
    base, onwards = step.inference.branches
    start = instantiated(scope, invariant, {index: plain(scope, first)})
    with script.asserting(scope, start.code) as (at_first, inner):
        script.reach(inner, step.proofs[0], base.goal)
        script.write(f"exact {established(inner, start)}")

    def at_next(inner: Scope) -> Any:
        return instantiated(
            inner, invariant, {index: built(inner, sympy.Add, plain(inner, index), plain(inner, 1))}
        )

    def passed_on(inner: Scope) -> Code:
        return syntax.arrow(inner.proposition(invariant), at_next(inner).code)

    with script.at_member(scope, index, From(first), passed_on) as (each_next, inner):
        assumed = inner.label()
        script.write(f"intro {assumed}")
        inner.learn(invariant, assumed)
        script.reach(inner, step.proofs[1], onwards.goal)
        script.write(f"exact {established(inner, at_next(inner))}")
    predicate = syntax.function(inner.code(index).text, inner.proposition(invariant))
    proof = use("by_induction", predicate, evidence.whole(scope, first), at_first, each_next)
    formula = quantified(
        scope, stand_in(index), [plain(scope, first)], lambda at, k: instantiated(at, invariant, {index: k})
    )
    script.deduce(scope, step.inference.gives, [cast(proof, formula)])


@rule
def mean_value(
    script: Script,
    scope: Scope,
    step: Step,
    variable: Local,
    function: Term,
    low: Term,
    high: Term,
    strictly: bool,
) -> None:
    local = scope.inside()
    name = local.bind(variable)
    curve = syntax.function(name, local.code(function))
    rate = derivatives.derivative(function, variable)
    rising = Compare(rate, ">" if strictly else ">=")

    def throughout(branch: Branch, steps: Steps, statement: Code, prove: Callable[[Scope], str]) -> str:
        with script.asserting(
            local, syntax.for_all(name, local.proposition(branch.assumes), statement)
        ) as asserted:
            label, inner = asserted
            within = inner.label()
            script.write(f"intros {name} {within}")
            inner.learn(branch.assumes, within)
            script.reach(inner, steps, branch.goal)
            script.write(f"exact {prove(inner)}")
        return label

    closed, between = step.inference.branches
    continuous = throughout(
        closed,
        step.proofs[0],
        syntax.applied("continuity_pt", curve, name),
        lambda inner: calculus.continuity(inner, function, variable),
    )
    sloping = throughout(
        between,
        step.proofs[1],
        syntax.conjunction(
            [syntax.applied("slope", curve, name, local.code(rate)), local.proposition(rising)]
        ),
        lambda inner: use(
            "conj", calculus.slope(inner, function, variable), evidence.proof_of(inner, rising)
        ),
    )
    ends = [plain(scope, end) for end in (low, high)]
    start, end = (restated(scope, function, {variable: place}) for place in ends)
    operator = "<" if strictly else "<="
    formula = implication(
        comparison(scope, ends[0], operator, ends[1]), comparison(scope, start, operator, end)
    )
    lemma = "rises_strictly" if strictly else "rises"
    proof = use(
        lemma, curve, syntax.function(name, local.code(rate)), ends[0].code, ends[1].code, continuous, sloping
    )
    script.deduce(scope, step.inference.gives, [cast(proof, formula)])
