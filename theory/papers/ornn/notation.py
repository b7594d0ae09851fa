"""The constants that the ORNN paper names, for a page to show them by their names."""

from sympy import Symbol, log

from theory.papers.ornn import constants, network_size
from theory.papers.ornn.constants import in_full

_IN_THE_CAP = (
    (Symbol("M_0"), constants.M0),
    (Symbol("N_0"), constants.N0),
    (Symbol("N_1"), constants.N1),
    (log(Symbol("C_1")), constants.log_C1),
    (log(Symbol("C_1")), constants.log_C1_known),
    (Symbol("C_2"), constants.C2),
    (Symbol("C_2"), constants.C2_known),
)

NAMED = (
    *((name, in_full(constant)) for name, constant in _IN_THE_CAP[:3]),
    *((name, in_full(constant, known=False)) for name, constant in _IN_THE_CAP[:3]),
    *_IN_THE_CAP,
    (Symbol(r"\mathcal{L}_{r,0}"), constants.L_r0),
    (Symbol(r"\mathcal{K}_0"), constants.K0),
    (Symbol("L_0"), network_size.L0),
    (Symbol("W_0"), network_size.W0),
)
