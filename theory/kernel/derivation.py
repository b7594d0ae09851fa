"""A whole proof of a claim, its check, and its stored form."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, lru_cache
from importlib import import_module
from operator import index
from typing import Any

import sympy

from theory.claim import Claim
from theory.kernel import computed, rules, totals  # noqa: F401 (loading them registers their laws and rules)
from theory.kernel.problem import Problem
from theory.kernel.steps import Branch, InvalidProof, Step, Steps, replay, require
from theory.kernel.storage import Table, Writer
from theory.language.facts import LAWS
from theory.language.formulas import Unsupported
from theory.language.logic import all_of, compare, variables_in
from theory.language.matrices import spectra  # noqa: F401
from theory.language.terms import REMEMBERED, is_constant, is_variable
from theory.memory import remembered
from theory.reals.evaluation import Point, as_point
from theory.reals.grounding import OUTCOMES, WEIGHT, sample_condition, sizes_in
from theory.reals.points import meets
from theory.reals.ties import as_term

FORMAT = 1
_printed = lru_cache(maxsize=REMEMBERED)(sympy.sstr)
LONGEST_TEXT = 4_000_000
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
    NotImplementedError,
    Unsupported,
)


@dataclass(frozen=True)
class Derivation:
    """Steps that prove `claim` from some of its lemmas, and a point that meets its hypotheses."""

    claim: Claim
    lemmas: tuple["Derivation", ...]
    steps: Steps
    point: Point
    constants: Mapping[sympy.Symbol, sympy.Rational]

    @cached_property
    def problem(self) -> Problem:
        return problem_with(self.claim, self.lemmas, self.constants)

    @cached_property
    def checked(self) -> "Derivation":
        """Itself, once the kernel has accepted it; else `InvalidProof` is raised."""
        require(all(lemma.checked for lemma in self.lemmas), "a lemma is not proved")
        problem = self.problem
        replay(self.steps, set(), Branch(problem.premises, problem.goal))
        require(shows_consistency(problem, self.point), "its point does not meet the hypotheses")
        return self

    def all_steps(self) -> Iterator[Step]:
        """Every step, in the side proofs and in the lemmas too."""
        waiting = list(self.steps)
        while waiting:
            step = waiting.pop()
            waiting += [inner for proof in step.proofs for inner in proof]
            yield step
        for lemma in self.lemmas:
            yield from lemma.all_steps()

    @property
    def is_certificate(self) -> bool:
        """Whether every step is one of the kernel's own."""
        return all(type(step) is Step for step in self.all_steps())

    @property
    def theorems(self) -> tuple[Claim, ...]:
        """The library's theorems that it, or one of its lemmas, uses."""
        own = [use.claim for use in self.claim.uses if is_cited(use.claim)]
        return tuple(dict.fromkeys(own + [theorem for lemma in self.lemmas for theorem in lemma.theorems]))

    @property
    def assumes(self) -> tuple[str, ...]:
        """The facts of the claim and its lemmas, and the theorems about objects that a step cites."""
        laws = (LAWS[step.name] for step in self.all_steps() if step.name in LAWS)
        cited = {law.words for law in laws if law.cited}
        cited |= {f"{theorem.title} ({theorem.source})" for theorem in self.theorems}
        if OUTCOMES in sizes_in(all_of(self.problem.goal, self.problem.premises), subscripts=False):
            cited.add("every expectation in the proof is finite")
        return *self.problem.assumed, *sorted(cited)


def problem_with(
    claim: Claim, lemmas: tuple[Derivation, ...], constants: Mapping[sympy.Symbol, sympy.Rational]
) -> Problem:
    proved = tuple((lemma.claim, lemma.problem) for lemma in lemmas)
    return _problem(claim, proved, tuple(constants.items()))


@remembered
def _problem(
    claim: Claim,
    lemmas: tuple[tuple[Claim, Problem], ...] = (),
    constants: tuple[tuple[sympy.Symbol, sympy.Rational], ...] = (),
) -> Problem:
    proved = dict(lemmas)
    proved |= {use.claim: _problem(use.claim) for use in claim.uses if is_cited(use.claim)}
    uses = [(use, proved[use.claim]) for use in claim.uses if use.claim in proved]
    return Problem(claim, uses, constants=dict(constants))


def is_cited(claim: Claim) -> bool:
    """Whether `claim` is a theorem of the library, which is slow to import."""
    return type(claim) is not Claim and claim in import_module("theory.library").THEOREMS


def shows_consistency(problem: Problem, point: Point) -> bool:
    """Whether `point` meets the hypotheses. A contradiction among them would prove anything."""
    shape = {size: as_term(point[size]) for size in sizes_in(problem.hypotheses, subscripts=False)}
    condition = sample_condition(problem.hypotheses, shape)
    integral = all_of(*(compare(size, "integer") for size in shape.values()))
    return variables_in(condition) <= set(point) and bool(meets(all_of(integral, condition), point))


def to_json(derivation: Derivation) -> str:
    body = _stored(derivation)
    return _text({"format": FORMAT, "digest": _digest(body), "proof": body})


def from_json(claim: Claim, text: str | bytes) -> Derivation:
    """The derivation of `claim` that `text` holds, accepted by the kernel; else `InvalidProof` is raised."""
    require(len(text) <= LONGEST_TEXT, f"a proof is at most {LONGEST_TEXT:,} characters long")
    try:
        stored = json.loads(text)
        known = type(stored["format"]) is int and stored["format"] == FORMAT
        require(known, f"this release reads proofs in format {FORMAT}, not {stored['format']!r}")
        require(stored["digest"] == _digest(stored["proof"]), "the proof is damaged: its digest differs")
        return _lemma(claim, _text(stored["proof"])).checked
    except InvalidProof:
        raise
    except _MALFORMED as error:
        raise InvalidProof(f"this is not a proof of {claim.id} ({type(error).__name__}: {error})") from error


def _stored(derivation: Derivation) -> dict[str, Any]:
    fingerprint, names = _fingerprint(derivation.problem)
    writer = Writer(names)
    lemmas = [use.claim for use in derivation.claim.uses]
    return {
        "claim": fingerprint,
        "constants": [
            [value.p, value.q] for value in (derivation.constants[name] for name in derivation.claim.exists)
        ],
        "lemmas": [[lemmas.index(lemma.claim), _stored(lemma)] for lemma in derivation.lemmas],
        "steps": writer.steps(derivation.steps),
        "point": writer.place(tuple((name, as_term(value)) for name, value in derivation.point.items())),
        "table": writer.rows,
    }


@remembered
def _lemma(claim: Claim, text: str) -> Derivation:
    """A proof that several others hold is read and checked once."""
    return _restored(claim, json.loads(text))


def _restored(claim: Claim, stored: dict[str, Any]) -> Derivation:
    places = [place for place, _ in stored["lemmas"]]
    require(len(set(places)) == len(places), "a lemma is proved twice")
    require(set(places) <= set(range(len(claim.uses))), f"this is a proof of another claim than {claim.id}")
    lemmas = tuple(_lemma(claim.uses[place].claim, _text(lemma)) for place, lemma in stored["lemmas"])
    numbers = [sympy.Rational(Fraction(index(p), index(q))) for p, q in stored["constants"]]
    require(len(numbers) == len(claim.exists), f"this is a proof of another claim than {claim.id}")
    constants = dict(zip(claim.exists, numbers, strict=True))
    fingerprint, names = _fingerprint(problem_with(claim, lemmas, constants))
    require(stored["claim"] == fingerprint, f"this is a proof of another claim than {claim.id}")
    table = Table(stored["table"], names)
    values = dict(table.item(stored["point"]))
    require(all(map(is_variable, values)) and all(map(is_constant, values.values())), "its point is no point")
    return Derivation(claim, lemmas, table.steps(stored["steps"]), as_point(values), constants)


def _fingerprint(problem: Problem) -> tuple[str, list[Any]]:
    """A digest of the claim, as typed and as read; and its symbols and sequences, in a fixed order."""
    claim = problem.claim
    writer = Writer([WEIGHT])
    writer.place((problem.goal, problem.broken, problem.premises, OUTCOMES))
    typed = [
        _printed(formula) for formula in (claim.statement, *claim.given.values(), *claim.assumed.values())
    ]
    declared = [sorted(map(str, _assumptions(name).items())) for name in writer.names]
    return _digest(
        [typed, len(claim.given), list(map(str, claim.exists)), writer.rows, declared]
    ), writer.names


def _assumptions(name: Any) -> dict[str, bool]:
    stated = name.assumptions0 if isinstance(name, sympy.Symbol) else name.default_assumptions
    return {key: truth for key, truth in stated.items() if truth is not None}


def _text(stored: Any) -> str:
    return json.dumps(stored, separators=(",", ":"), sort_keys=True)


def _digest(stored: Any) -> str:
    return hashlib.sha256(_text(stored).encode()).hexdigest()
