"""The networks of Theorems 2.1 and 2.2: a Taylor polynomial of X, then Yarotsky's network, stage by stage."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass

import torch

from nets.constructions.arguments import Numbers, array, identity, require_count
from nets.constructions.circuit import Circuit
from nets.constructions.polynomials import add_horner
from nets.constructions.signals import Signal, constant
from nets.constructions.sparse import SparseORNN
from nets.constructions.yarotsky import Function, add_smooth

MAX_DEGREE = 10_000
MAX_ORDER = 8
"""Each further derivative multiplies the work of autograd."""
_CHAINED_ACCURACY = 0.2
"""Keeps every later stage's input well inside the ball on which its g is known."""


@dataclass(frozen=True)
class Stage:
    """The map y -> g(q(X)y), with what the theorem assumes of it. Both q and g are bounded by 1.

    Attributes:
        coefficient: j -> the real Taylor coefficient aⱼ of q.
        g: (points, n) -> (points, m) on the ball of radius 2, row by row, in differentiable torch operations.
        r: q is holomorphic and bounded by 1 on a disc of radius above 1 + r.
        order: k, the number of derivatives of g to use.
        c1_norm, ck_norm: bounds on the norms of g's partial derivatives up to order 1 and k, as in (39).

    >>> half_x = Stage(lambda j: (j == 1) / 2, torch.sin, r=0.9, order=2, c1_norm=1, ck_norm=1)
    >>> half_x.coefficient(1)
    0.5
    """

    coefficient: Callable[[int], float]
    g: Function
    _: KW_ONLY
    r: float
    order: int
    c1_norm: float
    ck_norm: float

    def __post_init__(self) -> None:
        require_count("order", self.order)
        if self.order > MAX_ORDER:
            raise ValueError(
                f"order {self.order} is above the limit of {MAX_ORDER}; a lower one is also valid"
            )
        if not 0 < self.r < 1:
            raise ValueError(f"r must lie strictly between 0 and 1, got {self.r}")
        if not 0 <= self.c1_norm <= self.ck_norm < math.inf:
            raise ValueError(f"need 0 <= c1_norm <= ck_norm < inf, got {self.c1_norm} and {self.ck_norm}")


def approximate(stages: Stage | Sequence[Stage], v: Numbers, *, accuracy: float) -> SparseORNN:
    """A network for g_J(q_J(X) ... g_2(q_2(X) g_1(vᵀq_1(X)))) on ‖X‖ ≤ 1, for ‖v‖ ≤ 1.

    One stage is within `accuracy` (Theorem 2.1). J stages are within JΛ^(J-1) times that, where Λ is the
    larger of 1 and √n·c1_norm (Theorem 2.2). Depth grows as log(1/accuracy), and width as accuracy^(-n/k).

    Args:
        stages: one stage, or the J stages from first to last.
        v: the vector, (n,). The network maps (*batch, n, n) to (*batch, m), the outputs of the last g.
        accuracy: in (0, 1).

    >>> stage = Stage(lambda j: (j == 1) / 2, torch.sin, r=0.9, order=2, c1_norm=1, ck_norm=1)
    >>> net = approximate(stage, [1.0], accuracy=1e-3)
    >>> abs(net(torch.ones(1, 1, dtype=torch.float64)).item() - math.sin(1 / 2)) < 1e-3
    True
    """
    chain = [stages] if isinstance(stages, Stage) else list(stages)
    v = array("v", v)
    if not chain:
        raise ValueError("give at least one stage")
    if not 0 < accuracy < 1:
        raise ValueError(f"accuracy must lie strictly between 0 and 1, got {accuracy}")
    if v.norm() > 1 + 1e-6:
        raise ValueError(f"v must have norm at most 1, got {v.norm():.6g}; move the factor into g")
    if len(chain) > 1:
        accuracy = min(accuracy, _CHAINED_ACCURACY)
    n = len(v)
    circuit = Circuit(n)
    y = constant(v)
    size = max(1.0, v.norm().item())
    for index, stage in enumerate(chain):
        if len(y) != n:
            raise ValueError(f"g of stage {index} feeds another stage, so it needs {n} outputs, not {len(y)}")
        tolerance = accuracy / (2 * math.sqrt(n) * max(1, stage.c1_norm) * size)
        coefficients = _taylor_polynomial(stage, tolerance)
        y = add_horner(circuit, coefficients, y) if index else _add_row(circuit, coefficients, v)
        norm = max(1, stage.ck_norm)
        radius = size * (1 + tolerance)
        y = add_smooth(
            circuit, y, stage.g, order=stage.order, norm=norm, accuracy=accuracy / 2, radius=radius
        )
        size = 1 + accuracy
    return circuit.sparse(outputs=len(circuit.layer(y)))


def _taylor_polynomial(stage: Stage, tolerance: float) -> list[float]:
    """The coefficients up to the degree (49)."""
    degree = 1 + math.floor(-math.log(stage.r * tolerance) / math.log1p(stage.r))
    if degree > MAX_DEGREE:
        raise ValueError(
            f"r = {stage.r} needs degree {degree}, above the limit of {MAX_DEGREE}; give a larger r"
        )
    coefficients = array(
        "the Taylor coefficients", [stage.coefficient(j) for j in range(degree + 1)]
    ).tolist()
    for j, coefficient in enumerate(coefficients):
        if abs(coefficient) > (1 + 1e-9) * (1 + stage.r) ** -j:
            raise ValueError(
                f"Taylor coefficient {j} is {coefficient}, above (1 + r)^-{j}, so q is not bounded by 1 "
                f"on the disc of radius {1 + stage.r}; give a smaller r or scale q down"
            )
    return coefficients


def _add_row(circuit: Circuit, coefficients: list[float], v: torch.Tensor) -> Signal:
    """vᵀP(X), from the n columns of P(X) side by side."""
    columns = add_horner(circuit, coefficients, constant(identity(len(v)).flatten()))
    return torch.block_diag(*[v] * len(v)) @ columns
