"""A 3x3 convolution by Winograd's method (Lavin and Gray, 2016), each of whose transforms is a sparse matrix.

In fp32, a 4x4 tile takes 36 products in place of 144, and the result is good to a few parts in a million. Tiles that
large would round too much in bf16, where a 2x2 tile takes 16 products in place of 36. Even that doubles the rounding
error, to 0.5%. It is far below a batch's own noise, but evaluation in bf16 does not use it.
"""

import math
from collections.abc import Callable, Container
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from cltui.models.sparse import SparseMatrix, as_maps, pixel_rows

BYTES_AT_ONCE = 20 * 2**20  # of transformed tiles or filters: larger blocks miss the cache, and are paged in anew
LEAST_PRODUCTS = 2**22  # for each term: fewer do not cover the fixed cost of the calls


@dataclass(frozen=True)
class Tiling:
    """The transforms in one dimension, and the sizes at which they cost less than they save."""

    from_pixels: list[list[float]]
    from_weights: list[list[float]]
    to_pixels: list[list[float]]
    sides: Container[int]
    least_channels: int
    least_tiles: int

    @property
    def terms(self) -> int:
        return len(self.from_pixels) ** 2

    def tiles(self, maps: Tensor) -> int:
        """In one image."""
        return math.prod(math.ceil(side / len(self.to_pixels)) for side in maps.shape[2:])


TILINGS = {
    torch.bfloat16: Tiling(
        from_pixels=[[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]],
        from_weights=[[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]],
        to_pixels=[[1, 1, 1, 0], [0, 1, -1, -1]],
        sides=range(4, 9),
        least_channels=256,
        least_tiles=80,
    ),
    torch.float32: Tiling(
        from_pixels=[
            [4, 0, -5, 0, 1, 0],
            [0, -4, -4, 1, 1, 0],
            [0, 4, -4, -1, 1, 0],
            [0, -2, -1, 2, 1, 0],
            [0, 2, -1, -2, 1, 0],
            [0, 4, 0, -5, 0, 1],
        ],
        from_weights=[
            [1 / 4, 0, 0],
            [-1 / 6, -1 / 6, -1 / 6],
            [-1 / 6, 1 / 6, -1 / 6],
            [1 / 24, 1 / 12, 1 / 6],
            [1 / 24, -1 / 12, 1 / 6],
            [0, 0, 1],
        ],
        to_pixels=[[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]],
        sides={side for side in range(4, 33) if -side % 4 <= side / 7},  # those that nearly fill their tiles
        least_channels=64,
        least_tiles=16,
    ),
}


def pays(maps: Tensor, weight: Tensor) -> bool:
    """In fp32, only with AVX2. With AVX-512 it gains nothing on Intel, and loses on AMD, where MKL's products lag."""
    if maps.dtype == torch.float32 and torch.backends.cpu.get_cpu_capability() != "AVX2":
        return False
    tiling, channels = TILINGS[maps.dtype], weight.shape[:2]
    suits = all(side in tiling.sides for side in maps.shape[2:]) and min(channels) >= tiling.least_channels
    return suits and len(maps) * tiling.tiles(maps) >= max(tiling.least_tiles, LEAST_PRODUCTS / math.prod(channels))


def convolve(maps: Tensor, weight: Tensor) -> Tensor:
    """On a CPU, with a stride and a padding of one."""
    tiling = TILINGS[maps.dtype]
    rows = BYTES_AT_ONCE // (tiling.terms * max(weight.shape[:2]) * maps.element_size())

    def by(weights: Tensor) -> Tensor:
        return _in_parts(lambda images: _Convolve.apply(images, weights), maps, rows // tiling.tiles(maps), join=0)

    return _in_parts(by, weight.to(maps.dtype), rows, join=1)


def _in_parts(function: Callable[[Tensor], Tensor], values: Tensor, most: int, join: int) -> Tensor:
    parts = math.ceil(len(values) / max(1, most))
    return function(values) if parts == 1 else torch.cat([function(part) for part in values.chunk(parts)], join)


class _Convolve(torch.autograd.Function):
    """Terms take far more memory than their maps and weights, so the backward pass makes them anew."""

    generate_vmap_rule = True

    @staticmethod
    def forward(maps: Tensor, weight: Tensor) -> Tensor:
        from_pixels, from_weights, to_pixels = _transforms(maps, weight)
        return _from_terms(to_pixels, _to_terms(from_pixels, maps) @ _to_terms(from_weights, weight).mT, maps)

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        ctx.save_for_backward(*inputs)
        ctx.save_for_forward(*inputs)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        maps, weight = ctx.saved_tensors
        from_pixels, from_weights, to_pixels = _transforms(maps, weight)
        terms = _to_terms(to_pixels.T, gradient)
        return (
            _from_terms(from_pixels.T, terms @ _to_terms(from_weights, weight), maps),
            _from_terms(from_weights.T, terms.mT @ _to_terms(from_pixels, maps), weight),
        )

    @staticmethod
    def jvp(ctx: Any, of_maps: Tensor, of_weight: Tensor) -> Tensor:
        maps, weight = ctx.saved_tensors
        return _Convolve.apply(of_maps, weight) + _Convolve.apply(maps, of_weight)


def _to_terms(transform: SparseMatrix, maps: Tensor) -> Tensor:
    """[terms, tiles or filters, channels]"""
    return (transform @ pixel_rows(maps)).unflatten(0, (TILINGS[maps.dtype].terms, -1))


def _from_terms(transform: SparseMatrix, terms: Tensor, like: Tensor) -> Tensor:
    return as_maps(transform @ terms.flatten(0, 1), *like.shape[2:])


def _transforms(maps: Tensor, weight: Tensor) -> tuple[SparseMatrix, SparseMatrix, SparseMatrix]:
    from_pixels, to_pixels = _pixel_transforms(len(maps), *maps.shape[2:], maps.dtype)
    return from_pixels, _weight_transform(len(weight), weight.dtype), to_pixels


@lru_cache(32)
def _pixel_transforms(count: int, height: int, width: int, dtype: torch.dtype) -> tuple[SparseMatrix, SparseMatrix]:
    """From pixels to the terms of each tile, and from those back."""
    into, back = (
        SparseMatrix.for_batch(torch.kron(down, across).to(dtype), count)
        for down, across in zip(_along(height, TILINGS[dtype]), _along(width, TILINGS[dtype]), strict=True)
    )
    return into, back.T


@lru_cache
def _weight_transform(filters: int, dtype: torch.dtype) -> SparseMatrix:
    along = torch.tensor(TILINGS[dtype].from_weights, dtype=dtype)[:, None]
    return SparseMatrix.for_batch(torch.kron(along, along), filters)


def _along(side: int, tiling: Tiling) -> tuple[Tensor, Tensor]:
    """The two transforms in one dimension, each as [terms, tiles, side]."""
    tile = len(tiling.to_pixels)
    windows = F.pad(torch.eye(side), (0, 0, 1, 1 + -side % tile)).unfold(0, tile + 2, tile)
    into = torch.einsum("ak,thk->ath", torch.tensor(tiling.from_pixels).float(), windows)
    back = torch.einsum("ak,thk->ath", torch.tensor(tiling.to_pixels).float().T, windows[:, :, 1:-1])
    return into.contiguous(), back.contiguous()
