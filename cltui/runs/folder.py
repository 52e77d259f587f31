"""Where each part of a run lives."""

from dataclasses import dataclass
from pathlib import Path

from cltui.config.errors import UsageError
from cltui.config.loading import load_settings, to_toml
from cltui.config.schema import Settings
from cltui.runs.files import write_atomically

DEFAULT_ROOT = Path("runs")


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def open(cls, path: Path | str) -> RunFolder:
        """An existing run, by its path or by its name under ./runs."""
        for candidate in (Path(path).expanduser(), DEFAULT_ROOT / path):
            if cls(candidate).holds_run():
                return cls(candidate)
        raise UsageError(f"{path} is not a run folder. `cltui runs` lists the runs under ./{DEFAULT_ROOT}.")

    @property
    def config(self) -> Path:
        return self.path / "config.toml"

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def results(self) -> Path:
        return self.path / "results.json"

    @property
    def log(self) -> Path:
        return self.path / "trainer.log"

    @property
    def control(self) -> Path:
        return self.path / "control.jsonl"

    @property
    def lock(self) -> Path:
        return self.path / "trainer.lock"

    @property
    def heartbeat(self) -> Path:
        return self.path / "heartbeat.json"

    @property
    def within_task_checkpoint(self) -> Path:
        return self.path / "checkpoints" / "within-task.safetensors"

    def checkpoint(self, task: int) -> Path:
        """The weights after a task. File names count tasks from 1, as every screen does."""
        return self.path / "checkpoints" / f"task-{task + 1:03d}.safetensors"

    def snapshot(self, task: int) -> Path:
        return self.path / "buffer" / f"task-{task + 1:03d}.safetensors"

    def holds_run(self) -> bool:
        return self.config.is_file() and self.events.is_file()

    def settings(self) -> Settings:
        return load_settings(str(self.config))

    def write_settings(self, settings: Settings) -> None:
        write_atomically(self.config, to_toml(settings).encode())


def find_runs(root: Path = DEFAULT_ROOT) -> list[RunFolder]:
    """The runs in a folder and in the sweeps inside it, the most recently active first."""
    paths = (path for pattern in ("", "*/", "*/*/") for path in root.glob(f"{pattern}events.jsonl"))
    runs = [run for path in paths if (run := RunFolder(path.parent)).holds_run()]
    return sorted(runs, key=lambda run: run.events.stat().st_mtime, reverse=True)
