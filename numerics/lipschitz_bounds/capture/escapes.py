"""Watches the Python calls of a recorded run, for values that leave without an ATen operation."""

from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from numerics.lipschitz_bounds.capture import declared, selections
from numerics.lipschitz_bounds.capture.arithmetic_rules import BATCH_STATISTICS, RULES
from numerics.lipschitz_bounds.capture.recorder import ESCAPED, Recorder
from numerics.lipschitz_bounds.core.exceptions import Refusal

# Python methods that hand out values, or the memory that holds them, without an ATen operation.
ESCAPES = {
    *("item", "tolist", "numpy", "apply_", "map_", "map2_", "data_ptr", "storage", "untyped_storage"),
    *("__array__", "__dlpack__", "__bool__", "__float__", "__int__", "__index__", "__complex__"),
    *("__repr__", "__format__", "__reduce_ex__", "__deepcopy__"),
}
# Functions that read whole numbers straight from a tensor's memory, and take them as lengths or places.
READS_LENGTHS = {
    *("tensor_split", "pack_padded_sequence", "pad_packed_sequence", "ctc_loss"),
    *("lstm", "gru", "rnn_tanh", "rnn_relu"),
}


class Guard(TorchFunctionMode):
    """Refuses the Python calls through which a value could leave the recorder's sight."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self.recorder = recorder

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        recorder = self.recorder
        kwargs = kwargs or {}
        recorder.call = getattr(func, "__name__", "")
        name = recorder.call.strip("_")
        arguments = [*args, *kwargs.values()]
        if func is torch.nn.functional.batch_norm and kwargs.get("training"):
            recorder.refuse(name, BATCH_STATISTICS)  # It would fail on a batch of one before any operation.
        if func is torch.nn.functional.softsign and recorder.tape.varies(args[0]):
            return self._softsign(args[0])
        if func is declared.applied:
            return self._declared(*args)
        if found := [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, selections.Selection)]:
            with self:
                return selections.called(func, args, kwargs, found[0])
        if recorder.call == "__getitem__" and self._is_varying_mask(*args):
            return selections.Selection(recorder, args[0].clone(), args[1].clone())
        if recorder.call in ("__getitem__", "__setitem__") and self._lists_varying_places(args[1]):
            recorder.refuse("index", ESCAPED)
        if recorder.call in ESCAPES and self._varies(arguments):
            recorder.refuse(name, ESCAPED)
        whole = [leaf for leaf in arguments if isinstance(leaf, Tensor) and leaf.dtype == torch.int64]
        if name in READS_LENGTHS and self._varies(whole):
            recorder.refuse(name, ESCAPED)
        # Autocast passes over float64, but would round what the model itself has in float32.
        if recorder.widened_float32 and torch.is_autocast_enabled("cpu") and self._varies(arguments):
            recorder.refuse(name, "autocast may round its float32 operands to half precision")
        result = func(*args, **kwargs)
        # Constructors such as torch.tensor read the entries of a list behind the recorder's back.
        is_constant = isinstance(result, Tensor) and result.numel() and not recorder.tape.varies(result)
        if is_constant and self._varies([item for item in arguments if isinstance(item, list | tuple)]):
            recorder.refuse(name, ESCAPED)
        return result

    def _varies(self, arguments: list[Any]) -> bool:
        return any(map(self.recorder.tape.varies, tree_leaves(arguments)))

    def _lists_varying_places(self, index: Any) -> bool:
        """In `x[:, [i, j]]`, torch builds the index as a constructor would."""
        parts = index if isinstance(index, tuple) else (index,)
        listed = tree_leaves([part for part in parts if isinstance(part, list | tuple)])
        return self._varies([leaf for leaf in listed if isinstance(leaf, Tensor) and leaf.numel() == 1])

    def _is_varying_mask(self, x: Tensor, index: Any) -> bool:
        return self.recorder.tape.varies(index) and (index.dtype, index.shape) == (torch.bool, x.shape)

    def _declared(self, x: Tensor, operator: declared.DeclaredOperator, is_adjoint: bool) -> Tensor:
        recorder = self.recorder
        if not recorder.tape.varies(x):
            with self:  # Its result passes for a constant, unless it is seen to read an input.
                return declared.called(x, operator, is_adjoint)
        recorder.label("adjoint" if is_adjoint else "declared")
        recorder.tape.name = recorder.labels.get(operator, recorder.tape.name)
        recorder.call = ""
        try:
            with recorder.aside():
                return declared.recorded(recorder.tape, x, operator, is_adjoint)
        except Refusal as reason:
            recorder.refuse("the declared operator", reason)

    def _softsign(self, x: Tensor) -> Tensor:
        """ATen has no such operation: it would arrive as a quotient, whose bound is less sharp."""
        tape = self.recorder.tape
        self.recorder.label("softsign")
        with self.recorder.aside():
            value = torch.nn.functional.softsign(x)
            tape.write(value, RULES["softsign"](tape, {"self": x}, x.shape))
        return value
