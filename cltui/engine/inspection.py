"""What the buffer inspector shows, worked out at each boundary so that viewing it needs no model."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from cltui.config.seeds import derive
from cltui.engine.evaluation import score
from cltui.engine.learner import Learner
from cltui.engine.pool import Pool
from cltui.memory.buffer import Buffer
from cltui.runs.snapshots import Snapshot

CLOUD_IMAGES = 100  # drawn on the map of each class


class ClassMaps:
    """Each class's mean and two principal axes, from the images that selection chose among."""

    def __init__(self, classes: Iterable[Tensor]) -> None:
        self._frames, clouds = [], []
        for label, features in enumerate(classes):
            self._frames.append(_frame(features))
            clouds.append(self.place(features[:CLOUD_IMAGES], label)[1])
        self.cloud_points = torch.cat(clouds).numpy()
        self.cloud_labels = np.repeat(np.arange(len(clouds), dtype=np.int32), [len(cloud) for cloud in clouds])

    @classmethod
    def of_candidates(cls, learner: Learner, pool: Pool, candidates: list[np.ndarray]) -> ClassMaps:
        """A rule that ignores features has computed none, so a sample of each class then stands for it."""
        rng = np.random.default_rng(derive(learner.settings.seed, "map", learner.method.task.index))
        limit = None if learner.selects_by_features else CLOUD_IMAGES
        return cls(learner.features.of_groups(pool, [rng.permutation(rows)[:limit] for rows in candidates]))

    def place(self, features: Tensor, label: int) -> tuple[Tensor, Tensor]:
        """Distances to the class mean, and points on the class's map."""
        mean, axes = self._frames[label]
        return (features - mean).norm(dim=1), (features - mean) @ axes


def snapshot_of(learner: Learner, buffer: Buffer, features: Tensor, maps: ClassMaps) -> Snapshot:
    held = buffer.held
    labels = buffer.labels[held]
    distances, points, on_host = torch.zeros(len(held)), torch.zeros(len(held), 2), features.cpu()
    for label in np.unique(labels).tolist():
        own = torch.from_numpy(labels == label)
        distances[own], points[own] = maps.place(on_host[own], label)
    return Snapshot(
        slots=held,
        **{name: column[held] for name, column in vars(buffer).items()},
        **_verdicts(learner, features, labels),
        distances=distances.numpy(),
        points=points.numpy(),
        cloud_labels=maps.cloud_labels,
        cloud_points=maps.cloud_points,
    )


def buffer_features(learner: Learner) -> Tensor:
    pool = learner.pool(None)
    return learner.features.of_pool(pool, np.arange(len(pool)))


def with_current_predictions(learner: Learner, snapshot: Snapshot) -> Snapshot:
    return replace(snapshot, **_verdicts(learner, buffer_features(learner), snapshot.labels))


@torch.no_grad()
def snapshot_of_samples(learner: Learner, images: Tensor, labels: Tensor) -> Snapshot:
    pixels = images.clamp(0, 1).mul(255).round().byte().permute(0, 2, 3, 1).cpu().numpy()
    slots, task = np.arange(len(pixels)), learner.method.task
    shown = Buffer(len(slots), pixels.shape[1:])
    ids = -2 - slots - task.index * 2**20  # new ones at every boundary, and none of them a row of the data
    shown.store(slots, ids, labels.cpu().numpy(), pixels, task.index, ["generated"] * len(slots))
    features = learner.features.compute(slots, lambda places: pixels[places])
    maps = ClassMaps(features[labels == label].cpu() for label in range(task.end))
    return snapshot_of(learner, shown, features, maps)


def _verdicts(learner: Learner, features: Tensor, labels: np.ndarray) -> dict[str, np.ndarray]:
    log_probabilities = score(learner, features, learner.method.task.end).log_softmax(dim=1).numpy()
    return {
        "predictions": log_probabilities.argmax(axis=1),
        "confidences": np.exp(log_probabilities.max(axis=1)),
        "losses": -log_probabilities[np.arange(len(labels)), labels],
    }


def _frame(features: Tensor) -> tuple[Tensor, Tensor]:
    """The axes come from the eigenvectors of the cloud's Gram matrix, which is small whatever the features' width."""
    mean = features.sum(dim=0) / max(1, len(features))
    cloud = features[:CLOUD_IMAGES] - mean
    strongest = torch.linalg.eigh((cloud @ cloud.T).double()).eigenvectors.flip(1)[:, :2].float()
    axes = torch.nn.functional.normalize(strongest.T @ cloud, dim=1).T
    return mean, torch.nn.functional.pad(axes, (0, 2 - axes.shape[1]))
