"""Dense and convolutional networks whose layers have bounded norms."""

from collections.abc import Callable, Sequence

import torch
from hypothesis import strategies as st
from torch import Tensor, nn

from nets.mlp import MLP
from numerics.strategies.tensors import draw_between, draw_matrix, draw_vectors

Activations = Sequence[Callable[[], nn.Module]]


@st.composite
def mlps(
    draw: st.DrawFn,
    *,
    inputs: tuple[int, int] = (1, 3),
    outputs: tuple[int, int] = (1, 3),
    width: tuple[int, int] = (1, 4),
    depth: tuple[int, int] = (1, 4),
    activations: Activations = (nn.ReLU, nn.Tanh, nn.Sigmoid),
    radius: float = 2.0,
) -> MLP:
    """A `nets.MLP` whose weight matrices have spectral norms of at most `radius`, and biases of at most 1.

    >>> from hypothesis import given
    >>> @given(mlps(radius=1))
    ... def test_contraction(net):
    ...     y = torch.ones(net.widths[0], dtype=torch.float64)
    ...     assert torch.dist(net(y), net(-y)) <= torch.dist(y, -y) + 1e-12
    >>> test_contraction()

    Args:
        inputs: the least and the greatest size of the input.
        outputs: those of the output.
        width: those of each hidden layer.
        depth: the least and the greatest number of affine maps.
        activations: a network takes one of these classes.
        radius: the greatest spectral norm of a weight matrix.
    """
    _require(activations, radius)
    first = draw_between(draw, "inputs", inputs)
    hidden = [draw_between(draw, "width", width) for _ in range(draw_between(draw, "depth", depth) - 1)]
    last = draw_between(draw, "outputs", outputs)
    activation = draw(st.sampled_from(activations))
    with torch.random.fork_rng(devices=[]):
        net = MLP([first, *hidden, last], activation=activation).double()
    for linear in net.linears:
        _fill(draw, linear.weight, linear.bias, radius)
    return net


@st.composite
def convnets(
    draw: st.DrawFn,
    *,
    inputs: tuple[int, int] = (1, 2),
    channels: tuple[int, int] = (1, 3),
    depth: tuple[int, int] = (1, 3),
    kernel: tuple[int, int] = (1, 3),
    stride: tuple[int, int] = (1, 2),
    activations: Activations = (nn.ReLU, nn.Tanh),
    radius: float = 2.0,
) -> nn.Sequential:
    """`nn.Conv2d` layers with an activation between them. They pad with zeros, so any image size will do.

    >>> from hypothesis import given
    >>> @given(convnets(stride=(1, 1), kernel=(3, 3)))
    ... def test_size(net):
    ...     images = torch.ones(1, net[0].in_channels, 5, 4, dtype=torch.float64)
    ...     assert net(images).shape[2:] == (5, 4)
    >>> test_size()

    Args:
        inputs: the least and the greatest number of channels of the input.
        channels: those of each layer's output.
        depth: the least and the greatest number of convolutions.
        kernel: the least and the greatest height of a kernel, and its width. Half of each is the padding.
        stride: the least and the greatest stride.
        activations: a network takes one of these classes.
        radius: the greatest spectral norm of a kernel, reshaped to outputs × (inputs · height · width).
    """
    _require(activations, radius)
    activation = draw(st.sampled_from(activations))
    net = nn.Sequential()
    before = draw_between(draw, "inputs", inputs)
    for _ in range(draw_between(draw, "depth", depth)):
        after = draw_between(draw, "channels", channels)
        height = draw_between(draw, "kernel", kernel)
        width = draw_between(draw, "kernel", kernel)
        step = draw_between(draw, "stride", stride)
        with torch.random.fork_rng(devices=[]):
            layer = nn.Conv2d(before, after, (height, width), step, (height // 2, width // 2)).double()
        _fill(draw, layer.weight, layer.bias, radius)
        if len(net):
            net.append(activation())
        net.append(layer)
        before = after
    return net


def _require(activations: Activations, radius: float) -> None:
    if not isinstance(activations, Sequence) or isinstance(activations, nn.Module) or not activations:
        raise ValueError(f"activations takes classes, such as [torch.nn.ReLU]; got {activations!r}")
    if not radius >= 0:
        raise ValueError(f"radius must not be negative; got {radius}")


def _fill(draw: st.DrawFn, weight: Tensor, bias: Tensor | None, radius: float) -> None:
    matrix = weight.detach().view(len(weight), -1)
    matrix.copy_(draw_matrix(draw, *matrix.shape, radius=radius))
    if bias is not None:
        bias.detach().copy_(draw_vectors(draw, len(bias)) if draw(st.booleans()) else torch.zeros(()))
