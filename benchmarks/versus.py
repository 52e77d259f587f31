"""cltui and Avalanche side by side, each as a whole process. `make benchmark` sets up Avalanche and runs this.

A plain PyTorch DataLoader loop is a second rival on a GPU, and the only one where Avalanche is not installed.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

from workloads import ALPHA, BETA, BUFFER, HIDDEN, ON_CPU, ON_GPU, TASKS, WORKLOADS
lazy import numpy as np

lazy from cltui.config.schema import DataSettings
lazy from cltui.data.sources import load_dataset

HERE = Path(__file__).parent
AVALANCHE = HERE.parent / ".venv-avalanche" / "bin" / "python"


def write_data(work, folder, out):
    """The same file for every contender. In a process of its own, as a child starts with its parent's peak memory."""
    source = DataSettings(name=work.data, path=folder and str(folder / f"{work.data}.npz"))
    dataset, arrays = load_dataset(source, lambda *progress: None), {}
    for name, split, part in (("train", dataset.train, 1), ("test", dataset.test, 5)):
        groups = (np.flatnonzero(split.labels == label) for label in range(len(dataset.classes)))
        rows = np.sort(np.concatenate([group[: work.images and work.images // part] for group in groups]))
        arrays |= {f"x_{name}": split.images[rows], f"y_{name}": split.labels[rows]}
    np.savez(out, **arrays)


@contextmanager
def watching_the_card(device, figures):
    """Adds how far the card's used memory rose, in megabytes."""
    if not device.startswith("cuda"):
        yield
        return
    query = ["--query-gpu=memory.used", "--format=csv,noheader,nounits", f"--id={device.partition(':')[2] or 0}"]
    before = int(subprocess.check_output(["nvidia-smi", *query]))
    with subprocess.Popen(["nvidia-smi", *query, "--loop-ms=200"], stdout=subprocess.PIPE) as watcher:
        try:
            yield
        finally:
            watcher.terminate()
        figures["card"] = max(map(int, watcher.stdout.read().split()), default=before) - before


def measure(command, device, scratch):
    """A command's seconds and peak megabytes, and its output."""
    figures = {}
    with (scratch / "output").open("w") as output, watching_the_card(device, figures):
        began = time.perf_counter()
        environment = os.environ | {"CLTUI_DATA_DIR": str(scratch), "PYTHONPATH": str(HERE.parent)}
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        figures["seconds"] = time.perf_counter() - began
    text = (scratch / "output").read_text()
    if status:
        sys.exit(f"{command} failed:\n{text[-3000:]}")
    return figures | {"memory": usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)}, text


def run_rival(rival, name, data, device, seed, scratch):
    python = AVALANCHE if rival == "avalanche" else sys.executable
    figures, text = measure([python, HERE / "rivals.py", rival, name, data, device, seed], device, scratch)
    return figures | json.loads(text.splitlines()[-1])


def run_cltui(variant, work, data, device, seed, steps, scratch):
    settings = {
        "data.tasks": TASKS,
        "model.name": work.model,
        "model.hidden": HIDDEN,
        "buffer.size": BUFFER,
        "train.steps": -(-steps // TASKS),
        "train.batch_size": work.batch,
        "train.optimizer": "sgd",
        "train.lr": work.lr,
        "train.schedule": "constant",
        "train.warmup": 0,
        "train.augment": "crop+flip" if work.augment else "none",
        "train.precision": "bf16" if "bf16" in variant else "fp32",
        "train.cuda_graph": "eager" not in variant,
    }
    if work.method == "derpp":  # as Avalanche's: one replay batch for both terms, from a buffer filled at boundaries
        settings |= {"method.name": "derpp", "method.alpha": ALPHA, "method.beta": BETA, "method.draws": 1}
        settings |= {"buffer.selection": "random", "buffer.allocation": "balanced"}
    else:
        settings |= {"method.name": "er", "method.weighting": "equal"}
    (scratch / "work.toml").write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    run = Path(tempfile.mkdtemp(dir=scratch))
    options = ["--preset", scratch / "work.toml", "--data", data, "--device", device, "--seed", seed, "--run-dir", run]
    figures, _ = measure([sys.executable, "-m", "cltui", *options], device, scratch)
    accuracy = json.loads((run / "results.json").read_text())["class_il"]["average"]
    return figures | {"steps": settings["train.steps"] * TASKS, "accuracy": accuracy}


def variants(device):
    if device != "cpu":
        return ["bf16", "fp32", "bf16 eager"]
    check = "import torch; raise SystemExit(not torch.cpu._is_avx512_bf16_supported())"
    return ["fp32"] if subprocess.run([sys.executable, "-c", check]).returncode else ["fp32", "bf16"]


def race(name, rivals, ours, args):
    """Each contender's runs. They take turns, so that a change in the machine's speed falls on all of them."""
    work, runs = WORKLOADS[name], defaultdict(list)

    def note(contender, run):
        runs[contender].append(run)
        print(f"{name}, {contender}:", *(f"{key} {value:.1f}" for key, value in run.items()), file=sys.stderr)

    with tempfile.TemporaryDirectory() as folder:
        scratch, data = Path(folder), Path(folder) / f"{work.data}.npz"
        with multiprocessing.Pool(1) as pool:
            pool.apply(write_data, (work, args.data, data))
        for seed in range(args.seeds):
            for rival in rivals:
                note(rival, run_rival(rival, name, data, args.device, seed, scratch))
            steps = runs[rivals[0]][-1]["steps"]
            for variant in ours:
                note(f"cltui {variant}", run_cltui(variant, work, data, args.device, seed, steps, scratch))
    return runs


def print_rows(name, rivals, runs):
    times = {key: [run["seconds"] for run in group] for key, group in runs.items()}
    median = {key: statistics.median(seconds) for key, seconds in times.items()}
    for key, group in runs.items():
        accuracies = [run["accuracy"] for run in group]
        seconds, accuracy = f"{median[key]:.1f}", f"{statistics.fmean(accuracies):.1f}"
        if len(group) > 1:
            seconds += f" ({min(times[key]):.1f} to {max(times[key]):.1f})"
            accuracy += f" ± {statistics.stdev(accuracies):.1f}"
        ratios = "" if key in rivals else ", ".join(f"{median[rival] / median[key]:.1f}x {rival}" for rival in rivals)
        peaks = (max(run[kind] for run in group) for kind in ("memory", "card") if kind in group[0])
        memory = " + ".join(f"{peak:.0f}" for peak in peaks)
        cells = [name, key, group[0]["steps"], seconds, memory, accuracy, ratios]
        print("|", " | ".join(map(str, cells)), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help=f"of {', '.join(WORKLOADS)}. Default: those sized for the device")
    parser.add_argument("--data", type=Path, help="a folder with mnist.npz, cifar10.npz and cifar100.npz")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rival", choices=["avalanche", "plain"], help="run this one alone")
    parser.add_argument("--seeds", type=int, default=1, help="repeat, and print the median time and the mean accuracy")
    args = parser.parse_args()
    on_cpu, ours = args.device == "cpu", variants(args.device)
    installed = ["avalanche", "plain"] if AVALANCHE.exists() else ["plain"]
    chosen = [args.rival] if args.rival else installed[:1] if on_cpu else installed
    peak = "Peak MB, host + card" if args.device.startswith("cuda") else "Peak MB"
    print(f"| Work | Trainer | Steps | Seconds | {peak} | Class-IL | Speed-up |\n| --- | --- |" + " ---: |" * 5)
    for name in args.workloads or (ON_CPU if on_cpu else ON_GPU):
        if rivals := [rival for rival in chosen if rival == "avalanche" or WORKLOADS[name].method == "replay"]:
            print_rows(name, rivals, race(name, rivals, ours, args))


if __name__ == "__main__":
    main()
