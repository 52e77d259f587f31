"""One workload in Avalanche, or in a plain DataLoader loop, written as their users would write it.

    python benchmarks/rivals.py avalanche|plain WORKLOAD DATA.npz DEVICE SEED

Both train cltui's own network classes, with PyTorch's convolution kernels. The last line printed is JSON.
"""

import json
import os
import sys
from itertools import chain

import numpy as np
import torch
from PIL import Image
from torch import nn
from torch.utils.data import DataLoader, Dataset, RandomSampler, Subset
from torchvision import transforms
from workloads import ALPHA, BETA, BUFFER, HIDDEN, TASKS, WORKLOADS

from cltui.config.parts import load_part
from cltui.config.schema import ModelSettings
from cltui.models.small_maps import Convolution

Convolution.forward = nn.Conv2d.forward

EVALUATION_BATCH = 128


class Images(Dataset):
    """What torchvision's MNIST and CIFAR classes do with their arrays."""

    def __init__(self, images, labels, transform=None):
        self.images, self.targets, self.transform = images, labels.tolist(), transform

    def __len__(self):
        return len(self.targets)

    def __getitem__(self, index):
        image = Image.fromarray(self.images[index].squeeze())
        return self.transform(image) if self.transform else image, self.targets[index]


def make_network(work, shape, classes):
    backbone = load_part("backbones", work.model)(shape, ModelSettings(hidden=HIDDEN)).eval()
    features = backbone(torch.zeros(1, shape[2], *shape[:2])).shape[1]
    return nn.Sequential(backbone, nn.Linear(features, classes)).train()


def make_transforms(work, images):
    sample = images[:500].reshape(-1, images.shape[3]) / 255
    plain = [transforms.ToTensor(), transforms.Normalize(sample.mean(0).tolist(), sample.std(0).tolist())]
    varied = [transforms.RandomCrop(32, padding=4, padding_mode="reflect"), transforms.RandomHorizontalFlip()]
    return transforms.Compose(varied + plain if work.augment else plain), transforms.Compose(plain)


def with_avalanche(work, data, network, optimizer, device, workers):
    from avalanche.benchmarks import nc_benchmark
    from avalanche.evaluation.metrics import accuracy_metrics
    from avalanche.training import DER, Replay
    from avalanche.training.plugins import EvaluationPlugin

    varied, plain = make_transforms(work, data["x_train"])
    splits = (Images(data[f"x_{split}"], data[f"y_{split}"]) for split in ("train", "test"))
    stream = nc_benchmark(
        *splits, TASKS, task_labels=False, shuffle=False, train_transform=varied, eval_transform=plain
    )
    shared = {"mem_size": BUFFER, "train_mb_size": work.batch, "eval_mb_size": EVALUATION_BATCH, "device": device}
    shared["train_epochs"] = work.epochs
    shared["evaluator"] = EvaluationPlugin(accuracy_metrics(experience=True), loggers=[])
    kind, own = (DER, {"alpha": ALPHA, "beta": BETA}) if work.method == "derpp" else (Replay, {})
    strategy = kind(model=network, optimizer=optimizer, criterion=nn.CrossEntropyLoss(), **shared, **own)
    for task, experience in enumerate(stream.train_stream):
        strategy.train(experience, num_workers=workers)
        accuracies = strategy.eval(stream.test_stream[: task + 1], num_workers=workers)
    return strategy.clock.train_iterations, 100 * np.mean(list(accuracies.values()))


def with_a_plain_loop(work, data, network, optimizer, device, workers):
    assert work.method == "replay"
    varied, plain = make_transforms(work, data["x_train"])
    train, test = Images(data["x_train"], data["y_train"], varied), Images(data["x_test"], data["y_test"], plain)
    loading = {"num_workers": workers, "persistent_workers": workers > 0, "pin_memory": workers > 0}
    tasks, stored, steps = np.array_split(np.unique(data["y_train"]), TASKS), [], 0
    for task, classes in enumerate(tasks):
        rows = np.flatnonzero(np.isin(data["y_train"], classes))
        loaders = [DataLoader(Subset(train, rows), work.batch, shuffle=True, **loading)]
        if stored:
            buffer = Subset(train, np.concatenate([old[: BUFFER // task] for old in stored]))
            sampler = RandomSampler(buffer, num_samples=len(rows))
            loaders.append(DataLoader(buffer, work.batch, sampler=sampler, **loading))
        network.train()
        for batches in chain.from_iterable(zip(*loaders, strict=True) for _ in range(work.epochs)):
            on_device = ([part.to(device, non_blocking=True) for part in batch] for batch in batches)
            images, labels = map(torch.cat, zip(*on_device, strict=True))
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images), labels).backward()
            optimizer.step()
            steps += 1
        stored.append(np.random.permutation(rows))
        network.eval()
        accuracies = [accuracy(network, test, seen, device, workers) for seen in tasks[: task + 1]]
    return steps, np.mean(accuracies)


@torch.no_grad()
def accuracy(network, test, classes, device, workers):
    part = Subset(test, np.flatnonzero(np.isin(test.targets, classes)))
    batches = DataLoader(part, EVALUATION_BATCH, num_workers=workers)
    return 100 * sum((network(x.to(device)).argmax(1).cpu() == y).sum().item() for x, y in batches) / len(part)


def main(rival, workload, path, device, seed):
    torch.manual_seed(int(seed))
    np.random.seed(int(seed))
    work, data = WORKLOADS[workload], dict(np.load(path))
    network = make_network(work, data["x_train"].shape[1:], len(np.unique(data["y_train"]))).to(device)
    optimizer = torch.optim.SGD(network.parameters(), work.lr)
    workers = 0 if device == "cpu" else min(4, os.cpu_count())  # on a CPU they would take training's own cores
    run = with_avalanche if rival == "avalanche" else with_a_plain_loop
    steps, average = run(work, data, network, optimizer, device, workers)
    print(json.dumps({"steps": steps, "accuracy": float(average)}))


if __name__ == "__main__":
    main(*sys.argv[1:])
