"""A 3x3 convolution by Winograd's F(2x2, 3x3) (Lavin and Gray, 2016): 16 products for each 2x2 tile in place of 36.

Each of its three transforms is a fixed matrix over positions. In bf16 it rounds about twice as much as the direct
convolution, 0.5% of the result, which is far below a batch's own noise. Evaluation does not use it.
"""

import math
from functools import cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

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
    count, channels, height, width = maps.shape
    from_pixels, from_weights, to_pixels = _transforms(height, width)
    tiles = from_pixels @ _by_position(maps).flatten(1)
    filters = from_weights @ _by_position(weight).flatten(1)
    products = _Products.apply(tiles.view(16, -1, channels), filters.view(16, -1, channels))
    pixels = (to_pixels @ products.view(len(tiles), -1)).view(height, width, count, -1)
    return pixels.permute(2, 3, 0, 1).contiguous(memory_format=torch.channels_last)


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


def _by_position(values: Tensor) -> Tensor:
    """[n, channels, height, width] as bf16 [positions, n, channels]."""
    return values.permute(2, 3, 0, 1).to(torch.bfloat16, memory_format=torch.contiguous_format).flatten(0, 1)


@cache
@torch.inference_mode(False)  # kept for later calls, which may need gradients
def _transforms(height: int, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """From pixels and from weights to the 16 terms of each tile, and from those back. bf16 holds all three exactly."""
    (rows_in, rows_out), (columns_in, columns_out) = _along(height), _along(width)
    from_pixels = torch.einsum("ath,buw->abtuhw", rows_in, columns_in).reshape(-1, height * width)
    to_pixels = torch.einsum("hat,wbu->hwabtu", rows_out, columns_out).reshape(height * width, -1)
    from_weights = torch.kron(torch.tensor(FROM_WEIGHTS), torch.tensor(FROM_WEIGHTS))
    return from_pixels.bfloat16(), from_weights.bfloat16(), to_pixels.bfloat16()


def _along(side: int) -> tuple[Tensor, Tensor]:
    """The transforms in one dimension: [4, tiles, side] and [side, 4, tiles]."""
    windows = F.pad(torch.eye(side), (0, 0, 1, 1 + side % 2)).unfold(0, 4, 2)
    into = torch.einsum("ak,thk->ath", torch.tensor(FROM_PIXELS).float(), windows)
    back = torch.einsum("tu,oa->toau", torch.eye(len(windows)), torch.tensor(TO_PIXELS).float())
    return into, back.flatten(0, 1)[:side]
