"""Layers for feature maps of a few pixels, on which a CPU's matrix products are faster than its image kernels.

A linear operation that treats all channels alike is a fixed matrix over the map's positions. Applying the operation to
one-pixel maps finds that matrix.
"""

import math
from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cltui.models import winograd
from cltui.models.sparse import SparseMatrix, pixel_rows

# A convolution is quicker as a product where an image has few windows, each is deep, and a batch's stay in the cache.
# oneDNN's gradients are slowest with a stride, so there the product pays for more windows.
MOST_WINDOWS, MOST_STRIDED, LEAST_WINDOW, MOST_VALUES = 16, 64, 1024, 2**24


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
        return torch.bmm(self.means.expand(len(maps), -1, -1), maps.permute(0, 2, 3, 1).flatten(1, 2)).mT


class Convolution(nn.Conv2d):
    """Keeps the map's size, but for the stride. In bf16 on a CPU, it takes the quickest of three ways."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int, bias: bool) -> None:
        super().__init__(inputs, outputs, size, stride, padding=size // 2, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and input.dtype == torch.bfloat16):
            return super().forward(input)
        count, _, height, width = input.shape
        size, stride = self.kernel_size[0], self.stride[0]
        if self.training and (size, stride) == (3, 1) and self.bias is None and winograd.pays(input, self.weight):
            return winograd.convolve(input, self.weight)
        rows, columns = math.ceil(height / stride), math.ceil(width / stride)
        if not self._product_pays(count, rows * columns):
            return super().forward(input)
        windows = pixel_rows(input)
        if (size, stride) != (1, 1):
            windows = (_windows(count, height, width, size, stride) @ windows).reshape(count * rows * columns, -1)
        maps = F.linear(windows, self.weight.permute(0, 2, 3, 1).flatten(1), self.bias)
        return maps.view(count, rows, columns, -1).permute(0, 3, 1, 2)

    def _product_pays(self, images: int, windows: int) -> bool:
        window, strided = self.in_channels * math.prod(self.kernel_size), self.stride[0] > 1
        few = windows <= (MOST_STRIDED if strided and self.training else MOST_WINDOWS)
        subsamples = strided and self.kernel_size[0] == 1  # such windows cost next to nothing, however shallow
        return few and (window >= LEAST_WINDOW or subsamples) and 0 < images * windows * window <= MOST_VALUES


def _single_pixels(height: int, width: int) -> Tensor:
    return torch.eye(height * width).view(-1, 1, height, width)


@lru_cache
def _windows(count: int, height: int, width: int, size: int, stride: int) -> SparseMatrix:
    """A row for each place in each window, which picks the pixel that is there."""
    picks = F.unfold(_single_pixels(height, width), size, padding=size // 2, stride=stride)
    return SparseMatrix.for_batch(picks.permute(2, 1, 0).flatten(0, 1)[None], count)
