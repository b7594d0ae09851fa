"""What release 0.1.0 saved with torch.save still loads, and computes the same.

Run as a script, this file writes the fixtures. They were written under that release, and are never rewritten.
"""

import functools
from pathlib import Path

import pytest
import torch

import nets
from nets import constructions, regularisers

FOLDER = Path(__file__).with_name("release-0.1.0")


def physical():
    fixed = {"A0": 1, "B0": -0.1, "A1": torch.randn(4, 4), "B1": torch.randn(3, 4, 4)}
    return nets.ORNN(4, 3, 1, fixed=fixed, leak=0.2, shared=(0, 1, 0), truncation=2.0)


def sparse():
    stage = constructions.Stage(lambda j: (j == 1) / 2, torch.sin, r=0.9, order=2, c1_norm=1, ck_norm=1)
    return constructions.approximate(stage, [1.0], accuracy=0.9).float()


def combination():
    return constructions.Combination([nets.ORNN(2, 1, 1), nets.ORNN(2, 2, 1)], nets.StandardNetwork([4, 2]))


def penalty(kind, *arguments, **options):
    return lambda: kind(nets.MLP([3, 4, 2]), *arguments, beta=0.5, **options)


# How to make each module, and the shape of its input.
NETWORKS = {
    "ORNN": (lambda: nets.ORNN(4, 2, 1), (3, 4, 4)),
    "ORNN with fixed parts": (physical, (3, 4, 4)),
    "ORNN with memory": (lambda: nets.ORNN(2, 3, 1, level=2, leak=0.3, learn_leak=True), (3, 2, 2)),
    "ORNN of rank 0": (lambda: constructions.neumann([1.0, 0.0], 2).float(), (3, 2, 2)),
    "MLP": (lambda: nets.MLP([3, 4, 2]), (3, 3)),
    "SRCNN": (lambda: nets.SRCNN(widths=(2, 2)), (1, 1, 13, 14)),
    "StandardNetwork": (lambda: nets.StandardNetwork([3, 4, 2], leak=0.1, truncation=1.0), (3, 3)),
    "WaveORNN": (lambda: nets.WaveORNN(4, 2, 1, hidden=3), (3, 4, 4)),
    "Combination": (combination, (3, 2, 2)),
    "SparseORNN": (sparse, (3, 1, 1)),
}
PENALTIES = {
    "WeightDecay": (penalty(regularisers.WeightDecay), (3, 3)),
    "SpectralNorm": (penalty(regularisers.SpectralNorm), (3, 3)),
    "SRIP": (penalty(regularisers.SRIP), (3, 3)),
    "WeightOrthogonality": (penalty(regularisers.WeightOrthogonality), (3, 3)),
    "JacobianOrthogonality": (penalty(regularisers.JacobianOrthogonality, exact=True), (3, 3)),
    "LipschitzBound": (penalty(regularisers.LipschitzBound, (3,)), (3, 3)),
}
MODULES = NETWORKS | PENALTIES


@functools.cache
def stored(name):
    return torch.load(FOLDER / f"{name}.pt", weights_only=name != "modules")


def results(module, inputs):
    output = module(inputs)
    weights = list(module.parameters())
    gradients = torch.autograd.grad(output.sum(), weights, materialize_grads=True) if weights else ()
    return [output.detach(), *gradients]


@pytest.mark.parametrize("name", MODULES)
def test_a_module_that_was_saved_whole(name):
    inputs, expected = stored("results")[name]
    torch.testing.assert_close(results(stored("modules")[name], inputs), expected)


@pytest.mark.parametrize("name", MODULES)
def test_a_state_dict(name):
    torch.manual_seed(int(name in NETWORKS))  # a penalty's state holds no weights, so it needs the same model
    module = MODULES[name][0]()
    module.load_state_dict(stored("states")[name])
    inputs, expected = stored("results")[name]
    torch.testing.assert_close(results(module, inputs), expected)


def test_every_exported_module_is_among_them():
    exports = [getattr(part, name) for part in (nets, constructions, regularisers) for name in part.__all__]
    kinds = {each for each in exports if isinstance(each, type) and issubclass(each, torch.nn.Module)}
    assert {type(module) for module in stored("modules").values()} == kinds


if __name__ == "__main__":
    modules = {}
    for name, (make, _) in MODULES.items():
        torch.manual_seed(0)
        modules[name] = make()
    torch.save(modules, FOLDER / "modules.pt")
    torch.save({name: module.state_dict() for name, module in modules.items()}, FOLDER / "states.pt")
    samples = {name: torch.rand(shape) for name, (_, shape) in MODULES.items()}
    torch.save({name: (X, results(modules[name], X)) for name, X in samples.items()}, FOLDER / "results.pt")
