"""`make gpu-check` runs these. Without an NVIDIA GPU they are skipped."""

import itertools
import signal

import pytest
import torch
from safetensors.torch import load_file
from support import METHODS, after_steps, outcome, short, tiny_claim

from cltui.config.schema import AUGMENTATIONS
from cltui.engine import session
from cltui.engine.capture import QUEUED_STEPS
from cltui.engine.monitor import Monitor
from cltui.runs import control, events
from cltui.runs.claim import reopen_run

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")]


SGD = {"train.precision": "fp32", "train.optimizer": "sgd", "train.momentum": 0.9}
CASES = {method: short(method) for method in METHODS} | {
    "sgd in fp32": SGD,
    "resnet18": SGD | {"model.name": "resnet18", "train.precision": "bf16"},
    "mlp": {"model.name": "mlp"},
    "core-convnet": {"model.name": "core-convnet", "train.lr": 0.001},
    "patches": short("slda") | {"model.name": "patches", "model.freeze": True, "model.mirror": True},
    "timm": {"model.name": "timm/resnet10t", "model.input_size": 32},
    "every augmentation": {"train.augment": list(AUGMENTATIONS), "model.head": "cosine"},
}


def finish(claim):
    state = session.train(claim, "cuda")
    assert state.status == "finished", claim.folder.log.read_text()
    return state


def weights(folder):
    return load_file(folder.checkpoint(2))


@pytest.mark.parametrize("case", CASES)
def test_a_captured_run_ends_as_an_eager_one_even_when_paused_and_resumed(blobs, tmp_path, case):
    eager = tiny_claim(blobs, tmp_path / "eager", CASES[case] | {"train.cuda_graph": False})
    finish(eager)
    captured, interrupted = tiny_claim(blobs, tmp_path / "captured", CASES[case]), []

    def interrupt(event, state):
        if isinstance(event, events.Paused):
            control.send(captured.folder, "resume")
        elif isinstance(event, events.StageStarted) and event.task == (case != "joint") and not interrupted:
            interrupted.append(event)
            signal.raise_signal(signal.SIGTERM)

    control.send(captured.folder, "pause_always")
    assert session.train(captured, "cuda", interrupt).status == "stopped"
    finish(reopen_run(captured.folder))
    log = captured.folder.log.read_text()
    assert "runs as a CUDA graph" in log and "runs eagerly" not in log
    torch.testing.assert_close(weights(captured.folder), weights(eager.folder), rtol=0, atol=0)
    assert outcome(captured.folder) == outcome(eager.folder)


def test_a_run_stopped_between_replays_resumes_to_the_same_end(blobs, tmp_path, monkeypatch):
    whole, stopped = (tiny_claim(blobs, tmp_path / name) for name in ("whole", "stopped"))
    finish(whole)
    numbers, replay = itertools.count(1), torch.cuda.CUDAGraph.replay

    def replay_and_stop(graph):
        replay(graph)
        if next(numbers) == 12:
            signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", replay_and_stop)
    monkeypatch.setattr(Monitor, "due", lambda _: True)  # reports and probes come between the replays too
    assert session.train(stopped, "cuda").status == "stopped"
    finish(reopen_run(stopped.folder))
    assert outcome(stopped.folder) == outcome(whole.folder)


def test_the_host_stays_near_a_slow_device_so_that_a_pause_is_prompt(blobs, tmp_path, monkeypatch):
    ends, unfinished, replay = [], [], torch.cuda.CUDAGraph.replay

    def slow_replay(graph):
        unfinished.append(sum(not end.query() for end in ends))
        replay(graph)
        torch.cuda._sleep(10**7)  # clock cycles
        ends.append(torch.cuda.current_stream().record_event())

    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", slow_replay)
    finish(tiny_claim(blobs, tmp_path, {"train.steps": 40}))
    assert max(unfinished) <= QUEUED_STEPS


def test_a_stage_that_cannot_be_captured_runs_eagerly_and_says_why(blobs, tmp_path):
    (tmp_path / "reads.py").write_text(
        "from cltui.methods.er import ExperienceReplay\n"
        "class Reads(ExperienceReplay):\n"
        "    def loss(self, batch):\n"
        "        batch.labels.max().item()\n"
        "        return super().loss(batch)\n"
    )
    claim = tiny_claim(blobs, tmp_path / "run", {"method.name": f"{tmp_path}/reads.py:Reads", "train.cuda_graph": True})
    finish(claim)
    assert "runs eagerly: it cannot be captured" in claim.folder.log.read_text()


def test_a_users_own_method_keeps_running_its_python_by_default(blobs, tmp_path):
    (tmp_path / "counts.py").write_text(
        "from cltui.methods.er import ExperienceReplay\n"
        "class Counts(ExperienceReplay):\n"
        "    calls = 0\n"
        "    def loss(self, batch):\n"
        "        self.calls += 1\n"
        "        return super().loss(batch) | {'calls': batch.images.new_full((), self.calls)}\n"
    )
    claim = tiny_claim(blobs, tmp_path / "run", {"method.name": f"{tmp_path}/counts.py:Counts"})
    state = finish(claim)
    assert state.progress.losses["calls"] >= 30.5  # the mean over the last 12 of 36 steps, or over fewer
    assert "of your own is captured only if" in claim.folder.log.read_text()


@pytest.mark.parametrize(("first", "second"), [("cuda", "cpu"), ("cpu", "cuda")])
def test_a_run_resumes_on_another_device(blobs, tmp_path, monkeypatch, first, second):
    after_steps(monkeypatch, lambda number: number == 17 and signal.raise_signal(signal.SIGTERM))
    claim = tiny_claim(blobs, tmp_path, {"train.cuda_graph": False})  # a replay calls no optimiser to count
    assert session.train(claim, first).status == "stopped"
    state = session.train(reopen_run(claim.folder), second)
    assert state.device.startswith(second) and state.metrics().average > 60
