"""Weights and optimiser state in one safetensors file, which holds no code."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import save
from torch import Tensor

from cltui.config.errors import TrainingError
from cltui.runs.files import write_atomically
from cltui.runs.position import Position, open_checkpoint


@dataclass(frozen=True)
class Checkpoint:
    """The buffer is in its snapshot and the history in the events, so neither is here."""

    position: Position
    method: Mapping[str, Tensor]
    optimizer: Mapping[str, Tensor]

    @classmethod
    def copy_of(cls, position: Position, method: Mapping[str, Tensor], optimizer: Mapping[str, Tensor]) -> Checkpoint:
        """Refuses broken weights, so that they never take a good checkpoint's place."""
        method, optimizer = (
            {
                name: value.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
                for name, value in group.items()
            }
            for group in (method, optimizer)
        )
        for name, value in method.items():
            if value.is_floating_point() and not value.sum(dtype=torch.float64).isfinite():
                raise TrainingError(f"the weights in {name} are no longer finite. Lower train.lr.")
        return cls(position, method, optimizer)


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    groups = {"method": checkpoint.method, "optimizer": checkpoint.optimizer}
    tensors = {f"{group}/{name}": value for group, values in groups.items() for name, value in values.items()}
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, save(tensors, metadata={"position": checkpoint.position.model_dump_json()}))


def read_checkpoint(path: Path) -> Checkpoint:
    groups: dict[str, dict[str, Tensor]] = {"method": {}, "optimizer": {}}
    with open_checkpoint(path, "pt") as (position, file):
        for key in file.keys():  # noqa: SIM118 (it is no dict)
            group, _, name = key.partition("/")
            groups[group][name] = file.get_tensor(key)
    return Checkpoint(position, **groups)
