"""The stored images."""

from collections.abc import Collection

import numpy as np

from cltui.runs.snapshots import REASONS, Snapshot

EMPTY = -1


class Buffer:
    """Fixed slots. An exemplar keeps its slot for as long as it stays, so that a method can file data by slot."""

    def __init__(self, slots: int, image_shape: tuple[int, ...]) -> None:
        self.ids = np.full(slots, EMPTY, dtype=np.int64)
        self.labels = np.zeros(slots, dtype=np.int64)
        self.images = np.zeros((slots, *image_shape), dtype=np.uint8)
        self.picked_task = np.zeros(slots, dtype=np.int32)
        self.picked_by = np.zeros(slots, dtype=np.uint8)

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot, slots: int) -> Buffer:
        buffer = cls(max(slots, snapshot.slots.max(initial=-1) + 1), snapshot.images.shape[1:])
        for name, column in vars(buffer).items():
            column[snapshot.slots] = getattr(snapshot, name)
        return buffer

    @property
    def held(self) -> np.ndarray:
        """The slots that are in use."""
        return np.flatnonzero(self.ids != EMPTY)

    @property
    def free(self) -> np.ndarray:
        return np.flatnonzero(self.ids == EMPTY)

    def evict(self, ids: Collection[int] | np.ndarray) -> None:
        self.ids[np.isin(self.ids, list(ids))] = EMPTY

    def store(
        self, slots: np.ndarray, ids: np.ndarray, labels: np.ndarray, images: np.ndarray, task: int, reasons: list[str]
    ) -> None:
        self.ids[slots], self.labels[slots], self.images[slots] = ids, labels, images
        self.picked_task[slots] = task
        self.picked_by[slots] = [REASONS.index(reason) for reason in reasons]
