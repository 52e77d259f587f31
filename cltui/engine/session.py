"""One trainer's time with a run folder, from its claim to its last event, however that comes about."""

import errno
import json
import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Literal

from cltui.config.errors import TrainingError, UsageError
from cltui.config.loading import override
from cltui.engine.heartbeat import Pulse
from cltui.engine.steering import Steering, Stop
from cltui.runs.claim import Claim
from cltui.runs.events import Ended
from cltui.runs.folder import RunFolder
from cltui.runs.recorder import Listener, Recorder
from cltui.runs.state import RunState
lazy from cltui.engine.start import start  # PyTorch takes seconds to load, so signals are caught first

log = logging.getLogger("cltui")


def train(claim: Claim, device: str = "auto", listener: Listener | None = None) -> RunState:
    """Train a claimed run from its last checkpoint to its end. The outcome is in the state, and never raised."""
    folder = claim.folder
    try:
        with closing(Recorder(folder, listener)) as recorder, _logging_to(folder), Pulse(folder) as pulse:
            steering = Steering(recorder)
            with steering.catching_signals():
                _record_end(recorder, _run(claim, recorder, steering, pulse, device))
            return recorder.state
    finally:
        claim.release()


def _run(claim: Claim, recorder: Recorder, steering: Steering, pulse: Pulse, device: str) -> Ended:
    trainer = None
    try:
        settings = claim.folder.settings()
        if claim.moved_data:
            settings = override(settings, {"data.path": str(claim.moved_data)})
        trainer = start(settings, recorder, steering, pulse, device)
        trainer.run()
        ended = Ended(status="finished", exit_code=0)
    except Stop as stop:
        ended = Ended(status="stopped", exit_code=stop.exit_code)
    except UsageError as error:
        ended = Ended(status="failed" if trainer else _status_kept(recorder.folder), exit_code=2, error=str(error))
    except Exception as error:
        log.exception("Training failed")
        ended = Ended(status="failed", exit_code=1, error=_explain(error, recorder))
    return ended.model_copy(update=trainer.seconds()) if trainer else ended


def _status_kept(folder: RunFolder) -> Literal["stopped", "failed"]:
    """A refusal to resume changes nothing: above all, it does not make a failed run's figures look valid."""
    with suppress(OSError, ValueError):
        if json.loads(folder.results.read_bytes())["status"] != "failed":
            return "stopped"
    return "failed"


def _record_end(recorder: Recorder, ended: Ended) -> None:
    """The results come first: whoever sees the last event may read them at once."""
    refused = ended.exit_code == 2 and recorder.state.status == "starting"
    recorder.state.apply(ended)
    try:
        if recorder.state.started and not refused:
            recorder.write_results()
    except OSError as error:
        ended = ended.model_copy(update={"status": "failed", "exit_code": 1, "error": _explain(error, recorder)})
    with suppress(OSError):  # on a full disk the listener has still been told, and viewers see a dead trainer
        recorder.emit(ended)


def _explain(error: Exception, recorder: Recorder) -> str:
    stage = recorder.state.stage
    where = f"in task {stage.task + 1}, stage {stage.stages[stage.stage]}" if stage else "before the first step"
    if isinstance(error, TrainingError):
        return f"Training failed {where}: {error}"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"The disk is full ({error.strerror}), {where}. The last good checkpoint is kept. "
            f"Make room, then run: cltui resume {recorder.folder.path}"
        )
    if isinstance(error, MemoryError) or any(sign in str(error) for sign in ("out of memory", "allocate memory")):
        return (
            f"Out of memory {where}. Lower train.batch_size and train.replay_batch_size, "
            "or else model.input_size, data.image_size or buffer.size."
        )
    return f"Training failed {where}: {type(error).__name__}: {error}. The traceback is in {recorder.folder.log}."


@contextmanager
def _logging_to(folder: RunFolder) -> Iterator[None]:
    handler = logging.FileHandler(folder.log)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    handler.handleError = lambda record: None  # type: ignore[method-assign]  # a full disk has a message of its own
    log.setLevel(logging.INFO)
    log.propagate = False
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        with suppress(OSError):
            handler.close()
