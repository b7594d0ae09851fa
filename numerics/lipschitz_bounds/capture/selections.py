"""`out[mask] = f(x[mask])` for a mask that depends on the input, recorded as `where(mask, f(x), out)`."""

import operator
from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor

from numerics.lipschitz_bounds.capture.recorder import Recorder
from numerics.lipschitz_bounds.graph.rewriting.duplicates import originals

# Functions of one entry that may be applied to a selection, beside arithmetic.
FUNCTIONS = {"abs", "sign", "sgn", "relu", "clamp", "neg", "exp", "log", "sqrt", "tanh", "sigmoid", "pow"}
ARITHMETIC = ("add", "sub", "mul", "truediv", "pow")
OTHER_USE = (
    "a mask that depends on the input may only select entries that are written back under the same mask"
)


class Selection:
    """Stands for `whole[mask]`, and holds all of `whole`. Its length cannot be read."""

    def __init__(self, recorder: Recorder, whole: Tensor, mask: Tensor) -> None:
        self.recorder = recorder
        self.whole = whole
        self.mask = mask

    def applied(self, function: Callable[..., Tensor], *operands: Any, **options: Any) -> "Selection":
        """`function` of selections under this mask, and of single numbers."""
        wholes = {key: self.unwrapped(value) for key, value in options.items()}
        return Selection(self.recorder, function(*map(self.unwrapped, operands), **wholes), self.mask)

    def unwrapped(self, operand: Any) -> Any:
        if isinstance(operand, Selection):
            self.check_mask(operand.mask)
            return operand.whole
        if isinstance(operand, Tensor) and operand.numel() != 1:
            self.refuse()
        return operand

    def check_mask(self, mask: Any) -> None:
        if not isinstance(mask, Tensor) or (mask.shape, mask.dtype) != (self.mask.shape, torch.bool):
            self.refuse()
        with self.recorder.aside():
            first, second = (self.recorder.tape.read(own) for own in (self.mask, mask))
            same = originals(self.recorder.tape.graph)
        if same[first] != same[second]:
            self.refuse()

    def refuse(self, *_: object) -> NoReturn:
        self.recorder.refuse("index", OTHER_USE)

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Its presence lets the object through torch's parser of arguments, to `Guard`."""
        return NotImplemented

    def __getattr__(self, name: str) -> Any:
        if name not in FUNCTIONS:
            self.refuse()
        return lambda *operands, **options: self.applied(getattr(torch, name), self, *operands, **options)

    def __neg__(self) -> "Selection":
        return self.applied(operator.neg, self)

    def __abs__(self) -> "Selection":
        return self.applied(operator.abs, self)

    __len__ = __bool__ = __iter__ = __getitem__ = __float__ = __eq__ = __ne__ = refuse


def _forward(function: Callable[..., Tensor]) -> Callable[..., Selection]:
    return lambda self, other: self.applied(function, self, other)


def _reflected(function: Callable[..., Tensor]) -> Callable[..., Selection]:
    return lambda self, other: self.applied(function, other, self)


for _name in ARITHMETIC:
    setattr(Selection, f"__{_name}__", _forward(getattr(operator, _name)))
    setattr(Selection, f"__r{_name}__", _reflected(getattr(operator, _name)))
    # Without it, `v *= 2` would bind a new selection, and other names of v would keep the old entries.
    setattr(Selection, f"__i{_name}__", _forward(getattr(operator, f"i{_name}")))


def called(func: Any, args: Any, kwargs: dict[str, Any], selection: Selection) -> Any:
    """A function of torch on arguments among which `selection` is."""
    name = func.__name__
    if name == "__setitem__" and args[2] is selection:
        target, mask, _ = args
        selection.check_mask(mask)
        target.copy_(torch.where(mask, selection.whole, target))
        return None
    if name not in FUNCTIONS | {*ARITHMETIC, "div"} or "out" in kwargs:
        selection.refuse()
    return selection.applied(func, *args, **kwargs)
