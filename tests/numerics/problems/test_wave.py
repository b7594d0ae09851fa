import numpy as np
import pytest

from numerics.problems import wave
from numerics.problems.wave import control, distortions, finite_differences, operators
from numerics.problems.wave.grid import midpoints


def bump(x):
    return 1 + 0.4 * np.exp(-(((x - 0.5) / 0.12) ** 2))


def pulse(t):
    return np.sin(2 * t) ** 2


def error(X, T=1.0, speed=bump, **options):
    x, c = wave.reconstruct(X, T, **options)
    return np.linalg.norm(c - speed(x)) / np.linalg.norm(speed(x))


@pytest.fixture(scope="module")
def data():
    return {n: wave.response(bump, n, 1.0) for n in (32, 64, 128, 256)}


@pytest.mark.parametrize("c", [1.0, 2.5])
def test_a_constant_speed_has_no_echo(c):
    X = wave.response(lambda x: c, 8, 3.0)
    assert np.array_equal(X, c * np.eye(8))
    x, recovered = wave.reconstruct(X, 3.0)
    assert recovered == pytest.approx(c)
    assert x == pytest.approx(c * midpoints(4, 3.0))


def test_a_quadratic_speed_has_an_exponential_kernel():
    a, n = 0.3, 32
    h = a * 2 / n
    exact = np.exp(h * np.arange(n)) * (2 * np.cosh(h) - 2) / h  # a·exp(at) against the hats
    exact[0] = np.expm1(h) / h
    assert wave.response(lambda x: (1 + a * x) ** 2, n, 1.0)[:, 0] == pytest.approx(exact, abs=1e-6)


def test_one_interface_rings_with_its_reflection_coefficient():
    r = (3 - 1) / (3 + 1)
    assert wave.first_columns([1, 1, 3, 3, 3, 3], 6) == pytest.approx([1, 0, 2 * r, 0, 2 * r**2, 0])


def test_a_batch_equals_its_members():
    Z = np.random.default_rng(0).uniform(0.7, 1.4, (2, 3, 16))
    columns = wave.first_columns(Z, 8)
    assert columns[1, 2] == pytest.approx(wave.first_columns(Z[1, 2], 8))
    X = operators.toeplitz(columns)
    for method in ("tikhonov", "l1", "krein"):
        together, alone = (wave.reconstruct(data, 1.0, method=method)[1] for data in (X, X[1, 2]))
        assert together[1, 2] == pytest.approx(alone)


def test_the_response_agrees_with_finite_differences(data):
    solved = finite_differences.solve(bump, pulse, 2.0, depth=2.0, cells=1000)
    t = midpoints(256, 2.0)
    trace = operators.integration(256, 1.0) @ data[256] @ pulse(t)
    assert trace == pytest.approx(np.interp(t, solved.t, solved.trace), abs=1e-4)


def test_both_connecting_operators_give_the_energy_of_a_wave(data):
    solved = finite_differences.solve(bump, pulse, 1.0, depth=2.0, cells=1000)
    dt = 2 / 256
    printed = operators.connecting_as_printed(data[256], 1.0), operators.ramp(256, 1.0)
    for (K, ramp), t in (
        (printed, midpoints(256, 2.0)),
        (operators.connecting(data[256], 1.0), dt * np.arange(128)),
    ):
        assert dt * pulse(t) @ K @ pulse(t) == pytest.approx(solved.inner(solved.state), rel=3e-4)
        assert dt * pulse(t) @ ramp == pytest.approx(solved.inner(1.0), rel=3e-4)


def test_reconstruction_converges_at_second_order(data):
    errors = np.array([error(data[n]) for n in (64, 128, 256)])
    assert errors[-1] < 1e-4
    assert errors[:-1] / errors[1:] == pytest.approx(4, rel=0.05)


def test_other_times_and_surface_speeds():
    def speed(x):
        return 2 + np.sin(x)

    assert error(wave.response(speed, 128, 2.5), 2.5, speed) < 1e-3


def test_one_percent_of_noise_costs_under_one_percent(data):
    X, random = data[256], np.random.default_rng(0)
    columns = random.normal(size=(10, 256))
    columns *= 0.01 * np.linalg.norm(X[:, 0]) / np.linalg.norm(columns, axis=1, keepdims=True)
    assert np.mean([error(X + noise) for noise in operators.toeplitz(columns)]) < 0.01
    entries = random.normal(size=X.shape)
    assert error(X + 0.01 * entries * np.linalg.norm(X) / np.linalg.norm(entries)) < 0.002


def test_smoothing_damps_rough_errors(data):
    column = np.diff(np.random.default_rng(0).normal(0, 0.02, 128), prepend=0)
    noisy = data[128] + operators.toeplitz(column)
    assert error(noisy, smoothing=0.02) < 0.7 * error(noisy)


@pytest.mark.parametrize("options", [{"method": "l1", "alpha": 1e-5}, {"method": "krein"}, {"alpha": 1e-7}])
def test_every_method_recovers_the_bump(data, options):
    assert error(data[64], **options) < 4e-3


def test_the_sparse_control_of_a_constant_medium_is_one_spike():
    K, ramp = operators.connecting(np.eye(16), 1.0)
    f = control.descend(K, ramp, steps=3000, l1=0.01, momentum=True)[5]
    assert np.flatnonzero(np.abs(f) > 1e-6).tolist() == [2]
    assert f @ ramp / 8 == pytest.approx(6 / 8 - 0.01)


def test_tikhonov_equals_a_separate_solve_for_each_window(data):
    K, ramp = operators.connecting(data[32], 1.0)
    separate = [ramp[j:] @ np.linalg.solve(K[j:, j:] + 1e-3 * np.eye(16 - j), ramp[j:]) for j in range(16)]
    assert control.tikhonov_volumes(K, ramp, 1.0, 1e-3) == pytest.approx(separate[::-1])


@pytest.mark.parametrize(
    ("speed", "n", "T", "message"),
    [
        (lambda x: 1 - 2 * x, 8, 1, "must be positive"),
        (lambda x: 0 * x, 8, 1, "must be positive"),
        (lambda x: np.where(x < 0.5, 1, np.nan), 8, 1, "finite"),
        (lambda x: (1 + x) ** 2, 8, 2, "infinity"),
        (lambda x: np.ones(3), 8, 1, "one value per position"),
        (np.ones(8), 8, 1, "function of x"),
        (bump, 9, 1, "even"),
        (bump, 8, -1, "T must be"),
    ],
)
def test_bad_media_are_refused(speed, n, T, message):
    with pytest.raises(ValueError, match=message):
        wave.response(speed, n, T)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (-np.eye(8), {}, "pass -X"),
        (np.eye(8) + 3 * np.eye(8, k=-1), {}, "indefinite"),
        (np.eye(8) + 3 * np.eye(8, k=-1), {"method": "l1"}, "indefinite"),
        (np.eye(7), {}, "even"),
        (np.ones(8), {}, "square"),
        (np.full((8, 8), np.nan), {}, "not finite"),
        (np.eye(8), {"method": "newton"}, "one of"),
        (np.eye(8), {"alpha": -1}, "not negative"),
        (np.eye(8), {"steps": 5}, "needs the method"),
        (np.eye(8), {"method": "l1", "alpha": 9}, "not positive"),
    ],
)
def test_bad_data_are_refused(X, options, message):
    with pytest.raises(ValueError, match=message):
        wave.reconstruct(X, 1.0, **options)


def test_the_distortions_are_products_with_the_data():
    columns = np.random.default_rng(0).normal(size=(3, 8))
    X = operators.toeplitz(columns)
    wavelet = np.eye(8) - 0.5 * np.eye(8, k=-2)
    assert np.allclose(operators.toeplitz(distortions.ghost(columns, delay=2, height=-0.5)), wavelet @ X)
    decay = np.exp(-0.3 * np.linspace(0, 2, 8, endpoint=False))
    assert np.allclose(
        operators.toeplitz(distortions.attenuated(columns, rate=0.3)), decay[:, None] * X / decay
    )
