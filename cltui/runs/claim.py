"""The right to write a run folder, which one process holds at a time, and starting a trainer with it."""

import fcntl
import itertools
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cltui.config.errors import UsageError
from cltui.config.parts import trust_files
from cltui.config.schema import Settings
from cltui.runs.events import Preparing
from cltui.runs.files import Tail
from cltui.runs.folder import DEFAULT_ROOT, RunFolder
from cltui.runs.liveness import beats_elsewhere
from cltui.runs.watcher import LOG_BANNER, read_state

RUN_PARTS = ("config.toml", "events.jsonl", "results.json", "trainer.log", "control.jsonl", "checkpoints", "buffer")


@dataclass(frozen=True)
class Claim:
    """An open descriptor that holds the folder's lock. The system lets go of it when the process dies."""

    folder: RunFolder
    descriptor: int
    moved_data: Path | None = None
    """Where the data are said to be now. The run's settings take it up only once their content has been checked."""

    def release(self) -> None:
        os.close(self.descriptor)


def new_run(settings: Settings, path: Path | None = None) -> Claim:
    """Make the folder of a new run: by default, a fresh one under ./runs."""
    claim = claim_empty_folder(path, settings.preset)
    trust_files(settings.flat())
    claim.folder.write_settings(settings.model_copy(update={"fork": None}))  # a fork's settings, run from the start
    return announce(claim)


def reopen_run(folder: RunFolder, moved_data: Path | None = None) -> Claim:
    """Claim a stopped, failed or killed run, to train it on from its last checkpoint."""
    if read_state(folder).status == "finished":
        raise UsageError(f"{folder.path} has already finished.")
    return replace(announce(_lock(folder)), moved_data=moved_data)


def claim_empty_folder(path: Path | None, name: str) -> Claim:
    try:
        folder = RunFolder(path.expanduser() if path else _fresh_path(name))
        folder.path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"Cannot make the run folder {error.filename}: {error.strerror}.") from None
    _refuse_if_used(folder)
    claim = _lock(folder)
    try:
        _refuse_if_used(folder)  # another process may have run here while this one waited for the lock
    except UsageError:
        claim.release()
        raise
    return claim


def announce(claim: Claim) -> Claim:
    """Clear what the last trainer left half done, and tell viewers that a new one is on its way."""
    folder = claim.folder
    folder.control.unlink(missing_ok=True)
    whole_lines = sum(map(len, Tail(folder.events).lines()))
    with folder.events.open("ab") as events, folder.log.open("a") as log:
        events.truncate(whole_lines)
        events.write(Preparing(message="Loading PyTorch").model_dump_json().encode() + b"\n")
        log.write(LOG_BANNER + "\n")
    return claim


def launch(claim: Claim, device: str = "auto", threads: int | None = None) -> subprocess.Popen[bytes]:
    """Hand the claim to a trainer in a session of its own, which outlives this process and its terminal."""
    command = [sys.executable, "-P", "-m", "cltui.engine", str(claim.folder.path), str(claim.descriptor), device]
    command += [str(claim.moved_data)] if claim.moved_data else []
    with claim.folder.log.open("ab") as log:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[claim.descriptor],
            start_new_session=True,
            env=os.environ | ({"OMP_NUM_THREADS": str(threads)} if threads else {}),
        )
    claim.release()
    return process


def discard_if_refused(folder: RunFolder) -> None:
    """Remove a run that bad settings or data kept from starting, so that the corrected command can use its folder."""
    if not folder.holds_run() or folder.results.exists() or (state := read_state(folder)).exit_code != 2:
        return
    fork = folder.settings().fork if state.started else None
    own_work = (folder.checkpoint(fork.after_task if fork else 0), folder.within_task_checkpoint)
    if (fork or not state.started) and not any(path.exists() for path in own_work):
        for path in (*(folder.path / name for name in RUN_PARTS), folder.heartbeat, folder.lock):
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        with suppress(OSError):  # it may hold files that are not ours
            folder.path.rmdir()


def _refuse_if_used(folder: RunFolder) -> None:
    if folder.holds_run():
        raise UsageError(f"{folder.path} already holds a run. Choose another --run-dir, or use `cltui resume`.")
    for name in RUN_PARTS:
        if (folder.path / name).exists():
            raise UsageError(f"{folder.path} already holds {name}, which a run would overwrite. Choose another folder.")


def _fresh_path(name: str) -> Path:
    stem = re.sub(r"[^\w.-]+", "-", name or "run")[:80] + time.strftime("-%Y%m%d-%H%M%S")
    for attempt in itertools.count(1):
        path = DEFAULT_ROOT / (stem if attempt == 1 else f"{stem}-{attempt}")
        if not path.exists():
            with suppress(FileExistsError):
                DEFAULT_ROOT.mkdir(exist_ok=True)
                path.mkdir()
                return path
            if not DEFAULT_ROOT.is_dir():
                break
    raise UsageError(f"./{DEFAULT_ROOT} is not a folder. Choose where the run goes with --run-dir.")


def _lock(folder: RunFolder) -> Claim:
    try:
        descriptor = os.open(folder.lock, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise UsageError(f"Cannot write to {folder.path}: {error.strerror}.") from None
    for _ in range(0 if beats_elsewhere(folder) else 20):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            time.sleep(0.05)  # a viewer holds the lock for an instant when it asks whether the run is alive
        else:
            return Claim(folder, descriptor)
    os.close(descriptor)
    raise UsageError(f"Another trainer is writing to {folder.path}. Watch it with `cltui open`, or `cltui stop` it.")
