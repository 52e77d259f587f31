"""Choosing the device, the precision and the number of threads."""

import os
import re

import torch

from cltui.config.cores import usable_cores
from cltui.config.errors import UsageError
from cltui.config.schema import Settings
from cltui.config.seeds import derive


def pick_device(name: str) -> torch.device:
    name = name.strip().lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    if not re.fullmatch(r"cpu|mps|cuda(:\d{1,2})?", name):
        raise UsageError(f"--device {name}: choose auto, cpu, cuda, cuda:N or mps.")
    if name == "mps" and not torch.backends.mps.is_available():
        raise UsageError("--device mps: PyTorch finds no Apple GPU here.")
    if not name.startswith("cuda"):
        return torch.device(name)
    index = int(name.partition(":")[2] or 0)
    if index >= torch.cuda.device_count():
        raise UsageError(f"--device {name}: PyTorch finds {torch.cuda.device_count()} CUDA devices here.")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuBLAS is repeatable only with a fixed workspace
    torch.set_deterministic_debug_mode("warn")  # use_deterministic_algorithms, without its import of the compiler
    torch.utils.deterministic.fill_uninitialized_memory = False  # type: ignore[attr-defined]
    torch.cuda.set_device(index)
    torch.cuda.init()
    return torch.device("cuda", index)


def describe(device: torch.device) -> str:
    return f"{device} ({torch.cuda.get_device_name(device)})" if device.type == "cuda" else device.type


def pick_precision(settings: Settings, device: torch.device) -> str:
    if settings.train.precision != "auto":
        return settings.train.precision
    if settings.model.name == "mlp":
        return "fp32"  # casting its weights at every step costs more than its small products gain
    if device.type == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp32"
    return "bf16" if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported() else "fp32"


def set_threads(before: int | None) -> int:
    """Sums depend on how they are split over threads, so a resumed run takes the number that it had, if it can."""
    threads = min(usable_cores(), before or torch.get_num_threads())
    torch.set_num_threads(threads)
    return threads


class Seeder:
    """Reseeding for each piece of work leaves no random state to save, and lets no pause or probe shift a draw."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self.seed = seed
        self._setters = [torch.default_generator.manual_seed]
        if device.type == "cuda":
            self._setters.append(torch.cuda.default_generators[device.index].manual_seed)
        elif device.type == "mps":
            self._setters.append(torch.mps.manual_seed)  # type: ignore[arg-type]

    def __call__(self, *purpose: str | int) -> None:
        seed = derive(self.seed, *purpose)
        for set_seed in self._setters:
            set_seed(seed)
