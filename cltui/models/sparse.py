"""A fixed, sparse matrix over the pixels of each image, which treats all channels alike.

PyTorch's sparse tensors are slow in bf16. `embedding_bag` is the same product, and adds up in fp32.
"""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


@dataclass(frozen=True)
class _Rows:
    columns: Tensor
    starts: Tensor
    values: Tensor | None

    @classmethod
    def of(cls, rows: Tensor, columns: Tensor, values: Tensor, count: int) -> _Rows:
        order, lengths = rows.argsort(stable=True), rows.bincount(minlength=count)
        weights = None if (values == 1).all() else values[order]
        return cls(columns[order].int(), F.pad(lengths.cumsum(0), (1, 0)).int(), weights)


@dataclass(frozen=True)
class SparseMatrix:
    """Multiplies [rows, channels] of its own dtype, on a CPU."""

    rows: _Rows
    transposed: _Rows

    @classmethod
    @torch.inference_mode(False)  # it is kept for later calls, which may need gradients
    def for_batch(cls, matrix: Tensor, count: int) -> SparseMatrix:
        """From one image's [groups, results, pixels]. It takes rows by (image, pixel) to (group, image, result)."""
        groups, results, pixels = matrix.shape
        group, result, pixel = matrix.nonzero(as_tuple=True)
        image, values = torch.arange(count)[:, None], matrix[group, result, pixel].repeat(count)
        rows, columns = ((group * count + image) * results + result).flatten(), (image * pixels + pixel).flatten()
        return cls(
            _Rows.of(rows, columns, values, groups * count * results), _Rows.of(columns, rows, values, count * pixels)
        )

    @property
    def T(self) -> SparseMatrix:
        return SparseMatrix(self.transposed, self.rows)

    def __matmul__(self, values: Tensor) -> Tensor:
        return _Product.apply(values, self)


def pixel_rows(maps: Tensor) -> Tensor:
    """[n, channels, height, width] as a row for each pixel, which is a view of channels-last maps."""
    return maps.permute(0, 2, 3, 1).flatten(0, 2)


def as_maps(rows: Tensor, height: int, width: int) -> Tensor:
    return rows.unflatten(0, (-1, height, width)).permute(0, 3, 1, 2)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(values: Tensor, matrix: SparseMatrix) -> Tensor:
        rows = matrix.rows
        return F.embedding_bag(
            rows.columns,
            values.detach().contiguous(),
            rows.starts,
            mode="sum",
            per_sample_weights=rows.values,
            include_last_offset=True,
        )

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, SparseMatrix], output: Tensor) -> None:
        ctx.matrix = inputs[1]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return ctx.matrix.T @ gradient, None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, _: None) -> Tensor:
        return ctx.matrix @ tangent

    @staticmethod
    def vmap(info: Any, dims: tuple[int, None], values: Tensor, matrix: SparseMatrix) -> tuple[Tensor, int]:
        """The mapped dimension rides along as more channels."""
        return (matrix @ values.movedim(dims[0], 1).flatten(1)).unflatten(1, (info.batch_size, -1)), 1
