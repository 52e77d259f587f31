"""The training step of one stage."""

import logging
import math
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor

from cltui.config.errors import TrainingError
from cltui.config.loading import override
from cltui.config.parts import BUILTIN
from cltui.config.seeds import derive
from cltui.data.augment import augment
from cltui.engine.capture import CapturedStep
from cltui.engine.learner import Learner
from cltui.engine.optimizer import Optimizer, learning_rate
from cltui.engine.sampling import Plan
from cltui.memory.reservoir import Reservoir
from cltui.methods.base import Batch, Stage
from cltui.models.timm_models import TIMM

log = logging.getLogger("cltui")

BLOCK_VALUES = 2**19  # on a CPU, as many steps' batches are prepared in one go as stay in its cache


class StageRun:
    def __init__(self, learner: Learner, stage: Stage, index: int, pinned: set[int]) -> None:
        self._learner, self._stage, self._key = learner, stage, (learner.method.task.index, index)
        self.train = override(learner.settings, {f"train.{key}": value for key, value in stage.settings.items()}).train
        self.plan = self._make_plan(pinned)
        self.images_per_step = self.plan.new + self.plan.replayed
        self.set_modes()
        method = learner.method
        self.trains_backbone = any(module.training for module in method.model.backbone.modules())
        self.optimizer = Optimizer([p for p in method.parameters() if p.requires_grad], self.train)
        self._labels = torch.from_numpy(self.plan.pool.labels).to(learner.device)
        self._features = self._cache_features()
        self._images = self.plan.pool.resident(learner.device) if self._features is None else None
        self._terms: list[str] = []
        self._totals = torch.zeros(0)
        self._summed = 0

    def set_modes(self) -> None:
        """Whatever the stage does not train is frozen whole."""
        method = self._learner.method
        method.eval().requires_grad_(False)
        for module in [method.model] if self._stage.trains is None else self._stage.trains:
            module.train().requires_grad_(True)
        if self._learner.settings.model.freeze:
            method.model.backbone.eval().requires_grad_(False)

    def steps(self, start: int) -> Iterator[int]:
        """Take the steps from `start` on, and after each give the number done."""
        learner, plan = self._learner, self.plan
        values = self.images_per_step * self._stage.views * math.prod(plan.pool.image_shape)
        block = 2 ** int(math.log2(min(64, max(1, BLOCK_VALUES / values)))) if learner.device.type == "cpu" else 1
        whole_step = self._whole_step()
        for first, chunk in plan.chunks():  # chunks before `start` are still drawn, to bring the samplers up to it
            picks = torch.from_numpy(chunk).to(learner.device)
            batches: list[Batch] = []
            for step in range(max(first, start), first + len(chunk)):
                lr, place = learning_rate(self.train, step, plan.steps), step % block
                if block == 1:
                    learner.reseed("step", *self._key, step)
                    whole_step(picks[step - first], lr)
                else:
                    if place == 0 or not batches:
                        learner.reseed("augment", *self._key, step - place)
                        batches = self.prepare(picks[step - place - first :][:block])
                    learner.reseed("step", *self._key, step)
                    self.update(batches[place], lr)
                self._summed += 1
                yield step + 1

    def prepare(self, picks: Tensor) -> list[Batch]:
        """The batches of some steps, from their [steps, 2, batch] pool rows and buffer slots."""
        rows, slots = picks.unbind(1)
        copies = rows.repeat(1, self._stage.views).flatten()
        if self._features is not None:
            view = torch.randint(len(self._features), copies.shape, device=copies.device)
            inputs = self._features[view, copies]
        elif self._images is not None:
            inputs = augment(self._images.index_select(0, copies), self.train.augment)
        else:
            streamed = torch.from_numpy(self.plan.pool.read(copies.cpu().numpy()))
            inputs = augment(streamed.to(copies.device), self.train.augment)
        parts = zip(inputs.chunk(len(picks)), self._labels[rows], slots, strict=True)
        return [Batch(images, labels, self.plan.new, self.plan.replayed, slot) for images, labels, slot in parts]

    def update(self, batch: Batch, lr: float | Tensor) -> None:
        terms = self._stage.loss(batch)
        if not self._terms:
            self._terms, self._totals = list(terms), torch.zeros(len(terms), device=self._labels.device)
        values = torch.stack(tuple(terms.values()))
        if self.optimizer.parameters:
            values.sum().backward()
        self.optimizer.step(lr)
        self._totals.add_(values.detach())

    def take_losses(self) -> dict[str, float]:
        """Each term's mean since the last call. This is the only time that the host reads from the device."""
        losses = {name: total / self._summed for name, total in zip(self._terms, self._totals.tolist(), strict=True)}
        self._totals.zero_()
        self._summed = 0
        for name, value in losses.items():
            if not math.isfinite(value):
                raise TrainingError(f"the loss term {name!r} became {value}. Lower train.lr, or that term's weight.")
        return losses

    def _whole_step(self) -> Callable[[Tensor, float], None]:
        def step(picks: Tensor, lr: float | Tensor) -> None:
            self.update(self.prepare(picks[None])[0], lr)

        if self._learner.device.type != "cuda":
            return step
        if reason := self._why_eager():
            log.info("Stage %s runs eagerly: %s.", self._stage.name, reason)
            return lambda picks, lr: step(picks, float(np.float32(lr)))  # rounded as a graph's is, for the same result
        return CapturedStep(step, self._stage.name, self.optimizer.parameters)

    def _why_eager(self) -> str | None:
        method, model = self._learner.settings.method.name, self._learner.settings.model.name
        built_in = method in BUILTIN["methods"] and (model in BUILTIN["backbones"] or model.startswith(TIMM))
        if self.train.cuda_graph is False:
            return "train.cuda_graph is false"
        if self.train.cuda_graph is None and not built_in:  # a step counter in Python would stand still, unnoticed
            return "a method or backbone of your own is captured only if train.cuda_graph is true"
        if self._features is None and self._images is None:
            return "its images are streamed from the host"
        return None

    def _make_plan(self, pinned: set[int]) -> Plan:
        learner, stage, task = self._learner, self._stage, self._learner.method.task
        sources = {"buffer": None, "seen": range(task.end), "all": range(learner.curriculum.tasks[-1].stop)}
        pool = learner.pool(sources.get(stage.data, range(task.start, task.end)))
        rows = np.arange(len(pool) if "buffer" in stage.data else pool.from_data)
        reservoir = None
        feeds_buffer = self._key[1] == 0 and "task" in stage.data and len(learner.buffer.ids)
        if feeds_buffer and learner.settings.buffer.selection == "reservoir":
            pinned_slots = np.flatnonzero(np.isin(learner.buffer.ids, list(pinned)))
            reservoir = Reservoir(pool.rows_by_slot(), pool.from_data, learner.reservoir_seen, pinned_slots)
        batch = self.train.batch_size
        steps = self.train.steps or math.ceil((self.train.epochs or 1) * len(rows) / batch)
        replayed = stage.replay if reservoir or len(pool) > pool.from_data else 0
        seed = derive(learner.settings.seed, "batches", *self._key)
        return Plan(pool, rows, steps * stage.repeat, batch, replayed, stage.balanced, reservoir, seed)

    def _cache_features(self) -> Tensor | None:
        """[views, pool rows, features], if the backbone is frozen and they fit."""
        learner, pool = self._learner, self.plan.pool
        views = min(self._stage.cached_views, 1) if self.train.augment == "none" else self._stage.cached_views
        if self.trains_backbone or not views or not learner.features.fits(views * len(pool)):
            return None
        rows = np.arange(len(pool))
        learner.reseed("views", *self._key)
        if self.train.augment == "none":
            features = learner.features.of_pool(pool, rows)
        else:
            features = learner.features.compute(np.tile(rows, views), pool.read, self.train.augment)
        self.set_modes()
        return features.unflatten(0, (-1, len(pool)))
