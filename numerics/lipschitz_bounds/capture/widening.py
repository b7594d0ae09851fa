"""Runs a model in float64, as `model.double()` would if it held no float32 of its own."""

from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

WIDER = {torch.float32: torch.float64, torch.complex64: torch.complex128}


def is_narrow(value: object) -> bool:
    """Whether `value` is a tensor of a floating type below float32, such as float16 or bfloat16."""
    return isinstance(value, Tensor) and value.is_floating_point() and value.element_size() < 4


def is_widened(tensor: Tensor) -> bool:
    """Whether `tensor` is real or complex, in less than double precision."""
    return (tensor.is_floating_point() or tensor.is_complex()) and tensor.dtype not in WIDER.values()


class Float64(TorchDispatchMode):
    """Keeps a run in float64, also where the model makes, casts or closes over float32 tensors.

    What the model keeps in a narrower type stays in it, so that its rounding is seen.
    """

    def __init__(self) -> None:
        super().__init__()
        self.widened_float32 = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise the first operation imports the compiler, which takes seconds.

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        with torch._C.DisableTorchFunction():
            kwargs = dict(kwargs or {})
            self.inspect(func, args, kwargs)
            if func is torch.ops.aten._assert_tensor_metadata.default:
                return None  # torch.export pins each cast to the dtype that it saw.
            if func.is_view and func is not torch.ops.aten.lift_fresh.default:
                return self.run(func, args, kwargs)
            if kwargs.get("dtype") in WIDER:
                kwargs["dtype"] = WIDER[kwargs["dtype"]]
                self.widened_float32 = True
            if _gives_narrow(func, args, kwargs):
                return self.run(func, args, kwargs)
            written = int(func.overloadpacket.__name__.endswith("_"))
            args = (*args[:written], *tree_map_only(Tensor, self._widened, args[written:]))
            if _scales_a_mask(func, args):
                args = (
                    self.run(torch.ops.aten._to_copy.default, args[:1], {"dtype": torch.float64}),
                    *args[1:],
                )
            result = self.run(func, args, kwargs)
            if func._schema.is_mutable or is_narrow(result):
                return result
            return tree_map_only(Tensor, self._widened, result)

    def inspect(self, func: Any, args: Any, kwargs: dict[str, Any]) -> None:
        """See an operation's arguments before they are widened."""

    def run(self, func: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        return func(*args, **kwargs)

    def _widened(self, tensor: Tensor) -> Tensor:
        self.widened_float32 |= tensor.dtype in WIDER
        if not is_widened(tensor):
            return tensor
        return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def _scales_a_mask(func: Any, args: Any) -> bool:
    """Whether truth values meet a Python float, which torch would round to float32."""
    is_arithmetic = func.overloadpacket.__name__ in ("add", "sub", "rsub", "mul", "div")
    return is_arithmetic and getattr(args[0], "dtype", None) == torch.bool and isinstance(args[1], float)


def _gives_narrow(func: Any, args: Any, kwargs: dict[str, Any]) -> bool:
    """Whether a narrow operand decides the result's type, as it does beside a float64 without axes."""
    if func._schema.is_mutable or not any(map(is_narrow, tree_leaves(args))):
        return False
    try:
        return any(map(is_narrow, tree_leaves(func(*args, **kwargs))))
    except RuntimeError:
        return False  # It needs operands of one type, which widening gives it.
