"""Submitting a sweep as a job array, through submitit."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

lazy import submitit

from cltui.config.errors import UsageError
from cltui.studies.extras import require
from cltui.studies.plan import Cell
from cltui.studies.queue import Queue
from cltui.studies.slurm_job import TrainingJob
from cltui.studies.sweep import Sweep

MAX_TIMEOUTS = 50
LONGEST_WARNING_SECONDS = 120


@dataclass(frozen=True)
class Cluster:
    """What each job asks for. Making one checks that it can be submitted from here."""

    executor: str
    device: str
    minutes: int
    gpus: int
    cpus: int
    memory_gb: float | None
    partition: str | None
    at_once: int | None
    sbatch: dict[str, Any]

    def __post_init__(self) -> None:
        require("submitit", "slurm")
        if self.device not in ("auto", "cpu", "cuda"):
            raise UsageError(f"--device {self.device}: Slurm hands out the GPUs, so choose auto, cpu or cuda.")
        if self.executor == "slurm" and not shutil.which("srun"):
            raise UsageError("--slurm finds no srun here. Run it on a login node, or try it with --executor local.")


def parse_minutes(text: str) -> int:
    """Of Slurm's time formats, those that cannot be misread: MINUTES, H:MM:SS, DAYS-H and DAYS-H:MM:SS."""
    if re.fullmatch(r"\d{1,6}", text) and int(text):
        return int(text)
    if match := re.fullmatch(r"(?:(\d{1,3})-)?(\d{1,4})(?::(\d\d):(\d\d))?", text):
        days, hours, minutes, seconds = (int(part or 0) for part in match.groups())
        if total := (days * 24 + hours) * 60 + minutes + bool(seconds):
            return total
    raise UsageError(f"--time {text}: write minutes, H:MM:SS or DAYS-H, such as 90, 1:30:00 or 2-0.")


def parse_sbatch(options: Sequence[str]) -> dict[str, Any]:
    """Read `--sbatch KEY=VALUE` options. A key alone is a flag."""
    pairs = (option.lstrip("-").partition("=") for option in options)
    return {key: value or True for key, _, value in pairs}


def submit(sweep: Sweep, cells: Sequence[Cell], cluster: Cluster) -> list[str]:
    """Submit cells that have tickets, and return their jobs' ids."""
    queue, sweep = Queue(sweep), Sweep(sweep.path.resolve())
    # Slurm may send the warning up to a minute early, so a short job gets a short one.
    warning = min(LONGEST_WARNING_SECONDS, 15 * cluster.minutes)
    executor = submitit.AutoExecutor(
        sweep.path / "slurm", cluster.executor, slurm_max_num_timeout=MAX_TIMEOUTS, local_max_num_timeout=MAX_TIMEOUTS
    )
    executor.update_parameters(
        name=f"cltui-{sweep.path.name}",
        timeout_min=cluster.minutes,
        cpus_per_task=cluster.cpus,
        gpus_per_node=cluster.gpus or None,
        mem_gb=cluster.memory_gb,
        stderr_to_stdout=True,
        slurm_partition=cluster.partition,
        slurm_array_parallelism=cluster.at_once or len(cells),
        slurm_signal_delay_s=warning,
        slurm_additional_parameters={"requeue": True, **cluster.sbatch},
    )
    try:
        jobs = executor.submit_array(
            [TrainingJob(sweep, cell.name, cluster.device, cluster.cpus, warning) for cell in cells]
        )
    except submitit.core.utils.FailedJobError as error:
        raise UsageError(f"Slurm refused the sweep. {str(error).strip()}") from None
    for cell, job in zip(cells, jobs, strict=True):
        queue.assign(cell.name, cluster.executor, job.job_id)
    return [job.job_id for job in jobs]
