"""A 3x3 convolution by Winograd's F(2x2, 3x3) (Lavin and Gray, 2016): 16 products for each 2x2 tile in place of 36.

Each of its three transforms is a sparse matrix over positions. In bf16 it rounds about twice as much as the direct
convolution, 0.5% of the result, which is far below a batch's own noise. Evaluation does not use it.
"""

import math
from functools import lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from cltui.models.sparse import SparseMatrix, pixel_rows

FROM_PIXELS = [[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]]
FROM_WEIGHTS = [[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]]
TO_PIXELS = [[1, 1, 1, 0], [0, 1, -1, -1]]

# The transforms cost less than they save where maps are small and deep, and a batch's tiles are many but fit the cache.
SIDES, LEAST_CHANNELS, LEAST_TILES, MOST_VALUES = range(4, 9), 256, 80, 2**23


def pays(maps: Tensor, weight: Tensor) -> bool:
    count, _, height, width = maps.shape
    tiles, channels = count * math.ceil(height / 2) * math.ceil(width / 2), weight.shape[:2]
    suits = height in SIDES and width in SIDES and min(channels) >= LEAST_CHANNELS
    return suits and LEAST_TILES <= tiles <= MOST_VALUES // (16 * max(channels))


def convolve(maps: Tensor, weight: Tensor) -> Tensor:
    """Of bf16 maps on a CPU, with a stride and a padding of one."""
    count, _, height, width = maps.shape
    from_pixels, to_pixels = _pixel_transforms(count, height, width)
    tiles = from_pixels @ pixel_rows(maps)
    filters = _weight_transform(len(weight)) @ pixel_rows(weight.bfloat16())
    products = _Products.apply(tiles.unflatten(0, (16, -1)), filters.unflatten(0, (16, -1)))
    return (to_pixels @ products.flatten(0, 1)).view(count, height, width, -1).permute(0, 3, 1, 2)


class _Products(torch.autograd.Function):
    """`tiles @ filters.mT`. PyTorch's own backward gives the filters' gradient transposed, and turning it is slow."""

    generate_vmap_rule = True

    @staticmethod
    def forward(tiles: Tensor, filters: Tensor) -> Tensor:
        return tiles @ filters.mT

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        tiles, filters = ctx.saved_tensors
        return gradient @ filters, gradient.mT @ tiles


@lru_cache
def _pixel_transforms(count: int, height: int, width: int) -> tuple[SparseMatrix, SparseMatrix]:
    """From pixels to the 16 terms of each tile, and from those back."""
    into, back = (
        SparseMatrix.for_batch(torch.kron(down, across), count)
        for down, across in zip(_along(height), _along(width), strict=True)
    )
    return into, back.T


@lru_cache
def _weight_transform(filters: int) -> SparseMatrix:
    along = torch.tensor(FROM_WEIGHTS)[:, None]
    return SparseMatrix.for_batch(torch.kron(along, along), filters)


def _along(side: int) -> tuple[Tensor, Tensor]:
    """The two transforms in one dimension, each as [4, tiles, side]."""
    windows = F.pad(torch.eye(side), (0, 0, 1, 1 + side % 2)).unfold(0, 4, 2)
    into = torch.einsum("ak,thk->ath", torch.tensor(FROM_PIXELS).float(), windows)
    back = torch.einsum("ak,thk->ath", torch.tensor(TO_PIXELS).float().T, windows[:, :, 1:3])
    return into.contiguous(), back.contiguous()
