"""The fast step, against slow and obvious versions of its parts."""

import math

import pytest
import torch
from support import METHODS, short, tiny_run
from torch.utils._python_dispatch import TorchDispatchMode

from cltui.config import cores
from cltui.config.schema import AUGMENTATIONS, Settings, TrainSettings
from cltui.data.augment import augment, to_float
from cltui.engine import devices
from cltui.engine.optimizer import Optimizer, learning_rate
from cltui.engine.step import StageRun

HOST_READS = ("_local_scalar_dense", "nonzero", "unique", "masked_select", "is_nonzero", "equal", "lift_fresh")


@pytest.mark.parametrize(
    ("name", "momentum", "plain"),
    [
        ("sgd", 0, torch.optim.SGD),
        ("sgd", 0.9, torch.optim.SGD),
        ("adam", 0, torch.optim.Adam),
        ("adamw", 0, torch.optim.AdamW),
    ],
)
def test_the_fused_optimisers_step_as_pytorchs_do(name, momentum, plain):
    torch.manual_seed(0)
    ours, theirs = torch.nn.Conv2d(3, 5, 3).to(memory_format=torch.channels_last), torch.nn.Conv2d(3, 5, 3)
    theirs.load_state_dict(ours.state_dict())
    fused = Optimizer(list(ours.parameters()), TrainSettings(optimizer=name, momentum=momentum, weight_decay=0.1))
    slow = plain(theirs.parameters(), lr=0.05, weight_decay=0.1, **({"momentum": momentum} if momentum else {}))
    for images in torch.randn(5, 2, 3, 6, 6):
        slow.zero_grad()
        for model in (ours, theirs):
            model(images).square().mean().backward()
        fused.step(0.05)
        slow.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [
        ("linear", [0.1, 1, 0.5, 1 / 3, 1 / 90]),
        ("cosine", [0.1, 1, 0.5, 0.25, math.sin(math.pi / 180) ** 2]),
        ("step", [0.1, 1, 1, 0.1, 0.01]),
        ("constant", [0.1, 1, 1, 1, 1]),
    ],
)
def test_schedules_warm_up_and_then_decay(schedule, rates):
    train = TrainSettings(lr=1, schedule=schedule, warmup=0.1)
    assert [learning_rate(train, step, 100) for step in (0, 10, 55, 70, 99)] == pytest.approx(rates)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("name", AUGMENTATIONS)
def test_each_image_gets_a_random_draw_of_its_own(name, channels):
    torch.manual_seed(0)
    images = torch.randint(256, (1, 16, 20, channels), dtype=torch.uint8).repeat(32, 1, 1, 1)
    untouched = images.clone()
    result = augment(images, name)
    assert result.shape == (32, channels, 16, 20)
    assert len(result.flatten(1).unique(dim=0)) >= (2 if name == "flip" else 8)
    assert torch.equal(images, untouched)


def test_crop_and_flip_give_windows_of_the_mirror_padded_image():
    torch.manual_seed(0)
    images = torch.randint(256, (20, 16, 16, 3), dtype=torch.uint8)
    for padded, result in zip(
        torch.nn.functional.pad(to_float(images), [2] * 4, "reflect"), augment(images, "crop+flip"), strict=True
    ):
        windows = [padded[:, top : top + 16, left : left + 16] for top in range(5) for left in range(5)]
        assert any(torch.equal(result, window) or torch.equal(result, window.flip(2)) for window in windows)


class Trace(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        indices = args[1] if function.__name__.startswith("index") and isinstance(args[1], list | tuple) else []
        masked = any(index is not None and index.dtype == torch.bool for index in indices)
        self.calls.append(("nonzero" if masked else function.__name__, getattr(result, "shape", None)))
        return result


@pytest.mark.parametrize("method", METHODS)
def test_every_step_of_a_stage_is_the_same_work_and_reads_nothing_back(blobs, tmp_path, monkeypatch, method):
    """This is what lets a GPU run ahead of the host, and a stage be captured as one CUDA graph."""
    stages, whole_step = [], StageRun._whole_step

    def traced(run):
        step, traces = whole_step(run), []
        stages.append(traces)

        def traced_step(picks, lr):
            with Trace() as trace:
                step(picks, lr)
            traces.append(trace.calls)

        return traced_step

    monkeypatch.setattr(StageRun, "_whole_step", traced)
    monkeypatch.setattr("cltui.engine.step.BLOCK_VALUES", 0)  # a GPU prepares one batch at a time
    tiny_run(blobs, tmp_path, short(method) | {"train.steps": 3, "data.tasks": 2, "train.augment": list(AUGMENTATIONS)})
    assert stages
    for _, second, *later in stages:
        assert all(calls == second for calls in later)
        assert not [name for name, _ in second if name.lstrip("_").startswith(tuple(x.lstrip("_") for x in HOST_READS))]


@pytest.mark.parametrize("supported", [False, True])
def test_auto_takes_bf16_only_on_a_cpu_that_has_it(monkeypatch, supported):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: supported)
    assert devices.pick_precision(Settings(), torch.device("cpu")) == ("bf16" if supported else "fp32")


@pytest.mark.parametrize(("quota", "expected"), [("max 100000", 8), ("250000 100000", 3), ("20000 100000", 1)])
def test_a_containers_quota_limits_the_cores(tmp_path, monkeypatch, quota, expected):
    (tmp_path / "cpu.max").write_text(quota + "\n")
    monkeypatch.setattr(cores, "CGROUP", tmp_path)
    monkeypatch.setattr("os.process_cpu_count", lambda: 8)
    assert cores.usable_cores() == expected
