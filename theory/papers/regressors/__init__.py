"""The regressors paper, on the generalisation of deep regressors: its record, constants and claims."""

import lazy_loader

from theory.papers.paper import Paper, submodules
from theory.papers.regressors.margins import MISPRINTS, UNCHECKED
from theory.papers.regressors.numbered import NUMBERED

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
    numbered=NUMBERED,
    caveat="The text that was checked is a preprint.",
    lead=("lemma-2", "table-2"),
    same_defect=(
        ("lemma-2.maximum", "lemma-2.graph"),
        ("lemma-1.literal", "theorem-1.literal", "theorem-2.literal", "theorem-3.literal"),
    ),
    unchecked=UNCHECKED,
    misprints=MISPRINTS,
    notation=lambda: __getattr__("notation").NAMED,
)
