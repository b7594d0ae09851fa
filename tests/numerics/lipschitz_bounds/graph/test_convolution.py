import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from numerics.lipschitz_bounds.capture.recording import capture
from numerics.lipschitz_bounds.capture.replica import Replica


@settings(max_examples=60)
@given(
    st.tuples(*[st.integers(1, 4)] * 3), st.integers(0, 3), st.integers(10, 70), st.booleans(), st.booleans()
)
def test_every_level_bounds_a_convolution(sizes, padding, length, transposed, grouped):
    torch.manual_seed(length)
    kernel, stride, dilation = sizes
    kind = nn.ConvTranspose1d if transposed else nn.Conv1d
    layer = kind(2, 4, kernel, stride, padding, dilation=dilation, groups=1 + grouped)
    (operator,) = capture(Replica(layer, (2, length + 3)))[-1].terms
    norm = float(torch.linalg.matrix_norm(operator.matrix(), 2))
    levels = [min(operator.norm(level)) for level in range(4)]
    assert min(levels) >= norm
    assert length < 60 or levels[-1] <= 1.05 * norm
