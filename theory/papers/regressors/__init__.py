"""The regressors paper, on the generalisation of deep regressors: its record, constants and claims."""

import lazy_loader

from theory.papers.paper import Paper, submodules

__getattr__, __dir__, __all__ = lazy_loader.attach(__name__, submodules(__path__))

PAPER = Paper(
    name="Regressors paper",
    authors="Jaweria Amjad, Zhaoyan Lyu and Miguel Rodrigues",
    title="Deep Learning for Inverse Problems: Bounds and Regularizers",
    published="arXiv:1901.11352, 2019",
    url="https://arxiv.org/abs/1901.11352",
    sections=(
        "norm_chain",
        "robustness",
        "generalisation_bound",
        "inverse_problems",
        "regulariser_bounds",
        "rankings",
    ),
    numbered=(
        "lemma-1",
        "theorem-1",
        "theorem-2",
        "lemma-2",
        "theorem-3",
    ),
)
