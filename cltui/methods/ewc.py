"""Elastic weight consolidation (Kirkpatrick et al., 2017), and its online form (Schwarz et al., 2018)."""

import copy
from collections.abc import Iterable

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from cltui.config.fields import Section
from cltui.methods.base import Batch, Method, TaskData, Terms


class EWC(Method):
    """EWC: hold still the weights that old tasks rely on. Without replay, it is expected to collapse on Class-IL."""

    class Options(Section):
        strength: float = Field(1000.0, ge=0)
        """The paper's lambda."""
        fisher_images: int = Field(500, ge=1)
        """How many of a task's images the Fisher information is estimated from."""

    allocation = selection = None
    fisher: Tensor
    anchor: Tensor

    def setup(self) -> None:
        for name in ("fisher", "anchor"):
            self.register_buffer(name, torch.zeros_like(self.weights().detach()))

    def weights(self) -> Tensor:
        return _flat(self.model.parameters())

    def loss(self, batch: Batch) -> Terms:
        terms = {"new": cross_entropy(self.model(batch.images)[:, : self.task.end], batch.labels)}
        if self.task.index:
            terms["penalty"] = self.options.strength / 2 * self.fisher @ (self.weights() - self.anchor).square()
        return terms

    def end_task(self, data: TaskData) -> None:
        self.consolidate(self.fisher_information(data), self.weights().detach())

    def consolidate(self, fisher: Tensor, weights: Tensor) -> None:
        """A sum of one quadratic a task is itself a quadratic, about their weighted mean, so steps never slow down."""
        self.fisher += fisher
        self.anchor.lerp_(weights, torch.where(self.fisher > 0, fisher / self.fisher, 1))

    def fisher_information(self, data: TaskData) -> Tensor:
        """Squared gradients of single images, each for a label drawn from the model's own prediction."""
        model = copy.copy(self.model).requires_grad_(True)  # the same layers and weights
        model.bf16 = False  # for one image, casting the weights costs more than it gains
        parameters = list(model.parameters())
        totals, count = [torch.zeros_like(parameter) for parameter in parameters], 0
        for image, _ in data.batches(self.options.fisher_images, size=1):
            logits = model(image)[:, : self.task.end]
            label = torch.multinomial(logits.detach().softmax(dim=1), 1)[0]
            gradients = torch.autograd.grad(cross_entropy(logits, label), parameters, materialize_grads=True)
            torch._foreach_addcmul_(totals, gradients, gradients)
            count += 1
        return _flat(totals) / count


class OnlineEWC(EWC):
    """Online EWC: a fading penalty about the last weights. Without replay, it is expected to collapse on Class-IL."""

    class Options(EWC.Options):
        decay: float = Field(0.9, ge=0, le=1)
        """What the earlier tasks' Fisher information is multiplied by after each task: the paper's gamma."""

    def consolidate(self, fisher: Tensor, weights: Tensor) -> None:
        self.fisher.mul_(self.options.decay).add_(fisher)
        self.anchor.copy_(weights)


def _flat(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors])
