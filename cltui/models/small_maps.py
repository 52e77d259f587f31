"""Layers for feature maps of a few pixels, on which a CPU's matrix products are faster than its image kernels.

A linear operation that treats all channels alike is a fixed matrix over the map's positions. Applying the operation to
one-pixel maps finds that matrix.
"""

import math
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cltui.models import winograd

# A convolution is quicker as a product where an image has few windows, each is deep, and a batch's stay in the cache.
MOST_WINDOWS, LEAST_WINDOW, MOST_VALUES = 16, 1024, 2**24


class Quadrants(nn.Module):
    """The mean of each quarter of a map, as [n, channels, quarters]."""

    means: Tensor

    def __init__(self, height: int, width: int) -> None:
        super().__init__()
        means = F.avg_pool2d(
            _single_pixels(height, width), (math.ceil(height / 2), math.ceil(width / 2)), ceil_mode=True
        )
        self.register_buffer("means", means.flatten(1).T.contiguous(), persistent=False)

    def forward(self, maps: Tensor) -> Tensor:
        return _over_positions(self.means, maps).mT


class Convolution(nn.Conv2d):
    """Keeps the map's size, but for the stride. oneDNN's bf16 weight gradient is slow on a small, deep map."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int, bias: bool) -> None:
        super().__init__(inputs, outputs, size, stride, padding=size // 2, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and input.dtype == torch.bfloat16):
            return super().forward(input)
        count, channels, height, width = input.shape
        size, stride = self.kernel_size[0], self.stride[0]
        if self.training and (size, stride) == (3, 1) and self.bias is None and winograd.pays(input, self.weight):
            return winograd.convolve(input, self.weight)
        rows, columns, window = math.ceil(height / stride), math.ceil(width / stride), channels * size**2
        if rows * columns > MOST_WINDOWS or window < LEAST_WINDOW or count * rows * columns * window > MOST_VALUES:
            return super().forward(input)
        windows = _over_positions(_windows(height, width, size, stride), input).view(count, rows, columns, -1)
        return F.linear(windows, self.weight.permute(0, 2, 3, 1).flatten(1), self.bias).permute(0, 3, 1, 2)


def _over_positions(matrix: Tensor, maps: Tensor) -> Tensor:
    """[rows, positions] by [n, channels, height, width] gives [n, rows, channels]."""
    return torch.bmm(matrix.expand(len(maps), -1, -1), maps.permute(0, 2, 3, 1).flatten(1, 2))


def _single_pixels(height: int, width: int) -> Tensor:
    return torch.eye(height * width).view(-1, 1, height, width)


@cache
@torch.inference_mode(False)  # kept for later calls, which may need gradients
def _windows(height: int, width: int, size: int, stride: int) -> Tensor:
    """A row for each place in each window, which picks the pixel that is there."""
    picks = F.unfold(_single_pixels(height, width), size, padding=size // 2, stride=stride)
    return picks.permute(2, 1, 0).flatten(0, 1).bfloat16()
