"""Everything that users wait for besides the step, at a usual size and at ten times it, on random 32x32 images."""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, chdir
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image

import cltui
from cltui.config.parts import BUILTIN
from cltui.engine import monitor, trainer
from cltui.engine.process import tune_memory
from cltui.memory import selection
from cltui.runs.folder import RunFolder
from cltui.runs.watcher import read_state

PARTS = {
    "buffer": (trainer.Trainer, "_update_buffer"),
    "evaluation": (trainer, "evaluate"),
    "checkpoint": (trainer.Trainer, "_save"),
    "probe": (monitor.Monitor, "_probe"),
}


def write_data(name, classes, train, test):
    rng, arrays = np.random.default_rng(0), {}
    for split, count in (("train", train), ("test", test)):
        arrays[f"x_{split}"] = rng.integers(256, size=(count, 32, 32, 3), dtype=np.uint8)
        arrays[f"y_{split}"] = np.arange(count) % classes
    np.savez(name, **arrays)
    return name


def timed_run(data, changes):
    """The run's state, and the seconds spent in each part."""
    spent = Counter()

    def timing(name, function):
        def timed(*arguments):
            began = time.perf_counter()
            result = function(*arguments)
            spent[name] += time.perf_counter() - began
            return result

        return timed

    with ExitStack() as stack:
        for name, (owner, attribute) in PARTS.items():
            stack.enter_context(patch.object(owner, attribute, timing(name, getattr(owner, attribute))))
        results = cltui.train("ce-cifar10", {"data.path": data} | changes)
    return RunFolder(Path(results["run_dir"])), spent


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*names):
    print()
    row(*names)
    row("---", *["---:"] * (len(names) - 1))


def seconds_of(*command):
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "cltui", *command], check=True, capture_output=True)
    return time.perf_counter() - began


def methods():
    header("Method", "Steps of all stages, s", "All else, s")
    data = write_data("two-tasks.npz", classes=4, train=4000, test=800)
    for name in BUILTIN["methods"]:
        state = read_state(timed_run(data, {"method.name": name, "data.tasks": 2, "train.steps": 25})[0])
        row(name, f"{state.seconds_train:.1f}", f"{state.seconds_total - state.seconds_train:.1f}")


def boundaries():
    header("CORE on 100 classes", "Step in task 2, ms", "In the last, ms", *(f"{name}, s" for name in list(PARTS)[:3]))
    data = write_data("hundred.npz", classes=100, train=10_000, test=2000)
    for size, tasks, steps in ((500, 10, 30), (5120, 10, 30), (500, 100, 10)):
        changes = {"method.name": "core", "buffer.size": size, "data.tasks": tasks, "train.steps": steps}
        folder, spent = timed_run(data, changes)
        per_task = np.diff([boundary.seconds_train for boundary in read_state(folder).boundaries]) / steps * 1000
        parts = (f"{spent[name] / tasks:.3f}" for name in list(PARTS)[:3])
        row(f"buffer {size}, {tasks} tasks", f"{per_task[0]:.1f}", f"{per_task[-1]:.1f}", *parts)
    folder, spent = timed_run(data, {"method.name": "er", "train.steps": 300})
    print(f"\nLive probes: {spent['probe'] / read_state(folder).seconds_train:.1%} of the time in steps")
    return folder


def selections():
    header("Selection from 2,048 features", "qfds, s", "herding, s")
    for classes, images, size in ((100, 500, 500), (100, 500, 5120), (1, 5000, 500), (1, 5000, 4900), (1, 8000, 5120)):
        features, cells = torch.randn(images, 2048), []
        for rule in (selection.qfds, selection.herding):
            began = time.perf_counter()
            for _ in range(classes):
                rule(features, size // classes, np.random.default_rng(0))
            cells.append(f"{time.perf_counter() - began:.2f}")
        row(f"{size} of {classes} x {images}", *cells)


def commands(run):
    header("Command", "Seconds")
    for command in (["--help"], ["presets"], ["runs"]):
        row(f"`cltui {command[0]}`", f"{min(seconds_of(*command) for _ in range(5)):.2f}")
    pixels = np.random.default_rng(0).integers(256, size=(32, 32, 3), dtype=np.uint8)
    for count in (1, 1000, 10_000):
        Path(f"images-{count}").mkdir()
        for index in range(count):
            Image.fromarray(pixels).save(f"images-{count}/{index}.png")
        row(f"`cltui predict`, {count} files", f"{seconds_of('predict', run.path, f'images-{count}'):.1f}")


if __name__ == "__main__":
    tune_memory()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["CLTUI_DATA_DIR"] = scratch
        timed_run(write_data("warm-up.npz", classes=10, train=100, test=10), {"train.steps": 2})
        methods()
        last_run = boundaries()
        selections()
        commands(last_run)
