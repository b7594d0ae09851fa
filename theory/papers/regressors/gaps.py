"""What the proofs of Theorems 2 and 3 share: from a Lipschitz constant and the cells, to Xu and Mannor."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sympy
from sympy.stats import Probability
from sympy.stats.rv import RandomSymbol

from theory import library
from theory.claim import Instance
from theory.language.formulas import Formula
from theory.papers.regressors.constants import C, K, M, P, m, zeta
from theory.papers.regressors.network import TRAINED
from theory.papers.regressors.quantities import dout, dy, frobenius, gap, spectral

_gap = RandomSymbol(sympy.Symbol(r"\mathrm{GE}_S"))
_epsilon = RandomSymbol(sympy.Symbol(r"\epsilon_S"))
_constant = RandomSymbol(sympy.Symbol("P_S"))


class Constant(NamedTuple):
    """A Lipschitz constant of the trained network, with what shows it to be one."""

    name: sympy.Symbol
    setting: dict[str, Formula]
    outline: Sequence[Formula]
    uses: Sequence[Instance] = ()


def _of_weights(name: sympy.Symbol, product: sympy.Expr, *steps: Formula) -> Constant:
    setting = {**TRAINED.definition, "the product of the weights' norms": sympy.Eq(_constant, product)}
    return Constant(name, setting, [*steps, dout <= product * dy, dout <= _constant * dy])


JACOBIANS = Constant(
    P,
    TRAINED.jacobians_within(_constant),
    TRAINED.steps_by_jacobians(_constant),
    [library.mean_value(Y=TRAINED.distances[dout], Z=TRAINED.rate)],
)
SPECTRAL = _of_weights(spectral, TRAINED.spectral_product)
FROBENIUS = _of_weights(frobenius, TRAINED.frobenius_product, TRAINED.weights_in_order)


def bounded_gap(
    first_term: sympy.Expr, constant: Constant, cells: dict[str, Formula], steps: Sequence[Formula] = ()
) -> dict[str, Any]:
    """The arguments of the claim that the gap is at most `first_term` + C, with `constant` for its P.

    `cells` says how far apart two pairs of one cell can be, and `steps` go on from there.
    """
    own = first_term.subs(P, constant.name)
    random = first_term.subs(P, _constant)
    as_large = Probability(_gap - random >= gap - own)
    robustness = {
        "the constant is not negative": _constant >= 0,
        "the two pairs are those that attain ε": sympy.Eq(_epsilon, TRAINED.loss_change),
        "Definition 1": library.robust(_gap, K, _epsilon, M, m),
        "the bound on the loss is positive": M > 0,
        "the training set is not among the worst ones of probability ζ": as_large > zeta,
    }
    return {
        "statement": gap <= own + C,
        "where": TRAINED.distances,
        "setting": {**constant.setting, **cells, **robustness},
        "outline": [
            *constant.outline,
            *steps,
            *TRAINED.steps_to_loss_change,
            _epsilon <= random,
            sympy.Implies(gap > own + C, as_large <= Probability(_gap > _epsilon + C)),
        ],
        "uses": [*constant.uses, library.xu_mannor(Z=_gap, K=K, epsilon=_epsilon, M=M, n=m, delta=zeta)],
    }
