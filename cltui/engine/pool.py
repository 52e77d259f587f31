"""The images that one stage may draw on: some rows of the training data, then the buffer's exemplars."""

import math

import numpy as np
import torch
from torch import Tensor

from cltui.data.tasks import Part
from cltui.memory.buffer import EMPTY, Buffer

CPU_COPY_BYTES = 2**28  # on a CPU, a resident pool is a second copy of images that are already in memory


class Pool:
    """Pool rows below `from_data` are training images. The others are the buffer's, and are read from it alone."""

    def __init__(self, train: Part, classes: range | None, buffer: Buffer) -> None:
        self._train, self._buffer, self._slots = train, buffer, buffer.held
        rows, labels = train.of(classes) if classes else (np.zeros(0, np.int64), np.zeros(0, np.int64))
        self.from_data = len(rows)
        self.ids = np.concatenate([rows, buffer.ids[self._slots]])
        self.labels = np.concatenate([labels, buffer.labels[self._slots]])
        self.slots = np.concatenate([np.full(len(rows), len(buffer.ids)), self._slots])
        self.image_shape = train.images.shape[1:]

    def __len__(self) -> int:
        return len(self.ids)

    def rows_by_slot(self) -> np.ndarray:
        rows = np.full(len(self._buffer.ids), EMPTY)
        rows[self._slots] = np.arange(self.from_data, len(self))
        return rows

    def read(self, rows: np.ndarray) -> np.ndarray:
        images = np.empty((len(rows), *self.image_shape), np.uint8)
        stored = rows >= self.from_data
        slots, ids = self.slots.take(rows[stored]), self.ids.take(rows[~stored])  # mypy stalls on indexing three deep
        images[stored], images[~stored] = self._buffer.images[slots], self._train.images[ids]
        return images

    def resident(self, device: torch.device) -> Tensor | None:
        """Every image as one tensor on the device, or None if that is too large and they must be streamed."""
        room = torch.cuda.get_device_properties(device).total_memory // 4 if device.type == "cuda" else CPU_COPY_BYTES
        image_bytes = math.prod(self.image_shape)
        if len(self) * image_bytes > room:
            return None
        images = torch.empty(len(self), *self.image_shape, dtype=torch.uint8, device=device)
        piece = max(1, 2**23 // image_bytes)
        for start in range(0, len(self), piece):
            rows = np.arange(start, min(start + piece, len(self)))
            images[start : start + piece] = torch.from_numpy(self.read(rows))
        return images
