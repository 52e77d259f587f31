"""The backbone's features in eval mode, remembered for as long as the backbone stays as it is."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from cltui.config.errors import TrainingError
from cltui.data.augment import augment
from cltui.data.tasks import Curriculum, Part
from cltui.engine.pool import Pool
from cltui.models.network import Network

Reader = Callable[[np.ndarray], np.ndarray]

# An image's features can be larger than the image, so both what is remembered and what is in hand are bounded.
CACHE_BYTES = 2**27
FROZEN_CACHE_BYTES = 2**32
ROWS_AT_ONCE = 1024


def batch_size(model: Network) -> int:
    """For passes without gradients: on a CPU, about as many images as keep the feature maps in its cache."""
    pixels = max(model.size[0] * model.size[1], model.image_shape[0] * model.image_shape[1])
    return max(8, min(128, 2**17 // pixels, 2**22 // model.largest_map)) * (8 if model.gain.is_cuda else 1)


class Features:
    def __init__(self, model: Network, curriculum: Curriculum, frozen: bool) -> None:
        self._model, self._train, self._device = model, curriculum.train, model.gain.device
        self._batch, self._width = batch_size(model), model.head.in_features
        self.between_batches: Callable[[], None] = lambda: None
        """Where a stop can break into a long pass."""
        self._places = {part.name: np.full(len(part.images), -1) for part in (curriculum.train, curriculum.test)}
        room = (FROZEN_CACHE_BYTES if frozen else CACHE_BYTES) // (4 * self._width)
        self._cache = torch.empty(min(room, sum(map(len, self._places.values()))), self._width, device=self._device)
        self._used = 0

    def forget(self) -> None:
        self._used = 0
        for places in self._places.values():
            places.fill(-1)

    def fits(self, count: int) -> bool:
        """Whether that many images' features can be held at once."""
        return count * 4 * self._width <= FROZEN_CACHE_BYTES // 4

    def of_part(self, part: Part, ids: np.ndarray) -> Tensor:
        return self._cached(part, ids, lambda places: part.images[ids[places]])

    def of_pool(self, pool: Pool, rows: np.ndarray) -> Tensor:
        return self._cached(self._train, pool.ids[rows], lambda places: pool.read(rows[places]))

    def of_groups(self, pool: Pool, groups: Sequence[np.ndarray]) -> Iterator[Tensor]:
        """Each group's features, on the host. Small groups share batches, which would else be mostly padding."""
        waiting: list[np.ndarray] = []
        for index, rows in enumerate(groups):
            waiting.append(rows)
            sizes = [len(each) for each in waiting]
            if sum(sizes) >= ROWS_AT_ONCE or index == len(groups) - 1:
                yield from self.of_pool(pool, np.concatenate(waiting)).cpu().split(sizes)
                waiting = []

    @torch.no_grad()
    def compute(self, places: np.ndarray, read: Reader, augmentation: str = "none") -> Tensor:
        """Batches are padded to one size. Kernels round differently by size, and a feature must not depend on which
        other images happened to be computed with it."""
        self._model.eval()
        features = torch.empty(len(places), self._width, device=self._device)
        for start in range(0, len(places), self._batch):
            self.between_batches()
            some = places[start : start + self._batch]
            images = torch.from_numpy(read(np.resize(some, self._batch))).to(self._device)
            features[start : start + self._batch] = self._model.features(augment(images, augmentation))[: len(some)]
        if not features.norm().isfinite():  # distances between them would overflow too
            raise TrainingError("the model's features are no longer finite. Lower train.lr.")
        return features

    def _cached(self, part: Part, ids: np.ndarray, read: Reader) -> Tensor:
        places = self._places[part.name]
        known = places[ids]
        missing = np.flatnonzero(known < 0)
        fresh = self.compute(missing, read)
        if self._used + len(fresh) <= len(self._cache):
            self._cache[self._used : self._used + len(fresh)] = fresh
            places[ids[missing]] = self._used + np.arange(len(fresh))
            self._used += len(fresh)
        if len(missing) == len(ids):
            return fresh
        features = self._cache[torch.from_numpy(known).to(self._device)]
        features[torch.from_numpy(missing).to(self._device)] = fresh
        return features
