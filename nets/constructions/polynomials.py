"""Networks of width n for polynomials in X with scalar coefficients, which are listed from degree 0 up."""

from nets.constructions.arguments import Numbers, array, identity, require_count
from nets.constructions.circuit import Circuit
from nets.constructions.signals import Signal, State, constant
from nets.ornn import ORNN


def taylor(coefficients: Numbers, v: Numbers) -> ORNN:
    """P(X)v by the recursion after (50): odd states are the powers Xʲv, and even states the partial sums.

    Level 2, and depth 2ℓ + 2 for degree ℓ.

    Args:
        coefficients: those of P, from degree 0 up.
        v: the vector, (n,). The network maps (*batch, n, n) to (*batch, n).

    >>> taylor([1, 0, 1], [1, 2])(3 * identity(2)).tolist()
    [10.0, 20.0]
    """
    v = array("v", v)
    circuit = Circuit(len(v))
    power = constant(v)
    total = constant(0 * v)
    for coefficient in array("coefficients", coefficients).tolist():
        stored = circuit.layer(power)
        total = circuit.layer(total + coefficient * stored)
        power = stored.times_x
    return circuit.ornn()


def add_horner(circuit: Circuit, coefficients: list[float], v: Signal) -> State:
    """Append ℓ + 1 layers that end in P(X)v. Unless v is a constant, they carry it along beside the sum."""
    product = constant(0 * v.offset)
    for coefficient in reversed(coefficients):
        if v.sources.numel():
            total, v = circuit.side_by_side(product + coefficient * v, v)
        else:
            total = circuit.layer(product + coefficient * v)
        product = total.times_x
    return total


def horner(coefficients: Numbers, v: Numbers) -> ORNN:
    """P(X)v by h <- Xh + aⱼv: a basic network of depth ℓ + 1.

    Args:
        coefficients: those of P, from degree 0 up.
        v: the vector, (n,). The network maps (*batch, n, n) to (*batch, n).

    >>> horner([1, 0, 1], [1, 2])(3 * identity(2)).tolist()
    [10.0, 20.0]
    """
    v = array("v", v)
    circuit = Circuit(len(v))
    add_horner(circuit, array("coefficients", coefficients).tolist(), constant(v))
    return circuit.ornn()


def row_polynomial(coefficients: Numbers, v: Numbers) -> ORNN:
    """vᵀP(X), one entry vᵀP(X)eᵢ after another: level 2 and depth 2n(ℓ + 1).

    Args:
        coefficients: those of P, from degree 0 up.
        v: the vector, (n,). The network maps (*batch, n, n) to (*batch, n).

    >>> X = array("X", [[1, 2], [3, 4]], 2)
    >>> row_polynomial([0, 1], [1, 0])(X).tolist()
    [1.0, 2.0]
    """
    v = array("v", v)
    descending = array("coefficients", coefficients).flip(0).tolist()
    circuit = Circuit(len(v))
    row = constant(0 * v)
    for unit in identity(len(v)):
        product = constant(0 * v)
        for step, coefficient in enumerate(descending, start=1):
            column = circuit.layer(product + coefficient * unit)
            if step == len(descending):
                row = row + unit.outer(v) @ column
            row = circuit.layer(row)
            product = column.times_x
    return circuit.ornn()


def neumann(h: Numbers, depth: int) -> ORNN:
    """The first `depth` terms of (269) applied to h, by s <- h + (I - X)s.

    With t = ‖I - X‖ < 1, the result is within t^depth·‖h‖/(1 - t) of X⁻¹h.

    Args:
        h: the vector, (n,). The network maps (*batch, n, n) to (*batch, n).
        depth: the number of terms, and of layers.

    >>> neumann([1, 0], depth=3)(identity(2) / 2).tolist()
    [1.75, 0.0]
    """
    require_count("depth", depth)
    h = array("h", h)
    skip = identity(len(h)).expand(depth, -1, -1)
    return ORNN.from_matrices(A0=skip, B0=-skip, b0=h.expand(depth, -1))


def symmetric_inverse(h: Numbers, terms: int) -> ORNN:
    """X Σ_{k < terms} (I - X²)ᵏ h, by s <- s + X(h - Xs): level 2 and depth 2·terms.

    For symmetric X with ϵ ≤ |λ| ≤ 1, definite or not, it is within (1 - ϵ²)^terms·‖h‖/ϵ of X⁻¹h.

    Args:
        h: the vector, (n,). The network maps (*batch, n, n) to (*batch, n).
        terms: the number of terms of the series.

    >>> symmetric_inverse([1, 2], terms=3)(-identity(2)).tolist()
    [-1.0, -2.0]
    """
    require_count("terms", terms)
    h = array("h", h)
    circuit = Circuit(len(h))
    estimate = constant(0 * h)
    residual = constant(h)
    for _ in range(terms):
        estimate = circuit.layer(estimate + circuit.layer(residual).times_x)
        residual = -estimate.times_x + h
    return circuit.ornn()
