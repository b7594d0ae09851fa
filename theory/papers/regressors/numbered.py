"""The lemmas and theorems of the regressors paper: what is printed, and what would have to change."""

from theory.papers.paper import Numbered

_NETWORK = r"\mathbf{\Xi}_\mathcal{S}"
_JACOBIANS = r"\prod_{i=1}^d\Vert\mathbf{J}_i\Vert_{2,2}"
_PRODUCTS = (
    _JACOBIANS,
    r"\prod_{i=1}^d\Vert\mathbf{W}_i\Vert_{2,2}",
    r"\prod_{i=1}^d\Vert\mathbf{W}_i\Vert_F",
)
_PAIR_COVER = r"\mathcal{N}(\psi/2;\mathcal{D},\rho)"
_SIGNAL_COVER = r"\mathcal{N}(\delta/2;\mathcal{X},\ell_2)"
_SUPREMUM = "None, with the supremum of the Jacobians over the convex hull of Y."


def _gap_bounds(diameter: str, space: str, cover: str) -> tuple[str, ...]:
    term = rf"C(\mathcal{{{space}}}, m)"
    bounds = [rf"GE({_NETWORK}) \leq \left(1 + {product}\right){diameter} + {term}" for product in _PRODUCTS]
    return *bounds, rf"{term} = M\sqrt{{\frac{{2{cover}\log 2 + 2\log(1/\zeta)}}{{m}}}}"


NUMBERED = (
    Numbered(
        "lemma-1",
        place="section 4",
        setting="Ξ_S: 𝒴 → 𝒳 is the network (4) with d layers, and Jᵢ is the Jacobian of layer i. The bound "
        "is for all y₁ and y₂ in 𝒴. The lemma names no input at which the Jacobians are taken.",
        printed=(
            rf"\Vert{_NETWORK}(\mathbf{{y}}_1) - {_NETWORK}(\mathbf{{y}}_2)\Vert_2 \leq "
            rf"{_JACOBIANS}\Vert\mathbf{{y}}_1 - \mathbf{{y}}_2\Vert_2",
        ),
        change=_SUPREMUM,
    ),
    Numbered(
        "theorem-1",
        place="section 4",
        setting="𝒳 and 𝒴 are compact, and 𝒟 = 𝒳 × 𝒴 has the metric ρ, the larger of the two ℓ₂ distances. 𝒩 "
        "is a covering number, and ψ > 0 is arbitrary. By Definition 1, (K, ε)-robust means that 𝒟 splits "
        "into K cells, in each of which the loss of any pair is within ε of that of a training pair.",
        printed=(
            rf"{_NETWORK} \text{{ is }} \left({_PAIR_COVER}, (1 + {_JACOBIANS})\psi\right)\text{{-robust}}",
        ),
        change=_SUPREMUM,
    ),
    Numbered(
        "theorem-2",
        place="section 4",
        setting="The spaces are as in Theorem 1, and the network is trained on m independent pairs. GE is "
        "the distance (3) between its expected and its training loss, the Wᵢ are its weights, and M bounds "
        "the loss. For any ψ > 0 and ζ > 0, these bounds hold with probability 1 − ζ.",
        printed=_gap_bounds(r"\psi", "D", _PAIR_COVER),
        change=_SUPREMUM,
        parts=("spectral", "frobenius"),
    ),
    Numbered(
        "lemma-2",
        place="the appendix",
        setting="The measurements are y = ℱ(x) + n, where ℱ is L-Lipschitz and ‖n‖ ≤ η, (1)-(2). 𝒟 = 𝒳 × 𝒴 "
        "has the metric ρ, the larger of the two ℓ₂ distances, and 𝒩 is a covering number.",
        printed=(rf"\mathcal{{N}}((L\delta + 2\eta)/2;\mathcal{{D}},\rho) \leq {_SIGNAL_COVER}",),
        change="Cover the pairs (x, F(x) + n) in place of X × Y, at the radius max(δ, Lδ + 2η)/2.",
    ),
    Numbered(
        "theorem-3",
        place="section 4",
        setting="As in Theorem 2, for the measurements y = ℱ(x) + n, where ℱ is L-Lipschitz and ‖n‖ ≤ η, "
        "(1)-(2). For any δ > 0 and ζ > 0, these bounds hold with probability 1 − ζ.",
        printed=_gap_bounds(r"(L\delta + 2\eta)", "X", _SIGNAL_COVER),
        change="Ask for Lδ + 2η ≥ δ, or write δ + ∏‖Jᵢ‖(Lδ + 2η) for the first term.",
        needs_proof=("small-spread",),
        variants=("large-spread", "spectral", "frobenius", "repaired"),
    ),
)
