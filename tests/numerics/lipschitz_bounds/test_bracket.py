import pytest
import torch
from torch import nn


def test_layers_show_where_the_product_is_loose(bound):
    model = nn.Sequential(nn.Linear(2, 2, bias=False), nn.Linear(2, 2, bias=False))
    model[0].weight.data, model[1].weight.data = (
        torch.tensor([3.0, 0.1]).diag(),
        torch.tensor([1.0, 5.0]).diag(),
    )
    bracket = bound(model, (2,))
    assert [layer.slack for layer in bracket.layers] == pytest.approx([1, 5])
    assert "≤ 3.00001" in bracket._repr_markdown_()
