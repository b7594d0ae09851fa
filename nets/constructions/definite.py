"""Networks that treat positive and negative definite matrices differently (Lemma 6.2, Theorem 6.3).

All are exact for symmetric, definite X with ‖X‖ ≤ 1 and ‖X⁻¹‖ ≤ 1/gap. None needs diagonal dominance.
"""

from collections.abc import Sequence
from itertools import zip_longest

from torch import Tensor

from nets.constructions.arguments import Numbers, array, identity
from nets.constructions.circuit import Circuit
from nets.constructions.signals import Signal, constant, relu
from nets.ornn import ORNN


def gate(h: Numbers, *, gap: float) -> ORNN:
    """(276): Xh if X is positive definite and 0 if it is negative definite. Level n + 2 and depth n + 3.

    Args:
        h: the vector, (n,). The network maps (*batch, n, n) to (*batch, n).
        gap: a lower bound on the moduli of the eigenvalues, in (0, 1].

    >>> net = gate([1, 0], gap=0.5)
    >>> net(identity(2) / 2).tolist(), net(-identity(2) / 2).tolist()
    ([0.5, 0.0], [0.0, 0.0])
    """
    h = array("h", h)
    circuit = _circuit(h, gap)
    _add_gate(circuit, h, gap, sign=1)
    return circuit.ornn()


def gated_polynomials(
    positive: Sequence[Tensor], negative: Sequence[Tensor], h: Numbers, *, gap: float
) -> ORNN:
    """(278)-(279) for any degree: h plus the terms listed for the sign of X.

    A term of degree j is a tensor (j, n, n), and stands for M_1 X M_2 X ... M_j X h.

    Args:
        positive, negative: the terms for X of each sign.
        h: the vector, (n,). The network maps (*batch, n, n) to (*batch, n).
        gap: a lower bound on the moduli of the eigenvalues, in (0, 1].

    >>> net = gated_polynomials([4 * identity(2)[None]], [], [1, 0], gap=0.5)
    >>> net(identity(2) / 2).tolist(), net(-identity(2) / 2).tolist()
    ([3.0, 0.0], [1.0, 0.0])
    """
    h = array("h", h)
    circuit = _circuit(h, gap)
    total = constant(h)
    for sign, terms in ((1, positive), (-1, negative)):
        gated = sign * _add_gate(circuit, h, gap, sign)
        for term in terms:
            matrices = array("a term", term, 3)
            product = gated
            if matrices.shape[1:] != (len(h), len(h)):
                raise ValueError(
                    f"a term has shape (degree, {len(h)}, {len(h)}), got {tuple(matrices.shape)}"
                )
            for matrix in matrices[1:].flip(0):
                product = circuit.layer(matrix @ product).times_x
            total = circuit.layer(total + matrices[0] @ product)
    circuit.layer(total)
    return circuit.ornn()


def switch(positive: Numbers, negative: Numbers, h: Numbers, *, gap: float) -> ORNN:
    """p(X)h, where p has the coefficients listed for the sign of X, from degree 0 up. Level 2.

    Unlike `gated_polynomials`, it lets the constant terms differ.

    Args:
        positive, negative: the coefficients for X of each sign.
        h: the vector, (n,). The network maps (*batch, n, n) to (*batch, n).
        gap: a lower bound on the moduli of the eigenvalues, in (0, 1].

    >>> net = switch([1], [0, 4], [1, 0], gap=0.5)
    >>> net(identity(2) / 2).tolist(), net(-identity(2) / 2).tolist()
    ([1.0, 0.0], [-2.0, 0.0])
    """
    h = array("h", h)
    pairs = zip_longest(
        array("positive", positive).tolist(), array("negative", negative).tolist(), fillvalue=0.0
    )
    circuit = _circuit(h, gap)
    first = identity(len(h))[0]
    ramp = circuit.layer(relu(first.diag() / gap @ circuit.layer(constant(first)).times_x))
    # The first entry of this state is -1 for positive and 0 for negative definite X.
    state = relu(ramp - first) - ramp
    product = constant(0 * h)
    sign = circuit.layer(state)
    for step, (above, below) in enumerate(reversed(list(pairs))):
        if step:
            sign = circuit.layer(sign)
        product = circuit.layer(product + (below - above) * h.outer(first) @ sign + below * h).times_x
    return circuit.ornn()


def _circuit(h: Tensor, gap: float) -> Circuit:
    if not 0 < gap <= 1:
        raise ValueError(f"gap bounds the eigenvalues' moduli from below, so it lies in (0, 1]; got {gap}")
    return Circuit(len(h))


def _add_gate(circuit: Circuit, h: Tensor, gap: float, sign: int) -> Signal:
    """(276) at the matrix sign·X."""
    shift = constant(0 * h)
    for unit in identity(len(h)):
        shift = shift + sign * h.norm() / gap * unit.diag() @ circuit.layer(constant(unit)).times_x
    product = sign * circuit.layer(constant(h)).times_x
    return circuit.layer(relu(product + shift) - circuit.layer(relu(shift)))
