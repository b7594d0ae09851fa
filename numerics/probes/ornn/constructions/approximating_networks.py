"""Theorems 2.1 and 2.2: build the networks, and measure their error, depth and width."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch import Tensor

from nets.constructions import SparseORNN, Stage, approximate
from nets.constructions.circuit import Circuit
from nets.constructions.signals import constant
from nets.constructions.yarotsky import add_smooth
from numerics.exhibits import Exhibit, Plot, Series, Table
from numerics.probes.ornn.constructions.specimens import DRAWS, Blaschke, Drawn, Specimens, distance
from numerics.probing import Case, Run, probe, study
from theory.claim import Values
from theory.papers.ornn import network_size as size
from theory.papers.ornn.claims import approximation_rates as claims
from theory.papers.ornn.symbols import n

Q = Blaschke(2, 0.5)
REACH = 0.9
"""r. Q is bounded by 1 on the disc of radius 2."""
SAMPLES = 48


@dataclass(frozen=True)
class Sinusoid:
    """g(y) = amplitude·(sin t, cos t) with t = frequency·Σy, cut to `outputs` entries."""

    outputs: int = 1
    frequency: float = 1.0
    amplitude: float = 1.0

    def __call__(self, y: Tensor) -> Tensor:
        t = self.frequency * y.sum(-1)
        return self.amplitude * torch.stack([t.sin(), t.cos()][: self.outputs], dim=-1)

    def norm(self, order: int) -> float:
        return self.amplitude * self.frequency**order


@dataclass(frozen=True)
class Built:
    """The network for `stages` copies of y -> g(Q(X)y), and its largest error over sampled X."""

    g: Sinusoid
    order: int
    stages: int
    accuracy: float
    net: SparseORNN
    error: float

    @property
    def family(self) -> str:
        return f"n = {self.net.n}, k = {self.order}"

    def case(self) -> Case:
        values = {
            n: self.net.n,
            size.k: self.order,
            size.outputs: self.g.outputs,
            size.r: REACH,
            size.accuracy: self.accuracy,
            size.g_C1: self.g.norm(1),
            size.g_Ck: self.g.norm(self.order),
            claims.stages: self.stages,
            claims.depth: self.net.depth,
            claims.width: self.net.width,
            claims.error: self.error,
        }
        return Case(values, self.family, f"{self.g}, {self.stages} stages, ε = {self.accuracy:g}")


def build(draw: Specimens, g: Sinusoid, *, width: int, order: int, accuracy: float, stages: int = 1) -> Built:
    stage = Stage(Q.coefficient, g, r=REACH, order=order, c1_norm=g.norm(1), ck_norm=g.norm(order))
    v = draw.unit_vector(width)
    X = draw.unit_ball(SAMPLES, width)
    exact = g(v @ Q(X))
    for _ in range(stages - 1):
        exact = g((Q(X) @ exact[..., None])[..., 0])
    net = approximate([stage] * stages, v, accuracy=accuracy)
    return Built(g, order, stages, accuracy, net, distance(net(X), exact))


def _table(title: str, networks: Sequence[Built], caption: str) -> Table:
    header = ["n", "k", "stages", "ε", "depth", "width", "nonzero weights", "error (lower bound)"]
    rows: list[list[Any]] = [
        [b.net.n, b.order, b.stages, b.accuracy, b.net.depth, b.net.width, b.net.nonzeros, b.error]
        for b in networks
    ]
    return Table(title, header, rows, f"{caption} The error is the largest over {SAMPLES} sampled matrices.")


def _growth(families: Sequence[Sequence[Built]]) -> Iterator[Plot]:
    depths = []
    widths = []
    for family in families:
        first = family[0]
        last = family[-1]
        inverse = [1 / built.accuracy for built in family]
        slope = math.log(last.net.width / first.net.width) / math.log(inverse[-1] / inverse[0])
        label = f"{first.family}: slope {slope:.2f}, n/k = {first.net.n / first.order:.2f}"
        depths.append(Series(first.family, inverse, [built.net.depth for built in family]))
        widths.append(Series(label, inverse, [built.net.width for built in family]))
    yield Plot(
        "Depth against accuracy", "1/ε", "depth", depths, log_x=True, caption="(42) predicts straight lines."
    )
    caption = "(43) predicts the slope n/k, up to a logarithm. Each slope joins a line's two ends."
    yield Plot("Width against accuracy", "1/ε", "width", widths, log_x=True, log_y=True, caption=caption)


@study(claims.theorem_2_1, claims.theorem_2_1_repaired)
def approximating_networks(run: Run) -> Iterator[Case | Exhibit]:
    draw = Specimens(run.seed)
    # For each n and k, the digits of accuracy. The width grows like 10^(digits·n/k), which limits them.
    exponents: dict[tuple[int, int], list[float]] = {
        (1, 1): run.size([1, 2], [1, 2, 3, 4]),
        (1, 2): run.size([1, 2, 4], [1, 2, 3, 4, 5, 6]),
        (2, 2): run.size([0.5, 1], [0.5, 1, 2, 3]),
        (2, 4): run.size([2, 3], [2, 3, 4, 5]),
    }
    families = [
        [build(draw, Sinusoid(), width=width, order=order, accuracy=10.0**-digits) for digits in wanted]
        for (width, order), wanted in exponents.items()
    ]
    networks = [built for family in families for built in family]
    others = [
        build(draw, Sinusoid(amplitude=1e-3), width=1, order=1, accuracy=0.5),
        build(draw, Sinusoid(outputs=2, frequency=5), width=1, order=3, accuracy=1e-3),
        build(draw, Sinusoid(outputs=2, frequency=2), width=2, order=3, accuracy=0.1),
    ]
    yield from (built.case() for built in networks + others)
    setting = "g(y) = sin(y₁ + … + yₙ), q(z) = (1 − z)/(2 − z/2) and r = 0.9."
    yield _table("The networks of Theorem 2.1", networks, setting)
    yield from _growth(families)


@study(claims.theorem_2_2, claims.theorem_2_2_repaired)
def composed_networks(run: Run) -> Iterator[Case | Exhibit]:
    draw = Specimens(run.seed)
    settings = [(1, 2, 1e-2, 2), (1, 2, 1e-2, 4), (1, 1, 0.9, 2)]
    settings += run.size([], [(1, 3, 1e-4, 3), (2, 3, 0.1, 2), (2, 3, 1e-2, 3), (2, 4, 1e-3, 4)])
    networks = []
    for width, order, accuracy, stages in settings:
        g = Sinusoid(outputs=width, frequency=2 / width)
        networks.append(build(draw, g, width=width, order=order, accuracy=accuracy, stages=stages))
    yield from (built.case() for built in networks)
    setting = "Every stage has q(z) = (1 − z)/(2 − z/2), and g = sin 2y, or (sin t, cos t) with t = y₁ + y₂."
    yield _table("The networks of Theorem 2.2", networks, setting)


@probe(
    claims.theorem_2_1,
    claims.theorem_2_1_repaired,
    claims.theorem_2_2,
    claims.theorem_2_2_repaired,
    over=DRAWS,
    examples=(4, 60),
)
def drawn_compositions(draw: Drawn) -> Iterator[Case]:
    g = Sinusoid(frequency=draw.integer(1, 3))
    options = {"order": draw.integer(3, 4), "stages": draw.integer(1, 2)}
    built = build(draw, g, width=1, accuracy=2.0 ** -draw.integer(7, 9), **options)
    coarse = replace(build(draw, g, width=1, accuracy=0.9, **options), accuracy=built.accuracy)
    served = [claims.theorem_2_2, claims.theorem_2_2_repaired]
    if built.stages == 1:
        served += [claims.theorem_2_1, claims.theorem_2_1_repaired]
    for claim in served:
        yield Case(built.case().values, "generated", only=claim)
        yield Case(coarse.case().values, only=claim, planted="a network that was built for ε = 0.9")


@probe(claims.eq_52, claims.eq_53, claims.eq_54, over=DRAWS, examples=(10, 60))
def smooth_networks(draw: Drawn) -> Iterator[Case]:
    """Yarotsky's network alone, fed with the first column of X."""
    width = draw.integer(1, 2)
    order = draw.integer(width, 5)
    accuracy = 2.0 ** -draw.integer(1, 8 // width)  # the size grows like its power -n/k
    radius = 1.5
    g = Sinusoid(outputs=draw.integer(1, 2), frequency=1.5)
    X = radius * draw.unit_ball(SAMPLES, width)
    circuit = Circuit(width)
    first_unit = circuit.layer(constant(torch.eye(width).double()[0]))
    y = circuit.layer(first_unit.times_x)
    circuit.layer(
        add_smooth(circuit, y, g, order=order, norm=g.norm(order), accuracy=accuracy, radius=radius)
    )
    net = circuit.sparse(outputs=g.outputs)
    for inputs, fault in ((X, ""), (X / radius, "a network whose input is not scaled back")):
        values = {claims.error: distance(net(inputs), g(X[..., 0])), size.accuracy: accuracy}
        yield Case(values, "generated", planted=fault)
    setting = {n: width, size.k: order, size.outputs: g.outputs, size.g_Ck: g.norm(order)}
    yield Case(
        setting | {size.accuracy: accuracy, claims.depth: net.depth, claims.width: net.width}, "generated"
    )


@probe(claims.eq_55_repaired, over=DRAWS, examples=(20, 100))
def ridge_increments(draw: Drawn) -> Values:
    g = Sinusoid(frequency=2)
    width = draw.integer(1, 6)
    first = draw.uniform(1) * draw.unit_vector(width)
    second = -draw.uniform(1) * draw.unit_vector(width)
    return {
        n: width,
        size.g_C1: g.norm(1),
        claims.jacobian: torch.autograd.functional.jacobian(g, 0 * first).norm().item(),
        claims.change: distance(g(first), g(second)),
        claims.shift: distance(first, second),
    }
