"""No accelerator is at hand, so torch's device without values stands in for one."""

import pytest
import torch

from nets import ORNN
from nets.proximal import minimise
from numerics.probes.ornn.learning import posterior_mean
from numerics.probes.placement import moved, on_device
from numerics.probes.regressors import gap_bounds, repeated_fits
from numerics.probing import Run


class Reached(Exception):
    pass


def test_a_fit_is_moved_whole_and_the_original_stays():
    X = torch.randn(4, 2, 2)
    fits = minimise(ORNN(2, 1), X, X[:, 0], alpha=0, steps=1)
    there = moved(fits, "meta")
    parts = (there.vectors, there.loss, there.ensemble.price, there.ensemble.fixed, there.ensemble.net.h0)
    assert all(part.is_meta for part in parts) and not fits.ensemble.net.h0.is_meta


def test_a_fit_on_a_named_device_equals_that_on_the_default_one():
    X = torch.randn(4, 2, 2)
    net = ORNN(2, 1)
    fits = [
        on_device(Run(device=name), minimise, [net], X, X[:, 0], alpha=0, steps=5)
        for name in ("cpu", "cpu:0")
    ]
    assert torch.equal(fits[0].vectors, fits[1].vectors)


def test_the_studies_hand_their_training_the_device(monkeypatch):
    def proximal(starts, X, y, *, weights, **options):
        raise Reached({starts[0].biases.device.type, X.device.type, y.device.type, weights.device.type})

    def gradient(optimiser, loss, **options):
        raise Reached({weight.device.type for weight in optimiser.param_groups[0]["params"]})

    monkeypatch.setattr(posterior_mean, "minimise", proximal)
    monkeypatch.setattr(repeated_fits, "descend", gradient)
    for study in (posterior_mean.approach_to_the_posterior_mean, gap_bounds.robustness_on_a_grid):
        with pytest.raises(Reached, match=r"^\{'meta'\}$"):
            list(study.cases(Run(device="meta")))


def test_the_command_takes_the_cpu_and_refuses_an_unknown_device(run, tmp_path):
    assert "tested  ornn.eq-35.repaired" in run("verify ornn.eq-35.repaired --device cpu:0")
    assert "--device cpu:0" in (tmp_path / "reports/claims/ornn.eq-35.repaired.md").read_text(
        encoding="utf-8"
    )
    assert "the device 'nowhere' cannot be used" in run("verify ornn.eq-35 --device nowhere --out new", 2)
    assert not (tmp_path / "new").exists()
