import copy

import pytest
import torch
from torch import nn
from torch.nn.utils import parametrizations, prune

from nets import regularisers

pytestmark = pytest.mark.filterwarnings("ignore:.*weight_norm.*deprecated")


def own_hook(layer):
    layer.raw = layer._parameters.pop("weight")
    layer.weight = layer.raw.detach()

    def compute(layer, inputs, keywords):
        layer.weight = layer.raw.tanh()

    layer.register_forward_pre_hook(compute, with_kwargs=True)
    return layer


COMPUTED = {
    "spectral hook": nn.utils.spectral_norm,
    "weight-norm hook": nn.utils.weight_norm,
    "pruning": lambda layer: prune.random_unstructured(layer, "weight", 0.3),
    "own hook": own_hook,
    "spectral parametrisation": parametrizations.spectral_norm,
    "weight-norm parametrisation": parametrizations.weight_norm,
}
PENALTIES = {
    "decay": regularisers.WeightDecay,
    "spectral": regularisers.SpectralNorm,
    "srip": regularisers.SRIP,
    "wo": regularisers.WeightOrthogonality,
    "jo": lambda model, beta: regularisers.JacobianOrthogonality(model, beta=beta, exact=True),
    "bound": lambda model, beta: regularisers.LipschitzBound(model, (2, 3), beta=beta),
}


def network(wrap):
    return nn.Sequential(wrap(nn.ConvTranspose1d(2, 3, 2)), nn.Tanh(), nn.Flatten(), wrap(nn.Linear(12, 4)))


@pytest.mark.parametrize("kind", COMPUTED)
@pytest.mark.parametrize("name", PENALTIES)
def test_a_penalty_sees_the_weight_that_the_next_call_uses(kind, name):
    model = network(COMPUTED[kind]).double()
    model.load_state_dict(network(COMPUTED[kind]).state_dict())
    inputs = torch.randn(5, 2, 3).double()
    state = copy.deepcopy(model.state_dict())
    value = PENALTIES[name](model, beta=1.0)(inputs)
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)

    plain = network(lambda layer: layer).double()
    with nn.utils.parametrize.cached():
        model(inputs)
        for index in (0, 3):
            del plain[index].weight
            plain[index].register_buffer("weight", model[index].weight)
            plain[index].bias = model[index].bias
    expected = PENALTIES[name](plain, beta=1.0)(inputs)
    torch.testing.assert_close(value, expected)
    gradients = [
        torch.autograd.grad(each, list(model.parameters()), materialize_grads=True)
        for each in (value, expected)
    ]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("kind", COMPUTED)
def test_the_order_of_penalty_and_loss_does_not_matter(kind):
    def trained(penalty_first):
        torch.manual_seed(0)
        model = network(COMPUTED[kind])
        inputs = torch.randn(5, 2, 3)
        for _ in range(50):
            model(inputs)
        penalty = regularisers.WeightOrthogonality(model, beta=0.1)
        optimiser = torch.optim.SGD(model.parameters(), 0.01)
        for _ in range(3):
            optimiser.zero_grad()
            if penalty_first:
                (penalty() + model(inputs).square().mean()).backward()
            else:
                (model(inputs).square().mean() + penalty()).backward()
            optimiser.step()
        return list(model.parameters())

    # After the model's call, a spectral norm's power iteration is one step further.
    tolerance = 1e-3 if "spectral" in kind else 1e-6
    torch.testing.assert_close(trained(True), trained(False), atol=tolerance, rtol=0)


@pytest.mark.parametrize("kind", COMPUTED)
@pytest.mark.parametrize(
    "make", [lambda layer: regularisers.Parseval(layer, beta=0.1), regularisers.SingularValueClipping]
)
def test_a_constraint_refuses_a_computed_weight_whenever_it_became_one(kind, make):
    layer = nn.Linear(3, 3)
    constraint = make(layer)
    COMPUTED[kind](layer)
    for call in (constraint.step, lambda: make(layer)):
        with pytest.raises(ValueError, match="Linear is computed"):
            call()


def test_a_weight_that_is_assigned_from_outside_is_refused():
    layer = nn.Linear(3, 3)
    layer.weight = 2 * layer._parameters.pop("weight")
    with pytest.raises(ValueError, match=r"Linear\(in_features=3.*out of date"):
        regularisers.WeightDecay(layer, beta=1)()
