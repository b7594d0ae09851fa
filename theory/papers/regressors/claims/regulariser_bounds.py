"""Section 5: what the regularisers bound."""

from itertools import product

import sympy

from theory.claim import Claim, Example, Fault, Finding, Values
from theory.papers.regressors.witnesses.exact_regressor import spectral_norm
from theory.papers.released import as_repair

h, w, stride = sympy.symbols("h w s", integer=True, positive=True)
alpha = sympy.Symbol(r"\alpha", positive=True)
operator, kernel, patches = sympy.symbols(r"\Lambda W U", nonnegative=True)
overlap = sympy.Symbol("c", integer=True, nonnegative=True)
deviation, penalty = sympy.symbols("E E_1", nonnegative=True)

least_alpha = sympy.ceiling(h / stride) * sympy.ceiling(w / stride)
"""The most h x w windows that can hold one pixel."""

_NORMS = {
    operator: "the convolution's Lipschitz constant",
    kernel: "the spectral norm of its kernel, reshaped to (inputs · h · w) × outputs",
}

eq_8 = Claim(
    "regressors.eq-8",
    kernel**2 <= 1 + penalty,
    title="Weight orthogonalisation bounds the spectral norm",
    text="‖W‖² ≤ 1 + |WᵀW − I|, where |·| sums the absolute entries. So the penalty (8) does control the "
    "factors of Theorem 2, and so does the smaller penalty (7).",
    source="(7)-(8)",
    quantities={
        kernel: "‖W‖",
        deviation: "‖WᵀW − I‖, the penalty (7)",
        penalty: "|WᵀW − I|, the penalty (8)",
    },
    facts={
        "‖W‖² = ‖WᵀW‖, and the triangle inequality": kernel**2 <= 1 + deviation,
        "the spectral norm is at most the sum of the absolute entries": deviation <= penalty,
    },
    expect="proved",
)


def _box_filter() -> Values:
    weights = sympy.ones(2, 2)
    matrix = sympy.zeros(4, 9)
    for row, column, down, right in product(range(2), repeat=4):
        matrix[2 * row + column, 3 * (row + down) + column + right] = weights[down, right]
    return {operator: spectral_norm(matrix), kernel: spectral_norm(weights.reshape(4, 1)), alpha: 1}


convolution_literal = Claim(
    "regressors.convolution.literal",
    operator <= sympy.sqrt(alpha) * kernel,
    title="A convolution is √α‖W̃‖-Lipschitz for every α",
    text="The Lipschitz constant of a convolutional layer is at most √α times the norm of its reshaped "
    "kernel, where the paper calls α an arbitrary constant.",
    source="Section 5.3",
    quantities=_NORMS,
    witness=Example("A 2 × 2 kernel of ones on a 3 × 3 image, without padding, and α = 1.", _box_filter),
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "α must count the windows that share a pixel: h·w at stride 1. The reshape after (9) also has h × h "
        "where h × w is meant.",
        reading="“Arbitrary” means any positive α. If it means some suitable α, the statement is true.",
        repair="regressors.convolution",
        conclusion="The penalty (9) survives, with α ≥ ⌈h/s⌉⌈w/s⌉. The paper does not report its own α.",
    ),
)

convolution = Claim(
    "regressors.convolution",
    convolution_literal.statement,
    given={"α counts the windows over a pixel": alpha >= least_alpha},
    title="The convolution bound with α = ⌈h/s⌉⌈w/s⌉",
    text="For an h × w kernel at stride s, with zero padding or none, the bound holds for α ≥ ⌈h/s⌉⌈w/s⌉. At "
    "stride 1 a kernel of ones approaches it as the image grows.",
    source="Section 5.3",
    quantities={
        **_NORMS,
        patches: "the norm of the map U from an image to all its windows",
        overlap: "the most windows that hold one pixel",
    },
    facts={
        "a convolution is U followed by the reshaped kernel on each window": operator <= kernel * patches,
        "UᵀU is diagonal, and counts the windows over each pixel": sympy.Eq(patches**2, overlap),
        "windows start s apart": overlap <= least_alpha,
    },
    expect="proved",
)

convolution_repaired = as_repair(convolution)
