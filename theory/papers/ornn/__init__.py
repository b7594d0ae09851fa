"""The ORNN paper, on operator recurrent neural networks: its record, constants and claims."""

import lazy_loader

from theory.papers.ornn.margins import MISPRINTS, UNCHECKED
from theory.papers.ornn.numbered import NUMBERED
from theory.papers.paper import Paper, submodules

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules(__path__))

PAPER = Paper(
    name="ORNN paper",
    authors="Maarten V. de Hoop, Matti Lassas and Christopher A. Wong",
    title="Deep learning architectures for nonlinear operator functions and nonlinear inverse problems",
    published="arXiv:1912.11090, 2019",
    url="https://arxiv.org/abs/1912.11090",
    sections=(
        "architecture",
        "taylor_series",
        "approximation_rates",
        "universality",
        "expressivity",
        "regulariser",
        "hidden_states",
        "weight_lipschitz",
        "input_lipschitz",
        "optimal_loss",
        "bayes_estimator",
        "regulariser_cap",
        "sparsity_bound",
        "parameter_cover",
        "concentration",
        "prefactors",
        "generalisation_gap",
        "finite_classes",
        "combined_networks",
        "matrix_inverse",
        "definite_matrices",
        "wave_equation",
    ),
    numbered=NUMBERED,
    caveat="The text that was checked is a preprint, and ends in mid-sentence after (297), in section 7.2. "
    "The rest of section 7, the appendices and the journal version (doi:10.4171/MSL/28) were not seen, and "
    "may settle some of these points.",
    lead=("eq-134.reference",),
    same_defect=(
        ("eq-35", "eq-198"),
        ("eq-45", "eq-47"),
        ("eq-65", "remark-7.subspace"),
        ("theorem-2.4", "definition-2.3.sums"),
        ("lemma-4.1", "lemma-4.3", "eq-229"),
        ("eq-190", "eq-192"),
        ("eq-289", "eq-290"),
        ("theorem-2.1.literal", "theorem-2.2.literal"),
        ("eq-207.literal", "eq-208.literal", "eq-225.exponent.literal"),
    ),
    unchecked=UNCHECKED,
    misprints=MISPRINTS,
    notation=lambda: __getattr__("notation").NAMED,
)
