"""Section 7: the identities of boundary control, on random smooth media with T = 1."""

from collections.abc import Iterator

import numpy as np
from hypothesis import strategies as st

from numerics.exhibits import Exhibit, Table
from numerics.probing import Case, Run, probe, study
from numerics.problems import wave
from numerics.problems.wave import control, finite_differences, operators
from numerics.problems.wave.forward import in_travel_time
from numerics.problems.wave.grid import Array, midpoints
from theory.claim import Values
from theory.papers.ornn.claims import wave_equation as claims

BOXES = 256
"""The steps of time on [0, 2T]."""
DT = 2 / BOXES
DEPTH = 1.7
"""How far the finite differences reach. A wave at the greatest speed, exp(0.45), stays within it until T."""
CELLS = 600


class _Medium:
    """log c is a short sine series, so c(0) = 1."""

    def __init__(self, random: np.random.Generator) -> None:
        self.heights = random.uniform(-0.15, 0.15, 3)
        self.frequencies = random.uniform(1, 8, 3)
        self.Z = in_travel_time(self.speed, midpoints(2 * BOXES, 1.0), 1.0)
        self.X = operators.toeplitz(wave.first_columns(self.Z, BOXES))

    def speed(self, x: Array) -> Array:
        return np.exp(np.sin(np.multiply.outer(x, self.frequencies)) @ self.heights)

    def excite(self, random: np.random.Generator) -> tuple[Array, finite_differences.WaveField]:
        """A random smooth source at the boxes' midpoints, and its wave at time T."""
        weights = random.normal(size=3)

        def source(t: Array) -> Array:
            return np.sin(np.multiply.outer(t, [1, 2, 4])) @ weights

        field = finite_differences.solve(self.speed, source, 1.0, depth=DEPTH, cells=CELLS)
        return source(midpoints(BOXES, 2.0)), field


@study(claims.section_7_2_window_repaired, claims.eq_289_repaired, claims.eq_290_repaired, claims.eq_291)
def boundary_control(run: Run) -> Iterator[Case | Exhibit]:
    random = np.random.default_rng(run.seed)
    J = operators.time_filter(BOXES, 1.0)
    ramp = operators.ramp(BOXES, 1.0)
    for index in range(run.size(2, 30)):
        medium = _Medium(random)
        K = operators.connecting_as_printed(medium.X, 1.0)
        f, first = medium.excite(random)
        h, second = medium.excite(random)
        sizes = np.sqrt(first.inner(first.state) * second.inner(second.state))
        volumes = np.cumsum((1 / medium.Z).reshape(BOXES // 2, -1).mean(1)) * DT
        found = control.tikhonov_volumes(*operators.connecting(medium.X, 1.0), DT, 0.0)
        printed = _volume(medium.X, slice(BOXES // 4)) / volumes[BOXES // 4 - 1]
        # Each is the relative error of the identity, that of a faulty form, and the fault.
        errors = {
            claims.eq_289_repaired: (
                *(abs(first.inner(second.state) - DT * h @ K @ source) / sizes for source in (f, f[::-1])),
                "a source reversed in time",
            ),
            claims.eq_290_repaired: (
                *(
                    abs(first.inner(1.0) - DT * f @ each) / (DT * np.abs(f) @ ramp)
                    for each in (ramp, ramp[::-1])
                ),
                "a ramp reversed in time",
            ),
            claims.eq_291: (
                *(_relative(K, J @ (medium.X + other) @ J.T) for other in (medium.X.T, 0)),
                "a sum without the transpose of X",
            ),
            claims.section_7_2_window_repaired: (
                np.abs(found / volumes - 1).max(),
                abs(printed - 1),
                "the window [0, s]",
            ),
        }
        for claim, (error, wrong, fault) in errors.items():
            yield Case({claims.error: float(error)}, "random media", f"medium {index}", only=claim)
            yield Case({claims.error: float(wrong)}, only=claim, planted=fault)
    yield _windows(medium.X, volumes)


def _relative(wanted: Array, found: Array) -> float:
    return float(np.linalg.norm(wanted - found, 2) / np.linalg.norm(wanted, 2))


def _volume(X: Array, window: slice) -> float:
    K, ramp = operators.connecting(X, 1.0)
    return float(DT * ramp[window] @ np.linalg.solve(K[window, window], ramp[window]))


def _windows(X: Array, volumes: Array) -> Table:
    counts = [quarters * BOXES // 8 for quarters in (1, 2, 3)]
    rows = [
        (k * DT, float(volumes[k - 1]), _volume(X, slice(-k, None)), _volume(X, slice(k))) for k in counts
    ]
    return Table(
        "Volumes by both windows", ("s", "true V(s)", "[T − s, T]", "[0, s]"), rows, "One random medium."
    )


# A few jumps of log Z in 16ths, by their place, since sharp interfaces ring the most.
_JUMPS = st.dictionaries(st.integers(1, 63), st.integers(-48, 48).filter(bool), min_size=1, max_size=5)


@probe(claims.eq_283_norm_repaired, over=_JUMPS, examples=(25, 600))
def norm_of_the_data(interfaces: dict[int, int]) -> Values:
    jumps = np.zeros(128)
    jumps[list(interfaces)] = np.array(list(interfaces.values())) / 16
    X = operators.toeplitz(wave.first_columns(np.exp(jumps.cumsum()), 64))
    return {claims.norm: float(np.linalg.norm(X, 2)), claims.variation: float(np.abs(jumps).sum())}
