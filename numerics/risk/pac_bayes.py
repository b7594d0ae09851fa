"""The PAC-Bayes-kl bound for a network with Gaussian noise on its parameters.

With probability 1 - z over N independent points, every posterior Q over the parameters satisfies

    kl(sample risk of Q || risk of Q) <= (KL(Q || P) + ln(2 sqrt(N) / z)) / N

for losses in [0, 1] and any prior P that does not depend on these points (Seeger; Maurer). P may depend on
other data: here it is centred on a checkpoint, and Q on the final parameters, with the same variance.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from numerics.devices import cpu_copy, cpu_float64
from numerics.risk.held_out import check_level, kl_inverse, risk_bound

# The noise levels on offer, relative to the root mean square of the prior's parameters.
_RELATIVE_NOISE = [10 ** (-step / 3) for step in range(16)]
# A draw's points only lower its variance, and the pilot's draws only choose the noise: any number is valid.
_POINTS_PER_DRAW = 32
_PILOT_DRAWS = 16
# The part of the failure probability that goes to the Monte Carlo bound on the sample risk.
_SAMPLING_SHARE = 0.5


@dataclass(frozen=True)
class PacBayesBound:
    """`upper` bounds the expected loss of the model with fresh N(0, noise²) added to every parameter.

    It is no bound for the model without noise. `divergence` is KL(Q || P) in nats, and `sample_risk` is
    an upper bound on the noisy model's mean loss over the given points.
    """

    upper: float
    noise: float
    divergence: float
    sample_risk: float


def pac_bayes_bound(
    model: nn.Module,
    prior: nn.Module,
    inputs: Tensor,
    targets: Tensor,
    *,
    loss: Callable[[Tensor, Tensor], Tensor],
    loss_max: float,
    confidence: float = 0.95,
    draws: int = 2000,
    seed: int = 0,
) -> PacBayesBound:
    """Bound the risk of the randomised `model`, which may have been trained on (`inputs`, `targets`).

    Both models are left unchanged, and may lie on different devices.

    Args:
        model: the trained network.
        prior: the same network at a checkpoint that never saw these N pairs.
        inputs: (N, ...), on the model's device.
        targets: (N, ...).
        loss: (outputs, targets) -> one value for each pair.
        loss_max: the losses are clipped to [0, loss_max].
        confidence: the probability with which the bound holds.
        draws: the noisy networks that are tried. This Monte Carlo step adds about 4 loss_max / draws.
        seed: seeds them.

    >>> model, prior = nn.Linear(1, 1, bias=False), nn.Linear(1, 1, bias=False)
    >>> model.weight.data, prior.weight.data = torch.tensor([[2.0]]), torch.tensor([[1.9]])
    >>> x = torch.linspace(-1, 1, 2000)[:, None]
    >>> def squared(outputs, targets):
    ...     return (outputs - targets).square().sum(1)
    >>> pac_bayes_bound(model, prior, x, 2 * x, loss=squared, loss_max=1, draws=200).upper < 0.06
    True
    """
    check_level(loss_max, confidence)
    if not 0 < len(inputs) == len(targets):
        raise ValueError(f"there are {len(inputs)} inputs and {len(targets)} targets: give N >= 1 of each")
    if draws < 1:
        raise ValueError(f"draws must be at least 1, not {draws}")
    distance, scale = _compare(model, prior)
    failure = 1 - confidence
    each_level = failure * (1 - _SAMPLING_SHARE) / len(_RELATIVE_NOISE)  # a union bound over the noises
    penalty = math.log(2 * math.sqrt(len(inputs)) / each_level)
    generator = torch.Generator().manual_seed(seed)

    def draw(noise: float) -> float:
        """The clipped mean loss of one noisy network on random points: its mean is the sample risk."""
        noisy = {
            name: value + noise * _normal_like(value, generator) for name, value in model.named_parameters()
        }
        chosen = torch.randint(len(inputs), (_POINTS_PER_DRAW,), generator=generator, device="cpu")
        outputs = torch.func.functional_call(model, noisy, (inputs[chosen],))
        losses = cpu_float64(loss(outputs, targets[chosen]), "the losses")
        if losses.shape != chosen.shape:
            raise ValueError(f"loss must give one value per pair, but gave shape {tuple(losses.shape)}")
        return min(float(losses.nan_to_num(nan=loss_max).clamp(0, loss_max).mean()), loss_max)

    def bound(noise: float, sample_risk: float) -> PacBayesBound:
        divergence = (distance / noise) ** 2 / 2
        upper = loss_max * kl_inverse(sample_risk / loss_max, (divergence + penalty) / len(inputs))
        return PacBayesBound(upper, noise, divergence, sample_risk)

    def pilot(noise: float) -> float:
        return bound(noise, sum(draw(noise) for _ in range(_PILOT_DRAWS)) / _PILOT_DRAWS).upper

    with torch.no_grad(), _evaluating(model):
        _refuse_batch_statistics(model)
        noise = min((scale * relative for relative in _RELATIVE_NOISE), key=pilot)
        sampled = [draw(noise) for _ in range(draws)]
    return bound(noise, risk_bound(sampled, loss_max, 1 - failure * _SAMPLING_SHARE))


def _normal_like(tensor: Tensor, generator: torch.Generator) -> Tensor:
    """Standard normal numbers, drawn on the CPU so that the seed means the same on every device."""
    return torch.randn(tensor.shape, generator=generator, dtype=tensor.dtype, device="cpu").to(tensor.device)


def _compare(model: nn.Module, prior: nn.Module) -> tuple[float, float]:
    """The distance between the two parameter vectors, and a scale that depends on the prior alone."""
    after = dict(model.named_parameters())
    before = dict(prior.named_parameters())
    if not after or _shapes(after) != _shapes(before):
        raise ValueError("the model and the prior must have parameters, with the same names and shapes")
    if all(after[name].data_ptr() == before[name].data_ptr() for name in after):
        raise ValueError("the prior shares its memory with the model: copy.deepcopy it before the training")
    fixed = _not_randomised(prior)
    for name, value in _not_randomised(model).items():
        if name not in fixed or not _same_values(value, fixed[name], name):
            raise ValueError(
                f"the tensor {name} differs from the prior's, and only parameters are randomised: "
                "freeze it (BatchNorm in eval mode) while training on these pairs"
            )
    start = torch.cat([cpu_float64(before[name], name).ravel() for name in after])
    end = torch.cat([cpu_float64(after[name], name).ravel() for name in after])
    if not (start.isfinite().all() and end.isfinite().all()):
        raise ValueError("the model or the prior has a parameter that is NaN or infinite")
    return float((end - start).norm()), float(start.square().mean().sqrt()) or 1.0


def _same_values(tensor: Tensor, other: Tensor, name: str) -> bool:
    """Whether `other` equals `tensor` once it is rounded to its type."""
    return cpu_copy(tensor, name).to(tensor.dtype).equal(cpu_copy(other, name).to(tensor.dtype))


def _not_randomised(model: nn.Module) -> dict[str, Tensor]:
    """The other tensors that a prediction may depend on: buffers, extra state and plain attributes."""
    found = dict(model.named_buffers())
    found |= {name: value for name, value in model.state_dict().items() if name.endswith("_extra_state")}
    for prefix, module in model.named_modules():
        # What hooks such as those of pruning derive from a parameter is randomised with it.
        derived = {name.rpartition("_")[0] for name, _ in module.named_parameters(recurse=False)}
        found |= {
            f"{prefix}.{name}".lstrip("."): value
            for name, value in vars(module).items()
            if name not in derived
        }
    return {
        name: value
        for name, value in found.items()
        if isinstance(value, Tensor) and not name.endswith("num_batches_tracked")
    }


def _refuse_batch_statistics(model: nn.Module) -> None:
    for name, module in model.named_modules():
        if not isinstance(module, nn.modules.batchnorm._BatchNorm):
            continue
        if module.training or module.running_mean is None:
            raise ValueError(
                f"{name or 'the model'} normalises by the batch's statistics even in eval mode, so a pair's "
                "loss depends on the other pairs: give it running statistics"
            )


def _shapes(parameters: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {name: value.shape for name, value in parameters.items()}


@contextmanager
def _evaluating(model: nn.Module) -> Iterator[None]:
    modes = {module: module.training for module in model.modules()}
    try:
        model.eval()
        yield
    finally:
        for module, mode in modes.items():
            module.training = mode
