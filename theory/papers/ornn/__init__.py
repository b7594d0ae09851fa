"""The ORNN paper, on operator recurrent neural networks: its record, constants and claims."""

import lazy_loader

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
    numbered=(
        "theorem-2.1",
        "theorem-2.2",
        "theorem-2.3",
        "theorem-2.4",
        "lemma-3.1",
        "lemma-3.2",
        "lemma-4.1",
        "lemma-4.2",
        "lemma-4.3",
        "proposition-4.4",
        "lemma-5.1",
        "theorem-5.2",
        "lemma-5.3",
        "lemma-5.4",
        "theorem-5.5",
        "theorem-5.6",
        "lemma-6.1",
        "lemma-6.2",
        "theorem-6.3",
    ),
)
