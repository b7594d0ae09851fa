"""`lipschitz` and `recheck`: they check their arguments, and hand the model to its kind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from numerics.devices import cpu_by_default
from numerics.lipschitz_bounds.bracket import Bracket
from numerics.lipschitz_bounds.budget import SearchOptions, TimeBudget
from numerics.lipschitz_bounds.core.certificate import Certificate, check_format, confirm
from numerics.lipschitz_bounds.core.exceptions import InvalidCertificate
from numerics.lipschitz_bounds.core.scope import (
    Box,
    Neighbourhood,
    Scope,
    checked_open_shape,
    least_of,
    open_axes_of,
)
from numerics.lipschitz_bounds.core.signature import ONE_INPUT
from numerics.lipschitz_bounds.examples import checked_starts, read_examples, real_values
from numerics.lipschitz_bounds.kinds import kind_for, kind_of, scope_of


def lipschitz(
    model: nn.Module,
    input_shape: Sequence[int | None] | int | None = None,
    seconds: float = 10,
    *,
    center: Tensor | ArrayLike | None = None,
    radius: float | None = None,
    tolerance: float = 1e-4,
    seed: int = 0,
    reproducible: bool = False,
    any_biases: bool = False,
    example_inputs: Tensor | Sequence[Tensor] | None = None,
    wrt: int = 0,
    box: tuple[Tensor | ArrayLike, Tensor | ArrayLike] | None = None,
    at_most: float | None = None,
    starts: Tensor | ArrayLike | None = None,
) -> Bracket:
    """Bracket the least L with |f(x) - f(y)| <= L |x - y| in l2.

    The upper bound is proved, and the lower one is measured on a pair of inputs. For a `nets.ORNN`, also with
    a head, x and y are measured in the operator norm, and lie in its unit ball unless another is given.

    Args:
        model: maps (batch, *input_shape) to tensors. It is taken in the mode that it is in, and is
            left unchanged.
        input_shape: that of one input, without the batch axis. With None for some lengths, as in
            (1, None, None), the upper bound holds for all of them.
        seconds: both ends improve for this long, unless the bracket closes or every method is spent.
        center: (*input_shape). With `radius`, x and y range over that ball only.
        radius: that of the ball.
        tolerance: the bracket is closed at upper <= (1 + tolerance) lower.
        seed: seeds the search for the witness.
        reproducible: count `seconds` in estimated work and not by the clock, so that the result does not
            depend on the machine's load.
        any_biases: make the upper bound hold whatever constants are added to values that depend on the
            input, as a layer's bias is. A bias within a factor that does not depend on the input, as in
            `x * linear(embedding)`, keeps its value. The lower bound is for the model as it is.
        example_inputs: in place of `input_shape`, the model's arguments with a batch axis. They may be
            several, or complex.
        wrt: which of them x and y are. The upper bound holds for all values of the others
            at which their roots, logarithms and quotients are defined.
        box: (low, high), which broadcast to an input. Then x and y have their entries between the two.
        at_most: stop once the upper bound is at most this, or the lower one is above it.
        starts: (count, *input_shape), your own inputs, or a list of them. The lower bound is at least the
            slope at each of them, as it is at `center`.

    Raises:
        UnsupportedModel: for an operation without a sound bound. The message names it.

    >>> layer = nn.Linear(2, 1)
    >>> layer.weight.data = torch.tensor([[3.0, 4.0]])
    >>> bracket = lipschitz(nn.Sequential(layer, nn.ReLU()), (2,))
    >>> round(bracket.lower, 6), round(bracket.upper, 6)
    (5.0, 5.0)
    """
    options = SearchOptions(TimeBudget(seconds, reproducible=reproducible), tolerance, seed, at_most)
    kind = kind_for(model)
    with _plain_torch():
        signature = ONE_INPUT
        if example_inputs is not None:
            if input_shape is not None:
                raise ValueError("give input_shape or example_inputs, not both")
            signature, examples = read_examples(example_inputs, wrt)
            input_shape = examples.shape[1:]
        elif wrt:
            raise ValueError("wrt needs example_inputs")
        stated = checked_open_shape(input_shape)
        shape = least_of(stated)
        if kind.input_shape(model) not in (None, stated):
            raise ValueError(
                f"input_shape must be {kind.input_shape(model)} for this {type(model).__name__}, not {stated}"
            )
        if kind.default_radius:
            center = torch.zeros(shape) if center is None else center
            radius = kind.default_radius if radius is None else radius
        if None in stated and (center is not None or radius is not None):
            raise ValueError("a ball's center fixes the size, so input_shape may have no open axes")
        if signature.is_complex and center is not None:
            center = real_values(center, "center")
        ball = Neighbourhood.checked(center, radius, shape)
        scope = Scope(
            shape, kind.norm, ball, any_biases, open_axes_of(stated), Box.checked(box, shape), signature
        )
        if starts is not None:
            options = replace(options, starts=checked_starts(starts, scope))
        return kind.bracket(model, scope, options)


def recheck(model: nn.Module, certificate: Certificate) -> float:
    """The upper bound that `certificate` proves for `model`, worked out afresh and without searching.

    The certificate only supplies choices, any of which gives a sound bound or fails. So the result holds for
    this model, on the certificate's input shape and ball, whatever was done to either.

    Args:
        model: as for `lipschitz`.
        certificate: that of a `Bracket`, or one rebuilt from its `metadata` and `arrays`.

    Raises:
        InvalidCertificate: if it is malformed, or the result exceeds the bound that it states by more than
            one part in a million.

    >>> model = nn.Tanh()
    >>> bracket = lipschitz(model, (1,), center=[3.0], radius=1.0)
    >>> round(recheck(model, bracket.certificate), 5)  # 1 / cosh(2)^2
    0.07065
    """
    check_format(certificate)
    kind = kind_of(certificate)
    if not isinstance(model, kind.models):
        raise InvalidCertificate(
            f"the certificate is for an instance of {kind.models.__name__}, not of {type(model).__name__}"
        )
    if not kind.accepts(model):
        raise InvalidCertificate(
            f"the model is not of the certificate's kind, {certificate.metadata['kind']!r}"
        )
    with _plain_torch():
        upper = kind.recheck(model, scope_of(certificate), certificate)
    confirm(certificate, upper)
    return upper


@contextmanager
def _plain_torch() -> Iterator[None]:
    """Whatever modes the caller is in, work on the CPU, at full precision, with autograd only on demand."""
    with cpu_by_default(), torch.inference_mode(False), torch.no_grad(), torch.autocast("cpu", enabled=False):
        yield
