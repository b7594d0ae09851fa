import dataclasses
import math

import pytest
import torch

import nets
from numerics import problems
from numerics.experiments import storage
from numerics.experiments.recurrent import audit
from numerics.experiments.setup import Setup
from numerics.experiments.studies import inversion, sparsity, wave
from numerics.experiments.studies.wave import design


def test_printed_bounds_of_a_network_computed_by_hand():
    one = torch.ones(2, 1, 1, dtype=torch.float64)
    factors = torch.zeros(2, 1, 4, 2, 1, 1)
    factors[0, 0, 1] = 0.25
    net = nets.ORNN.from_matrices(B0=one, h0=[5.0], factors=factors)
    # On |X| <= 4 the fixed part counts as 4 and each factor as 1/2; the states are 5 times too large.
    supremum = 5 * 4**2 * math.exp(0.5)
    assert audit.printed_bounds(net, 4.0) == pytest.approx(
        (math.log10(supremum), math.log10(2 * supremum / 4))
    )
    assert net(4 * one[0]).item() <= supremum
    assert audit.rank(net) == 1


def test_noise_has_the_stated_level():
    columns = torch.full((4000, 16), 3.0)
    case = design.Case(design.Physics.EXACT, noise=0.1, depth=2)
    noise = design.measured(columns, case, torch.Generator().manual_seed(0)) - columns
    assert (noise.norm() / columns.norm()).item() == pytest.approx(0.1, rel=0.01)


def test_the_wave_study_calibrates_a_wavelet_away_and_certifies_a_ball_that_holds_the_data(
    monkeypatch, setup
):
    case = design.Case(design.Physics.WAVELET, noise=0.001, depth=2)
    sizes = {"n": 16, "training": 200, "held_out": 50, "pool": 400, "steps": 5, "operator_steps": 5}
    scale = dataclasses.replace(design.SCALES["quick"], **sizes, cases=(case,), alphas=(0,), seconds=0.2)
    monkeypatch.setitem(design.SCALES, "quick", scale)
    report = wave.run(setup)
    errors = {row["method"]: row["test"]["mean"] for row in storage.plain(report.results)["errors"]}
    assert errors[wave.CALIBRATED] < errors[wave.ORNN] < errors[wave.TIKHONOV]
    assert errors[wave.REGRESSION] < errors[wave.TIKHONOV] / 10
    assert (
        report.sections[0]
        .blocks[0]
        .startswith("The trained ORNN is 1.3 times better than the best baseline in none of the 1 cases")
    )
    data = design.generate(scale, 0)
    X = nets.Toeplitz(design.held_out(data, case, 0)["test"][0]).dense()
    center = nets.Toeplitz(design.measured(data["training"][0], case).mean(0)).dense()
    farthest = torch.linalg.matrix_norm(X - center, 2).max().item()
    assert farthest - 1e-3 < setup.runs[-1]["values"]["radius"] < farthest + 0.011


def test_the_inversion_study_opens_with_its_loss_to_the_strongest_baseline(monkeypatch, setup):
    sizes = {"n": 6, "counts": (100, 50, 50), "products": (2,), "steps": dict.fromkeys(inversion.NETWORKS, 4)}
    scale = dataclasses.replace(inversion.SCALES["quick"], **sizes, alphas=(1e-3,), seeds=1, seconds=0.2)
    monkeypatch.setitem(inversion.SCALES, "quick", scale)
    report = inversion.run(setup)
    errors = {name: row[0].mean for name, row in report.results["test_error"].items()}
    factor = min(errors[inversion.BASIC], errors[inversion.MEMORY]) / errors["Chebyshev with the sign"]
    first = report.sections[0].blocks[0].split(": ")[0]
    assert first.endswith(
        f"loses to the strongest baseline, Chebyshev with the sign, by a factor of {factor:.3g}"
    )
    found = setup.runs[-1]["values"]
    assert found["lower"] <= found["upper"] <= 10 ** found["log10_printed_lipschitz"]


def test_the_signed_network_starts_as_chebyshevs_iteration():
    net = inversion.build(inversion.InversionTrial(inversion.SIGNED, products=3, n=5, steps=0))
    net.factors.data.zero_()
    X, _ = problems.inversion.sample(20, 5, sign="mixed", dtype=torch.float32)
    h = problems.inversion.right_hand_side(5, torch.float32) / 4
    torch.testing.assert_close(
        net(X), problems.inversion.POLYNOMIALS["Chebyshev with the sign"](X, h, 3, 4.0)
    )


@pytest.mark.parametrize("study", [inversion, sparsity, wave])
def test_a_data_folder_is_refused(study, tmp_path):
    with pytest.raises(ValueError, match="generates its data"):
        study.run(Setup(store=tmp_path, data=tmp_path))
