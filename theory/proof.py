"""A proof that can be read, stored and checked again without any search."""

from collections.abc import Sequence
from functools import cached_property

import sympy

from theory import latex
from theory.claim import Claim
from theory.kernel import derivation as derivations
from theory.kernel.derivation import Derivation
from theory.prose.narration import Narrator
from theory.prose.sentences import Line, headed
from theory.result import Result
from theory.verdict import Basis, Verdict


class Proof:
    """A certificate that the kernel has accepted. `str` and a notebook show it as a person would write it.

    >>> import theory
    >>> x = sympy.Symbol("x")
    >>> print(theory.check(Claim("square", x**2 + 1 >= 2 * x)).proof)
    The difference is (x − 1)² ≥ 0.
    """

    LONGEST = derivations.LONGEST_TEXT
    """The most characters in a stored proof."""

    def __init__(self, derivation: Derivation) -> None:
        self.derivation = derivation

    @cached_property
    def lines(self) -> list[Line]:
        """The sentences of the proof, and then those of its lemmas."""
        return _told(self.derivation, set())

    def to_json(self) -> str:
        """The stored form, which `theory.recheck` reads."""
        return derivations.to_json(self.derivation)

    def latex_rows(self) -> list[tuple[str, str]]:
        labels = [latex.words("proof"), *[""] * (len(self.lines) - 1)]
        return [(label, line.shown().as_latex()) for label, line in zip(labels, self.lines, strict=True)]

    def __str__(self) -> str:
        return "\n".join(line.as_text() for line in self.lines)

    def __repr__(self) -> str:
        return f"<proof of {self.derivation.claim.id}>"

    def _repr_latex_(self) -> str:
        return latex.inline(self.latex_rows())


def _told(derivation: Derivation, done: set[Claim]) -> list[Line]:
    lines = Narrator(derivation.problem).whole(derivation.steps, derivation.problem.goal)
    for lemma in derivation.lemmas:
        if lemma.claim not in done:
            done.add(lemma.claim)
            lines += headed(["The lemma ", lemma.claim.statement], _told(lemma, done))
    return lines


def recheck(claim: Claim, text: str | bytes) -> Result:
    """Check a stored proof of `claim`, in exact and interval arithmetic. Neither z3 nor any search is loaded.

    >>> import theory
    >>> x = sympy.Symbol("x")
    >>> claim = Claim("line", 1 + x <= sympy.exp(x))
    >>> recheck(claim, theory.check(claim).proof.to_json()).verdict
    <Verdict.PROVED: 'proved'>

    Args:
        claim: the claim itself. Nothing about it is taken from `text`.
        text: what `Proof.to_json` returned, of at most 4,000,000 characters.

    Raises:
        InvalidProof: if `text` is damaged, too large, or no proof of this very claim.
    """
    if not isinstance(claim, Claim) or not isinstance(text, str | bytes):
        raise TypeError("recheck takes a theory.Claim and the text of its proof")
    with sympy.evaluate(True):
        derivation = derivations.from_json(claim, text)
    return proved(derivation, derivation.problem.cautions)


def proved(derivation: Derivation, remarks: Sequence[str]) -> Result:
    """The result for a derivation that the kernel has accepted."""
    if derivation.is_certificate:
        reason = "Proved, with a certificate that the kernel checked."
    else:
        reason = "Proved by z3. The kernel checked each tactic, and took z3's word for the polynomial steps."
    plan = derivation.claim.induction
    if plan is not None and any(step.name == "induction" for step in derivation.steps):
        reason += f" It holds for every {plan.index} >= {plan.start}, by induction."
    if derivation.constants:
        values = (f"{name} = {value}" for name, value in derivation.constants.items())
        reason += f" It holds with {' and '.join(values)}."
    proof = Proof(derivation) if derivation.is_certificate else None
    return Result(
        derivation.claim,
        Verdict.PROVED,
        " ".join([reason, *remarks]),
        assumes=derivation.assumes,
        basis=_basis(derivation),
        proof=proof,
        constants=derivation.constants or None,
    )


def _basis(derivation: Derivation) -> Basis:
    if derivation.problem.assumed:
        return Basis.ASSUMED
    return Basis.CITED if derivation.theorems else Basis.DEFINITIONS
