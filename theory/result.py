"""What a check found."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import sympy

from theory import latex
from theory.claim import Claim
from theory.language.formulas import Variable
from theory.verdict import Basis, Verdict

if TYPE_CHECKING:  # a proof needs Arb, and a result does not
    from theory.proof import Proof


@dataclass(frozen=True, repr=False)
class Result:
    """The verdict on a claim. `check` and `recheck` return one.

    >>> import theory
    >>> x = sympy.Symbol("x")
    >>> result = theory.check(theory.Claim("square", x**2 >= x))
    >>> result.verdict, result.witness, result.sides
    (<Verdict.REFUTED: 'refuted'>, {x: 1/2}, ('1/4', '1/2'))

    Attributes:
        claim: what was checked.
        verdict: a `Verdict`.
        reason: how it came about, in words.
        witness: exact values at which the claim is false (if refuted) or undefined (if ill-posed).
        assumes: the names of the facts that a proof takes on trust.
        replayed: whether the witness is the one that the claim records.
        proof: the certificate that the kernel accepted. It is None if a step rests on z3's word alone.
        sides: the values of the statement's left and right side at the witness, as text.
        constants: the values for the claim's `exists` with which it was proved.
        basis: what a proof rests on: "definitions", "cited" or "assumed".
    """

    claim: Claim
    verdict: Verdict
    reason: str
    witness: Mapping[Variable, sympy.Expr] | None = None
    assumes: tuple[str, ...] = ()
    replayed: bool = False
    proof: "Proof | None" = None
    sides: tuple[str, str] | None = None
    constants: Mapping[sympy.Symbol, sympy.Rational] | None = None
    basis: Basis | None = None

    def __repr__(self) -> str:
        at = f" at {dict(self.witness)}" if self.witness else ""
        return f"<{self.claim.id}: {self.verdict}{at}. {self.reason}>"

    def latex_rows(self) -> list[tuple[str, str]]:
        """The claim, the verdict and what it rests on, each with a label."""
        rows = [*self.claim.latex_rows(), (latex.words("verdict"), rf"\textbf{{{self.verdict}}}")]
        if self.witness:
            values = (
                f"{latex.formula(name)} = {latex.formula(value)}" for name, value in self.witness.items()
            )
            rows.append((latex.words("witness"), r",\quad ".join(values)))
        for constant, value in (self.constants or {}).items():
            rows.append((latex.words("constant"), f"{latex.formula(constant)} = {latex.formula(value)}"))
        if self.sides:
            rows.append((latex.words("sides"), latex.words(" and ".join(self.sides))))
        rows += [(latex.words("assumes"), latex.words(name)) for name in self.assumes]
        return rows + (self.proof.latex_rows() if self.proof else [])

    def _repr_latex_(self) -> str:
        return latex.inline(self.latex_rows())


def to_latex(result: Result) -> str:
    r"""A claim with its verdict, and its proof or witness, as a displayed formula for a paper.

    It needs the packages amsmath and amssymb.

    >>> import theory
    >>> x = sympy.Symbol("x")
    >>> r"\textbf{refuted}" in to_latex(theory.check(theory.Claim("square", x**2 >= x)))
    True

    Args:
        result: what `check` returned.
    """
    if isinstance(result, Claim):
        raise TypeError("to_latex takes a result, since it shows the verdict: call to_latex(check(claim))")
    return f"\\[\n{latex.array(result.latex_rows())}\n\\]\n"
