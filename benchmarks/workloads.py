"""The work that every contender does: five tasks, and a test of all tasks so far after each."""

from dataclasses import dataclass

TASKS = 5
BUFFER = 500


@dataclass(frozen=True)
class Workload:
    data: str
    model: str
    method: str  # replay or derpp
    batch: int  # new images a step; as many again are replayed
    lr: float  # of plain SGD
    augment: bool
    images: int | None = None  # of each class, to train on; a fifth as many to test on
    epochs: int = 1


ON_CPU = {
    "mlp-replay": Workload("mnist", "mlp", "replay", 10, 0.03, augment=False),
    "mlp-derpp": Workload("mnist", "mlp", "derpp", 10, 0.03, augment=False),
    "convnet-cifar10": Workload("cifar10", "convnet", "replay", 32, 0.03, augment=True, images=2500),
    "convnet-cifar100": Workload("cifar100", "convnet", "replay", 32, 0.03, augment=True, images=250),
    "core-convnet-cifar10": Workload("cifar10", "core-convnet", "replay", 32, 0.03, augment=True, images=2500),
    "resnet18-replay": Workload("cifar10", "resnet18", "replay", 32, 0.03, augment=True, images=500),
    "resnet18-derpp": Workload("cifar10", "resnet18", "derpp", 32, 0.03, augment=True, images=500),
    "resnet18-short": Workload("cifar10", "resnet18", "replay", 32, 0.03, augment=True, images=150),
}
ON_GPU = {
    "resnet18-1-epoch": Workload("cifar10", "resnet18", "replay", 32, 0.03, augment=True, images=2500),
    "resnet18-5-epochs": Workload("cifar10", "resnet18", "replay", 32, 0.03, augment=True, images=2500, epochs=5),
}
WORKLOADS = ON_CPU | ON_GPU
HIDDEN = [100, 100]
ALPHA, BETA = 0.2, 0.5
