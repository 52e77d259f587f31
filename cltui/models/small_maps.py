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
from cltui.models.sparse import SparseMatrix, as_maps, pixel_rows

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
    """Keeps the map's size, but for the stride. On a CPU, it takes the quickest of three ways."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: int, bias: bool) -> None:
        super().__init__(inputs, outputs, size, stride, padding=size // 2, bias=bias)

    def forward(self, input: Tensor) -> Tensor:
        exporting = torch.compiler.is_compiling() or torch.jit.is_tracing()
        if exporting or not input.is_cpu:
            return super().forward(input)
        if self._winograd_pays(input):
            return winograd.convolve(input, self.weight)
        count, _, height, width = input.shape
        size, stride = self.kernel_size[0], self.stride[0]
        rows, columns = math.ceil(height / stride), math.ceil(width / stride)
        if input.dtype != torch.bfloat16 or not self._product_pays(count, rows * columns):
            return super().forward(input)
        windows = pixel_rows(input)
        if (size, stride) != (1, 1):
            windows = (_windows(count, height, width, size, stride) @ windows).reshape(count * rows * columns, -1)
        return as_maps(F.linear(windows, self.weight.permute(0, 2, 3, 1).flatten(1), self.bias), rows, columns)

    def _winograd_pays(self, maps: Tensor) -> bool:
        in_fp32 = maps.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
        precise_enough = in_fp32 or (maps.dtype == torch.bfloat16 and self.training)
        suits = self.kernel_size[0] == 3 and self.stride[0] == 1 and self.bias is None
        return precise_enough and suits and winograd.pays(maps, self.weight)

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
