"""A float64 copy of a model that computes what the model does, and leaves the model alone.

`copy.deepcopy` shares functions, so a hook that closes over `self` would act on the original, while the copy
read stale values of its own. Such functions are bound to the copy here, and `Original` watches other routes.
"""

import copy
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from types import BuiltinMethodType, CellType, FunctionType, MethodType
from typing import Any

import torch
from torch import Tensor, nn

from numerics.devices import FaultyCopy, check_copy, cpu_copy
from numerics.lipschitz_bounds.capture.shadow import address
from numerics.lipschitz_bounds.capture.widening import is_narrow
from numerics.lipschitz_bounds.core.exceptions import UnsupportedModel

MAX_PARAMETERS = 150_000_000
# deepcopy takes six frames for each level of modules, and Python allows 1,000.
MAX_NESTING = 128


class Original:
    """The parts of the user's model, as they were when it was copied."""

    def __init__(self, parts: list[Any]) -> None:
        self._contents = [(now, _snapshot(now)) for now in _containers(parts)]
        self._tensors = {address(part): part for part in parts if address(part)}
        self._parameters = {address(part) for part in parts if isinstance(part, nn.Parameter)}

    def forbids(self, value: object, *, written: bool) -> bool:
        """Whether the copy must keep off `value`. Of the original's tensors, it may only read parameters."""
        return address(value) in self._tensors and (written or address(value) not in self._parameters)

    def restore(self) -> bool:
        """Undo any change to its attributes, dictionaries and lists. Returns whether there was one."""
        changed = [(now, then) for now, then in self._contents if _identities(now) != _identities(then)]
        for now, then in changed:
            now.clear()
            if isinstance(now, dict):
                now.update(then)
            else:
                now.extend(then)
        return bool(changed)


def _containers(parts: Iterable[Any]) -> Iterator[Any]:
    for part in parts:
        if isinstance(part, dict | list):
            yield part
        elif not isinstance(part, Tensor) and isinstance(getattr(part, "__dict__", None), dict):
            yield vars(part)


def _identities(container: Any) -> list[int]:
    items = [*container, *container.values()] if isinstance(container, dict) else container
    return [id(item) for item in items]


def _snapshot(container: Any) -> Any:
    return dict(container) if isinstance(container, dict) else list(container)


def float64_copy(model: nn.Module, narrow: Collection[str] = ()) -> tuple[nn.Module, Original]:
    """The copy, on the CPU and with its hooks; and what it must not touch.

    The buffers named in `narrow` keep their type. So do plain attributes narrower than float32, which
    `model.double()` leaves alone.
    """
    check_nesting(model)
    registered = dict([*model.named_parameters(), *model.named_buffers()])
    _check_tensors(list(registered.items()))
    loose = _loose_tensors(model)
    tensors = [*registered.values(), *loose.values()]
    kept = {*narrow, *(name for name, tensor in loose.items() if is_narrow(tensor))}
    copies: dict[int, Any] = {}
    try:
        for name, tensor in (loose | registered).items():
            wide = cpu_copy(tensor, name)
            wide = wide.to(torch.complex128) if wide.is_complex() else wide
            copied = wide.to(tensor.dtype) if name in kept else wide
            copies[id(tensor)] = nn.Parameter(copied, False) if isinstance(tensor, nn.Parameter) else copied
        twin = _deep_copy(model, copies)
    except FaultyCopy as error:
        raise UnsupportedModel(str(error)) from None
    parts = [*tensors, *copies.pop(id(copies), [])]  # That is where deepcopy keeps all that it has copied.
    _rebind(copies)
    return twin, Original(parts)


def _deep_copy(model: nn.Module, copies: dict[int, Any]) -> nn.Module:
    """A copy with the tensors `copies`. Modules that copy their own, as scripted ones do, are checked."""
    given = {id(tensor) for tensor in copies.values()}
    try:
        with torch.no_grad():
            twin = copy.deepcopy(model, copies)
    except Exception as error:
        raise UnsupportedModel(f"the model cannot be copied by copy.deepcopy: {error}") from error
    for module in twin.modules():
        if isinstance(module, torch.jit.ScriptModule):
            module.cpu().double()
    originals = dict([*model.named_parameters(), *model.named_buffers()])
    for name, tensor in [*twin.named_parameters(), *twin.named_buffers()]:
        if id(tensor) not in given and name in originals:
            check_copy(tensor, originals[name], name)
    return twin


def _loose_tensors(model: nn.Module) -> dict[str, Tensor]:
    """The tensors that modules hold as plain attributes."""
    return {
        f"{prefix}.{name}".lstrip("."): value
        for prefix, module in model.named_modules()
        for name, value in vars(module).items()
        if isinstance(value, Tensor)
    }


def check_nesting(model: nn.Module) -> None:
    if any(name.count(".") >= MAX_NESTING for name, _ in model.named_modules()):
        raise ValueError(f"the model's modules are nested too deeply: the limit is {MAX_NESTING} levels")


def _check_tensors(named: list[tuple[str, Tensor]]) -> None:
    for name, tensor in named:
        if nn.parameter.is_lazy(tensor) or tensor.is_meta:
            raise ValueError(f"{name} has no values yet; load the weights, or run the model once")
        if type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__:
            raise UnsupportedModel(
                f"{name} is a {type(tensor).__name__}, which redefines PyTorch's operations"
            )
    if (count := sum(tensor.numel() for _, tensor in named)) > MAX_PARAMETERS:
        raise ValueError(f"the model is too large: {count:,} parameters, and the limit is {MAX_PARAMETERS:,}")
    for name, tensor in named:
        # A buffer may hold an infinite limit or mask; the rules refuse it if it acts as a coefficient.
        if tensor.layout == torch.strided:
            broken = ~tensor.isfinite() if isinstance(tensor, nn.Parameter) else tensor.isnan()
            if broken.any():
                raise ValueError(f"{name} holds NaN or infinite values; check the training run or the file")


def _rebind(copies: dict[int, Any]) -> None:
    """Make the functions that the copied parts hold refer to the copy."""
    seen: list[Any] = []
    for container in list(_containers(copies.values())):
        entries = container.items() if isinstance(container, dict) else enumerate(container)
        for key, value in list(entries):
            if (bound := _rebound(value, copies, seen)) is not value:
                container[key] = bound


def _rebound(value: Any, copies: dict[int, Any], seen: list[Any]) -> Any:
    """`value`, referring to the copy wherever it referred to the original. If it did not, `value` itself."""
    if id(value) in copies:
        return copies[id(value)]
    if type(value) not in (tuple, BuiltinMethodType, CellType, FunctionType, MethodType, partial):
        return value
    copies[id(value)] = value  # A function's closure may hold the function.
    seen.append(value)  # Otherwise its id could be used again.
    old = _pieces(value)
    new = [_rebound(piece, copies, seen) for piece in old]
    if _identities(new) != _identities(old):
        copies[id(value)] = _rebuilt(value, new)
    return copies[id(value)]


def _pieces(value: Any) -> list[Any]:
    match value:
        case FunctionType():
            return [value.__defaults__, value.__closure__, *(value.__kwdefaults__ or {}).values()]
        case MethodType():
            return [value.__func__, value.__self__]
        case BuiltinMethodType():
            return [value.__self__]
        case partial():
            return [value.func, value.args, *value.keywords.values()]
        case CellType():
            with suppress(ValueError):  # The cell is empty.
                return [value.cell_contents]
            return []
    return list(value)


def _rebuilt(value: Any, pieces: list[Any]) -> Any:
    match value:
        case FunctionType():
            function = FunctionType(value.__code__, value.__globals__, value.__name__, *pieces[:2])
            function.__kwdefaults__ = dict(zip(value.__kwdefaults__ or {}, pieces[2:], strict=True))
            vars(function).update(vars(value))
            return function
        case partial():
            return partial(pieces[0], *pieces[1], **dict(zip(value.keywords, pieces[2:], strict=True)))
        case BuiltinMethodType():
            return getattr(pieces[0], value.__name__)
        case tuple():
            return tuple(pieces)
    return type(value)(*pieces)
