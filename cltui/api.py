"""cltui from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cltui.config.errors import TrainingError, UsageError
from cltui.config.loading import load_settings
from cltui.config.parts import trust_files
from cltui.engine import session
from cltui.runs.claim import discard_if_refused, new_run
from cltui.runs.folder import RunFolder
from cltui.runs.results import results_of
from cltui.runs.watcher import read_state
lazy from cltui.engine.predict import Classifier


def train(
    preset: str | Path,
    settings: Mapping[str, Any] | None = None,
    *,
    run_dir: str | Path | None = None,
    device: str = "auto",
) -> dict[str, Any]:
    """Train in this process, and return what `load_results` does. `settings` are overrides, by dotted key.

    Bad settings or data raise UsageError, and a run that fails raises TrainingError.
    """
    overrides = {key: str(value) if isinstance(value, Path) else value for key, value in (settings or {}).items()}
    claim = new_run(load_settings(str(preset), overrides), Path(run_dir) if run_dir else None)
    state = session.train(claim, device)
    if state.error:
        discard_if_refused(claim.folder)
        raise (UsageError if state.exit_code == 2 else TrainingError)(state.error)
    if state.status == "stopped":
        raise KeyboardInterrupt(f"Stopped. Continue with: cltui resume {claim.folder.path}")
    return load_results(claim.folder.path)


def load_results(run: str | Path) -> dict[str, Any]:
    """The content of a run's results.json as it stands now, and its folder under "run_dir"."""
    folder = RunFolder.open(run)
    state = read_state(folder)
    if state.started is None:
        raise UsageError(f"{folder.path} has not begun to train, so it has no results.")
    return results_of(state) | {"run_dir": str(folder.path)}


def load_model(run: str | Path, *, device: str = "cpu", trust: bool = False) -> Classifier:
    """A run's model, as a torch module. `trust` allows the Python files that someone else's run names to be loaded."""
    folder = RunFolder.open(run)
    if trust:
        trust_files(folder.settings().flat())
    return Classifier(folder, device)
