"""`check`: the verdict on a claim."""

from dataclasses import replace

import sympy

from theory.checker.constants import with_constants
from theory.checker.contest import Contest
from theory.claim import Claim
from theory.effort import Effort
from theory.language.formulas import Unsupported, looks_computed
from theory.result import Result
from theory.verdict import Verdict

_SCALE = {Effort.QUICK: 1, Effort.FULL: 4}


def check(
    claim: Claim, *, effort: Effort | str = Effort.QUICK, seed: int = 0, certificate: bool = True
) -> Result:
    """Prove or refute `claim`. The budget is counted in steps, so the same call gives the same result.

    >>> x = sympy.Symbol("x")
    >>> check(Claim("too strong", sympy.exp(x) >= 1 + 2 * x)).witness
    {x: 1}

    Args:
        claim: what to check.
        effort: "quick", or "full" for four times the budget.
        seed: of the search for a witness.
        certificate: whether to turn a proof into one that can be read and rechecked. That takes longer.
    """
    if not isinstance(claim, Claim):
        raise TypeError(f"check takes a theory.Claim, such as Claim('name', x <= y), not {claim!r}")
    scale = _SCALE[Effort(effort)]
    try:
        with sympy.evaluate(True):
            if claim.exists:
                result = with_constants(claim, scale, seed, certificate=certificate)
            else:
                result = Contest(claim, scale, seed, certificate=certificate).result()
    except Unsupported as error:
        return Result(claim, Verdict.UNDECIDED, f"Not checked: {error}.")
    return _with_doubt_about_floats(result) if result.verdict == Verdict.UNDECIDED else result


def _with_doubt_about_floats(result: Result) -> Result:
    claim = result.claim
    formulas = sympy.Tuple(claim.statement, *claim.given.values(), *claim.assumed.values())
    computed = sorted(map(float, filter(looks_computed, formulas.atoms(sympy.Float))))
    if not computed:
        return result
    remark = f"The verdict may hang on the rounding of the float {computed[0]!r}: use sympy.Rational."
    return replace(result, reason=f"{result.reason} {remark}")
