"""Two families of networks of width n that are dense among continuous functions of X (Theorem 2.3)."""

from collections.abc import Mapping, Sequence

from torch import Tensor

from nets.constructions.arguments import Numbers, array, identity
from nets.constructions.circuit import Circuit
from nets.constructions.signals import constant, relu
from nets.ornn import ORNN

Monomial = Sequence[tuple[int, int]]


def one_hidden_layer(a: Tensor, b: Tensor, c: Tensor) -> ORNN:
    """(62): output p is Σ_m b[m, p]·relu(Σ_jk a[m, p, j, k]·X[j, k] + c[m, p]).

    The network has depth M(n + 2) and level at most n + 2.

    Args:
        a: the inner weights, (M, n, n, n).
        b, c: the outer weights and the biases, each (M, n).

    >>> one = identity(1)
    >>> one_hidden_layer(one[None, None], 2 * one, -one)(4 * one).item()
    6.0
    """
    a = array("a", a, 4)
    b = array("b", b, 2)
    c = array("c", c, 2)
    neurons, n = b.shape
    if a.shape != (neurons, n, n, n) or c.shape != b.shape:
        shapes = ", ".join(str(tuple(part.shape)) for part in (a, b, c))
        raise ValueError(f"a, b and c must have shapes (M, n, n, n), (M, n) and (M, n); got {shapes}")
    circuit = Circuit(n)
    total = constant(0 * c[0])
    for weights, scales, bias in zip(a, b, c, strict=True):
        argument = constant(bias)
        for k, unit in enumerate(identity(n)):
            argument = argument + weights[:, :, k] @ circuit.layer(constant(unit)).times_x
        total = circuit.layer(total + scales.diag() @ circuit.layer(relu(argument)))
    return circuit.ornn()


def entrywise_polynomial(terms: Mapping[Monomial, Numbers]) -> ORNN:
    """Σ coefficient·Π X[j, k], at level 2 and without activation.

    Args:
        terms: each key lists the entries (j, k) of one monomial, and its value is a vector (n,).

    >>> determinant = entrywise_polynomial({((0, 0), (1, 1)): [1, 1], ((0, 1), (1, 0)): [-1, -1]})
    >>> determinant(array("X", [[1, 2], [3, 4]], 2)).tolist()
    [-2.0, -2.0]
    """
    vectors = {monomial: array("a coefficient", vector) for monomial, vector in terms.items()}
    lengths = {len(vector) for vector in vectors.values()}
    if len(lengths) != 1:
        raise ValueError(
            f"give at least one term, and coefficients of one length; got lengths {sorted(lengths)}"
        )
    n = lengths.pop()
    entries = [entry for monomial in vectors for entry in monomial]
    outside = [entry for entry in entries if min(entry) < 0 or max(entry) >= n]
    if outside:
        raise ValueError(f"entry {outside[0]} lies outside a {n} x {n} matrix; indices start at 0")
    circuit = Circuit(n)
    units = identity(n)
    total = circuit.layer(constant(vectors.get((), 0 * units[0])))
    for monomial, vector in vectors.items():
        # A number s stored as s·e_k is multiplied by X[j, k] in coordinate j of the product with X.
        number = constant(units[0, :1])
        for step, (j, k) in enumerate(monomial, start=1):
            number = circuit.layer(units[:, k : k + 1] @ number).times_x[j : j + 1]
            summand = total + vector[:, None] @ number if step == len(monomial) else total
            total = circuit.layer(summand)
    return circuit.ornn()
