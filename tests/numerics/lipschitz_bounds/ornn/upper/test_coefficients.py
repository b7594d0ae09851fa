import pytest
import torch

from nets import ORNN
from numerics.lipschitz_bounds import Certificate, InvalidCertificate, UnsupportedModel, lipschitz, recheck


def bracket(net, **options):
    return lipschitz(
        net, (net.n, net.n), **({"seconds": 0, "tolerance": 1e-3, "reproducible": True} | options)
    )


class Doubled(ORNN):
    def forward(self, X):
        return 2 * super().forward(X)


class Preset(ORNN):
    def __init__(self):
        super().__init__(2, 1)

    def describe(self):
        return "two wide"


def test_what_alters_the_recurrence_is_refused(monkeypatch):
    hooked, scaled, patched = ORNN(2, 1), ORNN(2, 1), ORNN(2, 1)
    hooked.register_forward_hook(lambda module, inputs, output: 2 * output)
    scaled.register_forward_pre_hook(lambda module, inputs: (2 * inputs[0],))
    patched.forward = lambda X: X.sum(-1)
    for net, cause in ((hooked, "hook"), (scaled, "hook"), (patched, "forward"), (Doubled(2, 1), "forward")):
        with pytest.raises(UnsupportedModel, match=cause):
            bracket(net)
    assert bracket(Preset()).upper < 9
    monkeypatch.setattr(ORNN, "forward", lambda self, X: 2 * self.states(X)[-1])
    with pytest.raises(UnsupportedModel, match="differs"):
        bracket(ORNN(2, 1))


def test_bad_weights_and_sizes():
    net = ORNN(2, 1)
    net.biases.data[0, 0, 0] = torch.nan
    with pytest.raises(ValueError, match=r"biases.*NaN"):
        bracket(net)
    with pytest.raises(ValueError, match="limit"):
        bracket(ORNN(1000, 9, rank=1))


class TruncatedForEvaluation(ORNN):
    def train(self, mode=True):
        self.truncation = None if mode else 1e-3
        return super().train(mode)


def test_the_model_is_taken_in_its_own_mode():
    torch.manual_seed(0)
    net = TruncatedForEvaluation(2, 2)
    assert bracket(net, seconds=0).certificate.metadata["supremum"] >= net(torch.eye(2)).norm() > 0.1
    net = ORNN(2, 2)
    plain = bracket(net, seconds=0)
    torch.nn.utils.parametrize.register_parametrization(net, "factors", torch.nn.Dropout())
    with pytest.raises(UnsupportedModel, match="eval"):
        bracket(net, seconds=0)
    assert bracket(net.eval(), seconds=0).upper == plain.upper


def test_what_the_recurrence_does_not_cover_is_refused(scalar, on_unit_ball):
    leaky, cut, complex_ = ORNN(1, 1), ORNN(1, 1), ORNN(1, 1)
    leaky.raw_leak = 2.0
    cut.truncation = -1.0
    complex_.h0 = torch.ones(1) * 1j
    infinite = ORNN(1, 1)
    infinite.h0.fill_(torch.inf)
    huge = scalar(B0=[1e200, 1e200])
    for net, cause in (
        (leaky, "leak"),
        (cut, "truncation"),
        (complex_, "complex"),
        (infinite, "h0"),
        (huge, "overflow"),
    ):
        with pytest.raises(ValueError, match=cause):
            on_unit_ball(net)


def test_a_replaced_property_is_refused(on_unit_ball):
    class Leakier(ORNN):
        leak = property(lambda self: 0.5)

    with pytest.raises(UnsupportedModel, match=r"ORNN\.leak"):
        on_unit_ball(Leakier(1, 1))


def test_one_output_that_differs_is_enough(on_unit_ball, monkeypatch):
    monkeypatch.setattr(ORNN, "forward", lambda self, X: self.states(X)[-1] * torch.tensor([1, 2]))
    with pytest.raises(UnsupportedModel, match="differs"):
        on_unit_ball(ORNN(2, 1))


def test_the_products_of_the_factors_carry_their_error(on_unit_ball, room, units):
    assert room(1 + on_unit_ball(ORNN(2, 1, rank=3)).error) >= units(5)


def test_a_bound_needs_a_ball_and_the_biases(scalar):
    net = scalar(B0=[1])
    with pytest.raises(ValueError, match="no bound holds for all"):
        bracket(net, any_biases=True)
    with pytest.raises(InvalidCertificate, match="only on a ball"):
        recheck(net, Certificate(bracket(net).certificate.metadata | {"radius": None}))
