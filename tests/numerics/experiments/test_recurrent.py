import dataclasses
import math

import pytest
import torch

import nets
from numerics.experiments import storage
from numerics.experiments.recurrent import audit
from numerics.experiments.setup import Setup
from numerics.experiments.studies import inversion, wave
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
    noise = design.noisy(columns, 0.1, torch.Generator().manual_seed(0)) - columns
    assert (noise.norm() / columns.norm()).item() == pytest.approx(0.1, rel=0.01)


def test_the_wave_study_learns_to_beat_tikhonov_under_heavy_noise(monkeypatch, tmp_path):
    small = {
        "n": 16,
        "noises": (0.1,),
        "sizes": (200,),
        "held_out": 100,
        "pool": 600,
        "steps": 20,
        "refining": 2,
    }
    scale = dataclasses.replace(design.SCALES["quick"], **small, alphas=(1e-4,), seeds=1, seconds=0.2)
    monkeypatch.setitem(design.SCALES, "quick", scale)
    report = wave.run(Setup(store=tmp_path))
    errors = {row["method"]: row["test"]["mean"] for row in storage.plain(report.results)["errors"]}
    assert errors[wave.ORNN] < errors[wave.TIKHONOV] < 0.1
    assert f"({errors[wave.TIKHONOV] / errors[wave.ORNN]:.2f})" in report.sections[0].blocks[1][0]


def test_the_inversion_study_reports_a_loss_as_a_loss(monkeypatch, tmp_path):
    scale = inversion.InversionScale(
        n=3, counts=(100, 50, 50), products=(3,), steps=5, rates=(0.03,), alphas=(1e-3,), seeds=1, seconds=0.2
    )
    monkeypatch.setitem(inversion.SCALES, "quick", scale)
    setup = Setup(store=tmp_path)
    lines = inversion.run(setup).sections[0].blocks[1]
    assert "loses" in next(line for line in lines if "Chebyshev with the sign" in line)
    found = setup.runs[-1]["values"]
    assert found["lower"] <= found["upper"] <= 10 ** found["log10_printed_lipschitz"]


@pytest.mark.parametrize("study", [inversion, wave])
def test_a_data_folder_is_refused(study, tmp_path):
    with pytest.raises(ValueError, match="generates its data"):
        study.run(Setup(store=tmp_path, data=tmp_path))
