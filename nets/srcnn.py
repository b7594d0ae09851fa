"""The three-layer network for super-resolution of Dong, Loy, He and Tang."""

from collections import OrderedDict

from torch import Tensor, nn


class SRCNN(nn.Module):
    """SRCNN 9-1-5, without padding: (batch, channels, H, W) -> (batch, channels, H − 12, W − 12).

    Its input is a picture that bicubic interpolation has already enlarged. Its layers are
    `layers.conv1`, `layers.conv2` and `layers.conv3`.

    Args:
        channels: of the picture: 1 for luma, 3 for RGB.
        widths: the numbers of filters in the first two layers.

    >>> import torch
    >>> SRCNN()(torch.rand(2, 1, 33, 33)).shape
    torch.Size([2, 1, 21, 21])
    """

    margin = 6

    def __init__(self, channels: int = 1, *, widths: tuple[int, int] = (64, 32)) -> None:
        super().__init__()
        if len(widths) != 2 or min(channels, *widths) < 1:
            raise ValueError(
                f"SRCNN needs positive channels and two positive widths, not {channels}, {widths}"
            )
        self.layers = nn.Sequential(
            OrderedDict(
                conv1=nn.Conv2d(channels, widths[0], 9),
                relu1=nn.ReLU(),
                conv2=nn.Conv2d(widths[0], widths[1], 1),
                relu2=nn.ReLU(),
                conv3=nn.Conv2d(widths[1], channels, 5),
            )
        )

    def forward(self, pictures: Tensor) -> Tensor:
        return self.layers(pictures)

    def same_size(self, pictures: Tensor) -> Tensor:
        """The output at the input's size: each layer's input is extended by repeating its edge."""
        for layer in self.layers:
            if isinstance(layer, nn.Conv2d):
                pictures = nn.functional.pad(pictures, [layer.kernel_size[0] // 2] * 4, mode="replicate")
            pictures = layer(pictures)
        return pictures
