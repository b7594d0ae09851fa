"""Section 6: polynomials that approximate the inverse of a matrix"""

import sympy
from sympy import Eq, Max

from theory.claim import Claim, Example, Fault, Finding, Induction, Values
from theory.network import Network
from theory.norms import inner, norm
from theory.papers.ornn.symbols import L, n

contraction, data, solution, error = sympy.symbols(r"t \|h\| \|y\| E", nonnegative=True)
margin, norm_X, gap, tolerance = sympy.symbols(r"\mu \|X\| \epsilon \delta", positive=True)
complex_error, scalar_error, eigenvalue = sympy.symbols(r"E_{\mathbb{C}} E_K |\lambda|", nonnegative=True)
terms = sympy.Symbol("N", integer=True, positive=True)
error_at = sympy.Function("E")

X = sympy.MatrixSymbol("X", n, n)
_y, _u = (sympy.MatrixSymbol(name, n, 1) for name in "yu")
_rest = sympy.Identity(n) - X
_neumann = Network(
    "s", lambda s: X * _y + _rest * s, (sympy.Symbol("l", integer=True), 1, L), start=sympy.ZeroMatrix(n, 1)
)

eq_269 = Claim(
    "ornn.eq-269",
    error_at(L) <= contraction**L * data / (1 - contraction),
    {"the series converges": (contraction > 0) & (contraction < 1)},
    title="The Neumann network",
    text="Each layer maps the state s to h + (I − X)s, starting from zero. If t = ‖I − X‖ is below 1, then L "
    "layers come within tᴸ‖h‖/(1 − t) of y = X⁻¹h, so the series (269) converges to the inverse.",
    source="(269)",
    quantities={
        error_at(L): "the distance from y after L layers",
        contraction: "‖I − X‖",
        data: "the norm of the right-hand side h",
        solution: "the norm of y",
    },
    where={
        error_at(L): norm(_neumann[L] - _y),
        contraction: norm(_rest),
        data: norm(X * _y),
        solution: norm(_y),
    },
    setting=_neumann.definition,
    outline=[
        error_at(L) <= contraction**L * solution,
        norm(_rest * _y) <= contraction * solution,
        solution <= data + norm(_rest * _y),
        solution <= data / (1 - contraction),
    ],
    expect="proved",
)


def _indefinite() -> Values:
    """The norm is convex in c and piecewise linear, so it is least where two of its pieces meet."""
    c = sympy.Symbol("c", real=True)
    entries = list((sympy.eye(2) - c * sympy.diag(1, -1)).diagonal())
    corners = sympy.solve(sympy.prod(entries) * (entries[0] ** 2 - entries[1] ** 2), c)
    return {contraction: min(Max(*map(abs, entries)).subs(c, corner) for corner in corners)}


eq_269_rescaling = Claim(
    "ornn.eq-269.rescaling",
    contraction < 1,
    title="Any matrix can be rescaled for the Neumann series",
    text="Every invertible X has a multiple cX with ‖I − cX‖ < 1.",
    source="after (269)",
    quantities={contraction: "‖I − cX‖ for the best c"},
    witness=Example("X = diag(1, −1), for which ‖I − cX‖ = 1 + |c|.", _indefinite),
    expect="refuted",
    finding=Finding(
        Fault.MISSING_HYPOTHESIS,
        "No multiple of an indefinite matrix is within 1 of the identity. X + Xᵀ has to be definite.",
        reading="Rescaling means multiplying by a number.",
        repair="ornn.eq-269.rescaling.repaired",
        conclusion="Survives: the rest of section 6 does not use the Neumann series.",
    ),
)

scale = margin / norm_X**2

eq_269_rescaling_repaired = Claim(
    "ornn.eq-269.rescaling.repaired",
    contraction**2 <= 1 - margin**2 / norm_X**2,
    title="A matrix with definite symmetric part can be rescaled",
    text="If the eigenvalues of (X + Xᵀ)/2 are at least μ > 0, then c = μ/‖X‖² gives ‖I − cX‖² ≤ 1 − "
    "μ²/‖X‖². For a negative definite symmetric part, take −c.",
    source="after (269)",
    quantities={
        contraction: "‖I − cX‖, attained at the unit vector u",
        margin: "the least eigenvalue of (X + Xᵀ)/2",
        norm_X: "the operator norm of X",
    },
    setting={
        "u is a unit vector": Eq(norm(_u), 1),
        "it attains the norm": Eq(contraction, norm(_u - scale * X * _u)),
        "μ is the least value of the quadratic form": margin <= inner(_u, X * _u),
        "the norm of X": Eq(norm_X, norm(X)),
    },
    outline=[
        norm(X * _u) <= norm(X) * norm(_u),
        norm(X * _u) <= norm_X,
        Eq(contraction**2, norm(_u) ** 2 - 2 * scale * inner(_u, X * _u) + scale**2 * norm(X * _u) ** 2),
    ],
    expect="proved",
)

lemma_6_1 = Claim(
    "ornn.lemma-6.1",
    error <= tolerance,
    title="Polynomials approximate the inverse",
    text="‖p(X) − X⁻¹‖ ≤ δ on all of U, for any δ and a polynomial p that depends on δ. Here U holds all "
    "real normal matrices with eigenvalues in K. That covers the orthogonally diagonalisable ones, which "
    "over the reals are just the symmetric ones. Mergelyan's polynomial p may be complex, so the network "
    "takes the real parts of its coefficients, a step that the printed proof omits.",
    source="Lemma 6.1",
    quantities={
        error: "the distance from X⁻¹ of the polynomial with real coefficients",
        complex_error: "‖p(X) − X⁻¹‖",
        scalar_error: "the largest value of |p(z) − 1/z| on K",
    },
    facts={
        "Mergelyan's theorem supplies p": scalar_error <= tolerance,
        "the spectral theorem for normal matrices": complex_error <= scalar_error,
        "the real part of a matrix has no larger norm": error <= complex_error,
    },
    expect="proved",
)

lemma_6_1_explicit = Claim(
    "ornn.lemma-6.1.explicit",
    error_at(terms) <= (1 - gap**2) ** terms / gap,
    {"the spectrum avoids zero": gap <= eigenvalue, "some modulus is below 1": eigenvalue < 1},
    title="An explicit polynomial for symmetric matrices",
    text="If X is symmetric and its eigenvalues have modulus between ϵ and 1, of either sign, then X times "
    "the first N powers of I − X² sums to within (1 − ϵ²)ᴺ/ϵ of X⁻¹.",
    source="a rate for Lemma 6.1",
    quantities={
        error_at(terms): "the distance from X⁻¹ of the polynomial with N terms",
        eigenvalue: "the least modulus of an eigenvalue",
        contraction: "‖I − X²‖",
    },
    facts={
        "the spectral theorem for I − X², with ‖X‖ ≤ 1": contraction <= 1 - eigenvalue**2,
        "X⁻¹ − X = (I − X²)X⁻¹, and ‖X⁻¹‖ = 1/|λ|": error_at(1) <= contraction / eigenvalue,
    },
    induction=Induction(
        terms,
        start=1,
        step={"a term multiplies the error by I − X²": error_at(terms + 1) <= contraction * error_at(terms)},
    ),
    expect="proved",
)
