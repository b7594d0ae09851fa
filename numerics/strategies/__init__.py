"""Hypothesis strategies that construct networks, inputs and data which meet the papers' hypotheses.

Nothing is filtered: vectors and matrices are scaled to their norms, often to the largest allowed,
because that is where bounds are tight. Everything is float64.

Hypothesis mixes the literals of loaded modules into floats and into integers from 100 up. Only smaller
integers are drawn here, so that the seed alone decides the draws.
"""

from numerics.strategies.feedforward import convnets, mlps
from numerics.strategies.finite_covers import Cover, covers
from numerics.strategies.finite_problems import InverseProblem, TrainingSet, inverse_problems, training_sets
from numerics.strategies.recurrent import Trial, ornns, trials
from numerics.strategies.tensors import matrices, vectors

__all__ = [
    "Cover",
    "InverseProblem",
    "TrainingSet",
    "Trial",
    "convnets",
    "covers",
    "inverse_problems",
    "matrices",
    "mlps",
    "ornns",
    "training_sets",
    "trials",
    "vectors",
]
