"""A model as a chain of layers, for a penalty that must be a bound on its Lipschitz constant."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NoReturn

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from nets.regularisers.computed import weight_of
from nets.regularisers.layers import Layer, Transposed, run_aside

# Functions whose slopes lie in [0, 1], by their names in torch. Leaky kinds are among them if their slope is.
GENTLE = {"relu", "relu6", "tanh", "sigmoid", "hardtanh", "hardsigmoid", "softplus", "softshrink", "softsign"}
GENTLE |= {"clamp", "clamp_min", "clamp_max", "clone", "contiguous", "dropout", "dropout1d", "dropout2d"}
LEAKY = {"leaky_relu": "negative_slope", "elu": "alpha"}
RESHAPES = {"flatten", "unflatten", "view", "reshape", "pixel_shuffle", "pixel_unshuffle"}


@dataclass
class Stage:
    """A layer, the batch norm that follows it at once, and whether it reads the last stage's channels."""

    layer: Layer
    follows_on: bool
    norm: _BatchNorm | None = None

    @property
    def resamples(self) -> bool:
        return not isinstance(self.layer, nn.Linear) and set(self.layer.stride) != {1}

    @property
    def border(self) -> str:
        return getattr(self.layer, "padding_mode", "zeros")

    def kernel(self) -> Tensor:
        """(outputs, inputs, *taps), with the norm's scale in eval mode, and in at least single precision.

        A stride's phases count as channels. With a dilation the stride is ignored, which only adds outputs
        or inputs.
        """
        kernel = self._at_every_position()
        if isinstance(self.layer, nn.Linear) or not self.resamples or set(self.layer.dilation) != {1}:
            return kernel
        return _by_phases(kernel, self.layer.stride, 0 if isinstance(self.layer, Transposed) else 1)

    def _at_every_position(self) -> Tensor:
        kernel = weight_of(self.layer)
        kernel = kernel.to(torch.promote_types(kernel.dtype, torch.float32))
        if not isinstance(self.layer, nn.Linear):
            blocks = kernel.unflatten(0, (self.layer.groups, -1))
            identity = torch.eye(len(blocks), dtype=kernel.dtype, device=kernel.device)
            kernel = torch.einsum("goi...,gh->gohi...", blocks, identity).flatten(2, 3).flatten(0, 1)
        if isinstance(self.layer, Transposed):
            kernel = kernel.transpose(0, 1).flip(list(range(2, kernel.ndim)))
        if self.norm is None or self.norm.running_var is None:
            return kernel
        scale = (self.norm.running_var + self.norm.eps).rsqrt() * (
            self.norm.weight if self.norm.affine else 1
        )
        return kernel * scale.view(-1, *[1] * (kernel.ndim - 1))


def _by_phases(kernel: Tensor, strides: Sequence[int], channel_axis: int) -> Tensor:
    """The kernel of stride 1 with the same norm, which has a channel for each phase of the finer image."""
    for axis, stride in enumerate(strides, start=2):
        taps = kernel.movedim(axis, -1)
        taps = nn.functional.pad(taps, (0, -taps.shape[-1] % stride))
        phases = [taps[..., phase::stride].movedim(-1, axis) for phase in range(stride)]
        kernel = torch.cat(phases, channel_axis)
    return kernel


def stages_of(model: nn.Module, layers: Sequence[Layer], inputs: Tensor) -> list[Stage]:
    """The stages in the order in which they run. Raises ValueError unless the model is such a chain."""
    follower = _Follower(inputs)
    norms = [module for module in model.modules() if isinstance(module, _BatchNorm)]
    with ExitStack() as stack, torch.no_grad():
        for module in [*layers, *norms]:
            stack.enter_context(module.register_forward_pre_hook(follower.enter))
            stack.enter_context(module.register_forward_hook(follower.leave))
        stack.enter_context(model.register_forward_hook(follower.finish))
        stack.enter_context(follower)
        run_aside(model, inputs)
    return follower.stages


class _Follower(TorchFunctionMode):
    """Follows the one tensor that a chain hands from each operation to the next."""

    def __init__(self, inputs: Tensor) -> None:
        super().__init__()
        self.stages: list[Stage] = []
        self._flow = [inputs]
        self._is_inside = False
        self._is_fresh = False  # whether the last tensor comes straight from a layer
        self._is_reshaped = True

    def enter(self, module: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        self._check_is_last(inputs[0])
        self._is_inside = True

    def leave(self, module: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        if isinstance(module, _BatchNorm):
            if not self._is_fresh or module.running_var is None:
                _refuse("a batch norm must follow a layer at once, and keep running statistics")
            self.stages[-1].norm = module
        elif isinstance(module, Layer):
            self.stages.append(Stage(module, follows_on=not self._is_reshaped))
            _check_border(self.stages[-1], keeps_size=output.shape[2:] == inputs[0].shape[2:])
        self._flow.append(output)
        self._is_inside = False
        self._is_fresh = isinstance(module, Layer)
        self._is_reshaped = False

    def finish(self, model: nn.Module, inputs: tuple[Tensor, ...], output: object) -> None:
        self._check_is_last(output)

    def _check_is_last(self, value: object) -> None:
        if value is not self._flow[-1]:
            _refuse("it has a skip or a branch; give the chain inside it")

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        read = [leaf for leaf in tree_leaves((args, kwargs)) if any(leaf is known for known in self._flow)]
        if self._is_inside or not read or not any(isinstance(leaf, Tensor) for leaf in tree_leaves(result)):
            return result
        for tensor in read:
            self._check_is_last(tensor)
        name = func.__name__.removesuffix("_")
        if name in RESHAPES:
            self._is_reshaped = True
        elif name not in GENTLE and not (name in LEAKY and 0 <= _leak(name, args, kwargs) <= 1):
            _refuse(f"{name} is no activation with slopes in [0, 1]")
        self._flow.append(result)
        self._is_fresh = False
        return result


def _check_border(stage: Stage, *, keeps_size: bool) -> None:
    """Refuse one that copies entries, which the frequencies do not describe."""
    if stage.border not in ("zeros", "circular"):
        _refuse(f"its padding is by {stage.border}, not by zeros or circular")
    if stage.border == "circular" and (stage.resamples or not keeps_size):
        _refuse("a layer with circular padding changes the size")


def _leak(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> float:
    return args[1] if len(args) > 1 else kwargs.get(LEAKY[name], 0)


def _refuse(reason: str) -> NoReturn:
    raise ValueError(f"a target needs a chain of layers and activations, but in this model {reason}")
