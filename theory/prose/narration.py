"""Tells the steps of a proof in sentences.

A step is left out only if a reader does it at a glance: a sign, a definition, or a short linear argument.
Long routine work is named, and not spelt out.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import sympy

from theory.kernel.derivation import is_cited
from theory.kernel.problem import Problem
from theory.kernel.rules import Summand
from theory.kernel.steps import Step, Steps
from theory.language import calculus
from theory.language.facts import LAWS
from theory.language.logic import FALSE, Compare, Condition, all_of, conjuncts, disjuncts, implies, negate
from theory.language.matrices.measures import Frobenius
from theory.language.notation import written
from theory.language.ranges import From, Outcomes
from theory.language.terms import Term
from theory.prose import identities
from theory.prose.sentences import Line, Phrase, headed, listed, said, throughout

_MOST_AT_A_GLANCE = 4
"""Summands in a linear argument that is not spelt out."""
_MOST_ROUTINE_LINES = 5
"""In a side proof by cases that cites nothing."""
_DEFINITIONS = ("reciprocal_inverts", "root_power", "squared_norm", "cancellation")
_BY_TERMS = {
    "termwise": "Term by term",
    "holder": "By Hölder's inequality",
    "product_by_logs": "Factor by factor",
    "factorwise": "Factor by factor",
    "nonzero_factors": "Factor by factor",
    "continuous_integrand": "By continuity",
    "antiderivative": "By the fundamental theorem of calculus",
    "dominated": "By the fundamental theorem of calculus",
}


class Source(NamedTuple):
    """Where a condition comes from, and the side conditions that were shown on the way."""

    words: str
    since: tuple[Condition, ...] = ()


class Narrator:
    def __init__(self, problem: Problem) -> None:
        self._sources: dict[Condition, Source] = {}
        self._identities: set[Condition] = set()
        self._rewritten: dict[Condition, Condition] = {}
        self._shown: dict[Condition, Term] = {}
        self._citations = 0
        used = (lemma.title if is_cited(lemma) else "a lemma" for lemma, _, _ in problem.applications)
        self._lemmas = list(dict.fromkeys(used))
        self._concluded = {part for use in problem.applications for part in conjuncts(use.conclusion)}
        for instance in problem.lemmas:
            self._note(instance, Source("by a lemma"))
        for lemma, premise, conclusion in problem.applications:
            if is_cited(lemma):
                self._note(all_of(implies(premise, conclusion), conclusion), Source(f"by {lemma.title}"))
        for name, fact in problem.assumed.items():
            self._note(fact, Source(name))

    def tell(self, steps: Steps, goal: Condition = FALSE) -> list[Line]:
        """The lines for `steps`. A refutation of the negation of `goal` is told directly, if it can be."""
        lines: list[Line] = []
        for step in steps:
            lines += self._step(step, goal, last=step is steps[-1] or _gives(step, goal))
        return [line for line, _ in itertools.groupby(lines)]

    def _aside(self, steps: Steps, goal: Condition) -> list[Line]:
        """The lines for a side proof, or one in their place if they are many and all routine."""
        before = self._citations
        lines = self.tell(steps, goal)
        if self._citations == before and len(lines) > _MOST_ROUTINE_LINES:
            return [Line(0, ["This takes only cases and arithmetic."])]
        return lines

    def _step(self, step: Step, goal: Condition, *, last: bool) -> list[Line]:
        if step.name in LAWS:
            self._cite(step)
            return []
        if step.name == "instance":
            self._note(step.inference.gives, self._sources.get(step.arguments[0], Source("")))
            return []
        if step.name in _BY_TERMS:
            return self._by_terms(step)
        if step.name == "have":
            return self._have(step, goal if last else None)
        return getattr(self, f"_{step.name}")(step, goal)

    def _cite(self, step: Step) -> None:
        gives = step.inference.gives
        self._note(gives, Source(LAWS[step.name].words))
        if step.name in _DEFINITIONS:
            self._identities.update(disjuncts(gives)[-1:])
        if step.name == "inner_square":
            self._shown[gives] = Frobenius(*step.arguments) ** 2

    def _note(self, condition: Condition, source: Source) -> None:
        for part in conjuncts(condition):
            self._sources[part] = source

    def _clash(self, step: Step, goal: Condition) -> list[Line]:
        (claim,) = step.arguments
        reasons = self._reasons([claim, negate(claim)])
        return [Line(0, ["We have ", *reasons, "."])] if reasons else []

    def _have(self, step: Step, ending: Condition | None) -> list[Line]:
        (claim,) = step.arguments
        (proof,) = step.proofs
        if (
            len(proof) == 1
            and proof[0].name == "combination"
            and self._is_rewriting(claim, proof[0], negate(claim))
        ):
            return []
        if ending is not None and claim in conjuncts(ending):
            return self.tell(proof, claim)
        lines = self._aside(proof, claim)
        cited = ["We have ", *said(claim)]
        if len(lines) == 1 and lines[0].phrase[: len(cited)] == cited:
            return lines
        return headed(["We show ", *said(claim)], lines) if lines or ending is not None else []

    def _cases(self, step: Step, goal: Condition) -> list[Line]:
        claim, excluded = step.arguments
        gives = step.inference.gives
        source = self._sources.get(claim, Source(""))
        proofs = dict(zip(excluded, step.proofs, strict=True))
        for case in excluded:
            self._note(case, Source(""))
        told = {case: self.tell(proof, goal) for case, proof in proofs.items()}
        spelt_out = [case for case in excluded if told[case]]
        # With no case left, the one that takes an argument is what the claim was cited for.
        main = (spelt_out or [excluded[-1]])[0] if gives == FALSE and len(spelt_out) < 2 else gives
        glanced = [
            negate(case) for case in excluded if case != main and not told[case] and _computes(proofs[case])
        ]
        self._note(main, Source(source.words, (*source.since, *filter(_is_worth_saying, glanced))))
        if main in proofs:
            return self.tell(proofs[main], goal)
        if isinstance(claim, Compare) and len(spelt_out) == 2 and _by_equations(*proofs.values()):
            return [*told[excluded[0]], Line(0, ["Only equations were used, so both sides are equal."])]
        lines = [line for case in spelt_out for line in headed(["If ", *said(case)], told[case])]
        if gives == FALSE and source.words:
            return [Line(0, ["We have ", *self._reasons([claim]), "."]), *lines]
        return (
            [*lines, Line(0, ["That leaves ", *said(gives), "."])] if spelt_out and gives != FALSE else lines
        )

    def _combination(self, step: Step, goal: Condition) -> list[Line]:
        conclusion = step.arguments[0]
        summands = self._summands(step)
        if step.inference.gives != FALSE:
            if not summands:
                self._identities.add(conclusion)
            if not summands or self._is_rewriting(conclusion, step):
                return []
            reasons = self._since(summands)
            means = identities.means(summands, self._gap)
            return [Line(0, _sentence(reasons, [*means, " we get ", *said(conclusion)]))]
        reasons = self._since(summands)
        rewritten = any(factor in self._rewritten for summand in summands for factor in summand.factors)
        if not reasons and not rewritten and _is_linear(summands):
            return []
        return [Line(0, _sentence(reasons, self._ending(summands, goal)))]

    def _ending(self, summands: Sequence[Summand], goal: Condition) -> Phrase:
        factors = [factor for summand in summands for factor in summand.factors]
        denials = [factor for factor in factors if self._original(factor) == negate(goal)]
        if denials and isinstance(goal, Compare):
            restated = denials[0].negated()
            phrase = identities.difference(restated, denials[0], summands, self._gap)
            if phrase is not None:
                return (
                    phrase
                    if restated == goal
                    else ["the claim comes to ", *said(restated), ", and ", *phrase]
                )
        opening = ["otherwise "] if denials else []
        return [*opening, *identities.absurdity(summands, self._gap)]

    def _summands(self, step: Step) -> list[Summand]:
        """Without the multiples of identities such as x · (1/x) = 1."""
        summands = (Summand(*summand) for summand in step.arguments[1])
        return [summand for summand in summands if self._identities.isdisjoint(summand.factors)]

    def _is_rewriting(self, conclusion: Condition, step: Step, denial: Condition | None = None) -> bool:
        """Whether `conclusion` is one earlier comparison, with definitions put in, and rescaled."""
        summands = [summand for summand in self._summands(step) if denial not in summand.factors]
        if len(summands) != 1 or not summands[0].factors or (denial and len(self._summands(step)) != 2):
            return False
        origin = summands[0].factors[0]
        self._rewritten[conclusion] = self._original(origin)
        return True

    def _original(self, condition: Condition) -> Condition:
        return self._rewritten.get(condition, condition)

    def _gap(self, comparison: Compare) -> Term:
        return self._shown.get(comparison, comparison.gap)

    def _since(self, summands: Sequence[Summand]) -> Phrase:
        return self._reasons([self._original(factor) for summand in summands for factor in summand.factors])

    def _reasons(self, conditions: Sequence[Condition]) -> Phrase:
        """Those of `conditions` that come from a law or a named fact, each with its source."""
        cited: dict[Source, list[Phrase]] = {}
        for condition in dict.fromkeys(part for whole in conditions for part in conjuncts(whole)):
            source = self._sources.get(condition, Source(""))
            if source.words and _is_worth_saying(condition):
                cited.setdefault(source, []).append(said(condition))
        self._citations += len(cited)
        phrases = []
        for (words, since), parts in cited.items():
            each = "each: " if len(parts) > 1 else ""
            guards = [", as ", *said(all_of(*since))] if since else []
            phrases.append([*listed(parts), f" ({each}{words}", *guards, ")"])
        return listed(phrases)

    def _choose(self, step: Step, goal: Condition) -> list[Line]:
        claim, name = step.arguments
        lines = self._aside(step.proofs[0], negate(claim.at(name)))
        if not lines or isinstance(claim.over, Outcomes):
            return lines
        _, *member = throughout(name, claim.over)
        return headed(["Take any ", *member], lines)

    def _induction(self, step: Step, goal: Condition) -> list[Line]:
        self._citations += 1
        index, first, invariant = step.arguments
        base, onward = (
            self._reaching(proof, side.goal)
            for proof, side in zip(step.proofs, step.inference.branches, strict=True)
        )
        lines = headed(["It holds at ", sympy.Eq(written(index), written(first), evaluate=False)], base)
        lines += headed(["It carries over to ", written(index + 1)], onward)
        return headed(["By induction, ", *said(invariant), *throughout(index, From(first))], lines)

    def _mean_value(self, step: Step, goal: Condition) -> list[Line]:
        self._citations += 1
        variable, function, low, high, strictly = step.arguments
        slope = Compare(
            calculus.cancelled(calculus.derivative(function, variable))[0], ">" if strictly else ">="
        )
        rises: Phrase = [
            "As ",
            written(variable),
            " goes from ",
            written(low),
            " to ",
            written(high),
            ", ",
            written(function),
        ]
        return headed(
            [*rises, " rises, since its derivative is ", *said(slope)], self._reaching(step.proofs[1], slope)
        )

    def _by_terms(self, step: Step) -> list[Line]:
        self._citations += 1
        gives, _, branches, _ = step.inference
        index = step.arguments[0]
        each = (
            conjuncts(branches[-1].goal)[-3:]
            if step.name in ("dominated", "holder")
            else conjuncts(branches[-1].goal)[-1:]
        )
        self._note(gives, Source(""))
        conclusion = all_of(*(disjuncts(part)[-1] for part in conjuncts(gives)))
        since: Phrase = (
            [", since ", *said(all_of(*each)), *throughout(index, step.arguments[1])] if each else []
        )
        return headed(
            [f"{_BY_TERMS[step.name]}, ", *said(conclusion), *since],
            self._reaching(step.proofs[-1], all_of(*each)),
        )

    def _reaching(self, steps: Steps, goal: Condition) -> list[Line]:
        """The lines for a side proof, in which the step that gives `goal` needs no heading."""
        lines: list[Line] = []
        for step in steps:
            lines += self._step(step, goal, last=_gives(step, goal))
        return lines

    def whole(self, steps: Steps, goal: Condition) -> list[Line]:
        lines = self._reaching(steps, all_of(*conjuncts(goal)[-1:]))
        grounds = " and ".join(self._lemmas) or "the definitions of its terms"
        if self._lemmas and self._concluded.issuperset(conjuncts(goal)):
            return [*lines, Line(0, [f"The claim is an instance of {grounds}, whose hypotheses hold."])]
        return lines or [Line(0, [f"It follows from the hypotheses and {grounds}, by linear arithmetic."])]


def _gives(step: Step, goal: Condition) -> bool:
    return step.name == "have" and (step.arguments[0],) == conjuncts(goal)


def _is_linear(summands: Sequence[Summand]) -> bool:
    return identities.is_plain(summands) and len(summands) <= _MOST_AT_A_GLANCE


def _is_worth_saying(condition: Condition) -> bool:
    """A bound on one integer, such as n >= 1 for a positive n, is not."""
    if not isinstance(condition, Compare):
        return True
    _, rest = condition.gap.as_coeff_Add()
    return not (rest.is_integer and (rest.is_Symbol or (-rest).is_Symbol))


def _by_equations(*proofs: Steps) -> bool:
    """Whether each proof is one combination of equations with a single inequality."""
    if any(len(proof) != 1 or proof[0].name != "combination" for proof in proofs):
        return False
    summands = [Summand(*summand) for proof in proofs for summand in proof[0].arguments[1]]
    return sum(all(factor.relation != "==" for factor in factors) for _, factors in summands) == len(proofs)


def _computes(proof: Steps) -> bool:
    return any(step.name != "clash" for step in proof)


def _sentence(reasons: Phrase, main: Phrase) -> Phrase:
    if reasons:
        return ["With ", *reasons, ", ", *main, "."]
    first, *rest = main
    return [first[:1].upper() + first[1:], *rest, "."] if isinstance(first, str) else ["Then ", *main, "."]
