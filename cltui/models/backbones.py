"""Small backbones. Each takes the input's (height, width, channels), and maps images to [n, features]."""

import math
from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cltui.config.schema import ModelSettings
from cltui.models.small_maps import Convolution, Quadrants

Shape = tuple[int, int, int]


def mlp(shape: Shape, settings: ModelSettings) -> nn.Module:
    return nn.Sequential(nn.Flatten(), *dense([math.prod(shape), *settings.hidden]))


def convnet(shape: Shape, settings: ModelSettings) -> nn.Module:
    """A fixed frequency stem, 3x3 convolutions down to a map about 4 pixels wide, and many features from few products.

    Wide features, kept apart by quadrant, let the head hold many classes without the layers below having to move.
    """
    stem = FrequencyStem(shape[2])
    pairs = max(1, round(math.log2(max(shape[:2]) / 16)))
    widths = [stem.channels, *[2 * settings.width] * pairs]
    blocks = [nn.Sequential(*conv_unit(a, b, stride=2), *conv_unit(b, b)) for a, b in pairwise(widths)]
    wide = 16 * settings.width
    top = nn.Sequential(*conv_unit(widths[-1], wide // 4, stride=2), *conv_unit(wide // 4, wide, size=1))
    quadrants = Quadrants(*(max(1, math.ceil(side // 2 / 2 ** (pairs + 1))) for side in shape[:2]))
    return nn.Sequential(stem, *blocks, top, quadrants, nn.Flatten(), FeatureNorm(wide * len(quadrants.means)))


def core_convnet(shape: Shape, settings: ModelSettings) -> nn.Module:
    """The network that CORE's authors use on CIFAR."""
    height, width, channels = shape
    units = [conv_unit(channels, 16), *(conv_unit(a, 2 * a, stride=2) for a in (16, 32, 64))]
    features = 256 * math.ceil(height / 16) * math.ceil(width / 16)
    convolutions = [*(nn.Sequential(*unit) for unit in units), Convolution(128, 256, 3, stride=2, bias=True)]
    return nn.Sequential(*convolutions, nn.Flatten(), *dense([features, 2000, 2000]))


def conv_unit(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    return [Convolution(inputs, outputs, size, stride, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]


def dense(widths: list[int]) -> list[nn.Module]:
    return [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU(inplace=True))]


class FeatureNorm(nn.BatchNorm1d):
    """Standardises the features and scales them as if there were 128, so that usual learning rates suit any width."""

    def __init__(self, features: int) -> None:
        super().__init__(features, affine=False)

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input) * math.sqrt(128 / self.num_features)


class FrequencyStem(nn.Module):
    """The low frequencies of each 4x4 patch, scaled to equal variance and split into their two signs.

    This is close to whitening, which makes the layers above it learn much faster. It has no weights, so it cannot
    forget, and no gradient has to reach the largest feature maps.
    """

    filters: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        place = torch.arange(4)
        waves = torch.cos(math.pi * (place + 0.5) * place[:, None] / 4)
        colours = torch.tensor([[1.0, 1, 1], [1, 0, -1], [1, -2, 1]] if channels == 3 else [[1.0]])
        filters = [
            colour[:, None, None] * torch.outer(waves[down], waves[across])
            for colour, highest in zip(colours, (3, 1, 1), strict=False)  # brightness holds the fine detail
            for down in range(highest + 1)
            for across in range(highest + 1 - down)
        ]
        self.register_buffer("filters", torch.stack(filters))
        self.norm = nn.BatchNorm2d(len(filters), affine=False)
        self.channels = 2 * len(filters)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.norm(F.conv2d(images, self.filters, stride=2, padding=1))
        return torch.cat([maps, -maps], dim=1).relu_()
