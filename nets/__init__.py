"""The networks that lemmacheck runs. Torch only, on any device."""

from nets import constructions, kernels, regularisers
from nets.mlp import MLP
from nets.operators import LowRank, MatrixFree, Operator, Toeplitz
from nets.ornn import ORNN
from nets.srcnn import SRCNN
from nets.standard import StandardNetwork
from nets.training import train
from nets.wave_ornn import WaveORNN

__all__ = [
    "MLP",
    "ORNN",
    "SRCNN",
    "LowRank",
    "MatrixFree",
    "Operator",
    "StandardNetwork",
    "Toeplitz",
    "WaveORNN",
    "constructions",
    "kernels",
    "regularisers",
    "train",
]
