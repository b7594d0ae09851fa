"""How the rules of `theory.kernel.rules` are replayed."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import sympy

from theory.coq import calculus, evidence, syntax
from theory.coq.expressions import built, plain, restated
from theory.coq.formulas import (
    Source,
    cast,
    comparison,
    established,
    implication,
    instantiated,
    member,
    negation,
    quantified,
)
from theory.coq.scope import Scope
from theory.coq.script import Script, rule
from theory.coq.syntax import Code, by, given, use
from theory.kernel.rules import Summand
from theory.kernel.steps import Branch, Step, Steps
from theory.language import calculus as derivatives
from theory.language.logic import FALSE, Compare, Condition, Ranging, negate
from theory.language.ranges import From
from theory.language.terms import Local, Term, evidently_positive, stand_in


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
            inner.learn(case, script.introduce(inner))
            script.refute(inner, steps)
        proofs.append(label)
    closing = "algebra" if isinstance(claim, Compare) else "clear; tauto"
    script.have(scope, step.inference.gives, given(proofs, closing))


@rule
def combination(script: Script, scope: Scope, step: Step, conclusion: Compare, summands: Any) -> None:
    scaled = [_scaled(script, scope, Summand(*summand)) for summand in summands]
    common = sympy.lcm_list([summand.coefficient.q for summand in scaled])
    by_sign = defaultdict(list)
    for coefficient, sign, proof in scaled:
        whole = common * coefficient
        if sign == "zero":
            by_sign[sign].append(use("times_zero", scope.code(whole), proof))
        else:
            by_sign[sign].append(
                use(f"mul_{sign}", evidence.signed(scope, whole, strictly=sign == "pos"), proof)
            )
    signs = [evidence.folded(f"add_{sign}", proofs) for sign, proofs in by_sign.items()]
    if step.inference.gives == FALSE and not conclusion.gap.is_Rational:
        signs.append(evidence.proof_of(scope, conclusion.negated()))
    script.have(scope, step.inference.gives, given(signs, "algebra"))


class _Scaled(NamedTuple):
    """A summand is `coefficient` times a polynomial without fractions, which `proof` shows to have `sign`.

    `lra` does not reduce fractions, and takes minutes over a long sum of them.
    """

    coefficient: sympy.Rational
    sign: str
    proof: str


def _scaled(script: Script, scope: Scope, summand: Summand) -> _Scaled:
    coefficient, weight = summand.weight.as_content_primitive()
    parts = []
    for factor in summand.factors:
        content, gap = factor.gap.as_content_primitive()
        coefficient *= content**2 if factor.relation == "!=" else content
        whole = Compare(gap, factor.relation)
        if whole not in scope.known:
            script.have(scope, whole, given([scope.known[factor]], "algebra"))
        proof = scope.known[whole]
        if factor.relation == "!=":
            whole = Compare(gap**2, ">")
            proof = use("square_pos", proof)
        parts.append((whole, proof))
    for place, (equation, proof) in enumerate(parts):
        if equation.relation == "==":
            others = [weight, *(whole.left for whole, _ in parts[:place] + parts[place + 1 :])]
            return _Scaled(
                coefficient,
                "zero",
                use("times_zero", syntax.chained("*", list(map(scope.code, others))), proof),
            )
    strictly = evidently_positive(weight) and all(whole.relation == ">" for whole, _ in parts)
    proofs = [
        use("weakly", proof) if whole.relation == ">" and not strictly else proof for whole, proof in parts
    ]
    sign = "pos" if strictly else "nonneg"
    product = evidence.folded(f"mul_{sign}", [evidence.signed(scope, weight, strictly=strictly), *proofs])
    return _Scaled(coefficient, sign, product)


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
        script.write("apply NNPP")
        script.deduce(inner, claim.at(name), [Source(script.introduce(inner), negation(denial(inner)))])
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
        inner.learn(invariant, script.introduce(inner))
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
