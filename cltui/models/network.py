"""A backbone and a head, behind the input's normalisation."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cltui.config.errors import UsageError
from cltui.config.parts import load_part
from cltui.config.schema import ModelSettings
from cltui.models.backbones import Shape
from cltui.models.timm_models import TIMM, timm_backbone

LARGE_HEAD = 2**17  # weights. Below this, the casts cost what bf16 saves


class CosineHead(nn.Linear):
    def __init__(self, features: int, classes: int, scale: float) -> None:
        super().__init__(features, classes, bias=False)
        self.scale = scale

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(F.normalize(input), F.normalize(self.weight) * self.scale)


class Network(nn.Module):
    """Takes images in 0..1 as [n, channels, height, width], and gives fp32 logits for every class of the run."""

    gain: Tensor
    offset: Tensor

    def __init__(self, settings: ModelSettings, image_shape: Shape, classes: int) -> None:
        super().__init__()
        self.image_shape = image_shape
        height, width, channels = image_shape
        self.size = (settings.input_size, settings.input_size) if settings.input_size else (height, width)
        self.bf16, self.mirror = False, settings.mirror
        if settings.name.startswith(TIMM):
            channels = 3  # grey images are spread over the three by the normalisation
            self.backbone = timm_backbone(settings.name, self.size)
        else:
            self.backbone = load_part("backbones", settings.name)((*self.size, channels), settings)
        self.register_buffer("gain", torch.ones(channels, 1, 1))
        self.register_buffer("offset", torch.zeros(channels, 1, 1))
        features, self.largest_map = self._measure(settings)
        cosine = settings.head == "cosine"
        self.head = CosineHead(features, classes, settings.head_scale) if cosine else nn.Linear(features, classes)

    def forward(self, inputs: Tensor) -> Tensor:
        """A CPU trains a large head in bf16. Evaluation keeps it in fp32, where close logits do not round to a tie."""
        features = self.features(inputs)
        costly = features.is_cpu and self.head.weight.numel() >= LARGE_HEAD
        return _run(self.head, features, self.bf16 and self.head.training and costly)

    def features(self, inputs: Tensor) -> Tensor:
        """Inputs that are [n, features] pass through: that is what a stage with a frozen backbone is fed."""
        if inputs.ndim == 2:
            return inputs
        images = self.prepare(inputs)
        features = _run(self.backbone, images, self.bf16)
        return (features + _run(self.backbone, images.flip(3), self.bf16)) / 2 if self.mirror else features

    def prepare(self, images: Tensor) -> Tensor:
        """Normalised and resized, as the backbone takes them."""
        images = torch.addcmul(self.offset, images, self.gain)
        if images.shape[2:] == self.size:
            return images
        return F.interpolate(images, self.size, mode="bicubic", antialias=images.shape[2] > self.size[0])

    def normalise_by(self, mean: np.ndarray, deviation: np.ndarray) -> None:
        self.gain[:, 0, 0] = torch.from_numpy(1 / deviation)
        self.offset[:, 0, 0] = torch.from_numpy(-mean / deviation)

    def blank_images(self, count: int = 1) -> Tensor:
        height, width, channels = self.image_shape
        return torch.zeros(count, channels, height, width, device=self.gain.device)

    @torch.no_grad()
    def _measure(self, settings: ModelSettings) -> tuple[int, int]:
        """How many features an image has, and how many values in the largest of its convolutions' outputs."""
        self.eval()
        sizes = [1]
        convolutions = [module for module in self.backbone.modules() if isinstance(module, nn.Conv2d)]
        hooks = [each.register_forward_hook(lambda _, __, maps: sizes.append(maps.numel())) for each in convolutions]
        try:
            features = self.features(self.blank_images())
        except (RuntimeError, AssertionError) as error:
            raise UsageError(
                f"model.name = {settings.name!r} cannot take images of {self.size[0]}x{self.size[1]} pixels. "
                f"Set model.input_size. ({error})"
            ) from error
        for hook in hooks:
            hook.remove()
        if features.ndim != 2:
            raise UsageError(
                f"model.name = {settings.name!r} must give [images, features], not {list(features.shape)}."
            )
        return features.shape[1], max(sizes)


def _run(part: nn.Module, inputs: Tensor, bf16: bool) -> Tensor:
    if not bf16:
        return part(inputs)
    with torch.autocast(inputs.device.type, torch.bfloat16, cache_enabled=False):
        return part(inputs).float()
