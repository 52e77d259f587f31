"""Augmentation of whole batches on the device, with a separate random draw for each image."""

import torch
import torch.nn.functional as F
from torch import Tensor

CROP_PADDING = 1 / 8  # of the side: 4 pixels of 32
SHIFT_PADDING = 1 / 14  # 2 pixels of 28
CUTOUT_SIDE = 0.3
COLOR_STRENGTH = 0.3


def to_float(images: Tensor) -> Tensor:
    """uint8 [n, height, width, channels] to 0..1 [n, channels, height, width], which is channels-last in memory."""
    return images.permute(0, 3, 1, 2).float().mul_(1 / 255)


def augment(images: Tensor, names: str) -> Tensor:
    """`to_float`, with the augmentations of `train.augment`."""
    chosen = names.split("+")
    padding = CROP_PADDING if "crop" in chosen else SHIFT_PADDING if "shift" in chosen else 0
    if padding or "flip" in chosen:
        images = _crop_and_flip(images, padding, "flip" in chosen)
    images = to_float(images)
    for name, transform in (("zoom", _zoom), ("color", _color), ("cutout", _cutout)):
        if name in chosen:
            images = transform(images)
    return images


def _uniform(like: Tensor, *shape: int) -> Tensor:
    """Draws from -1..1: [n, *shape]."""
    return torch.empty(len(like), *shape, device=like.device).uniform_(-1, 1)


def _shifted(images: Tensor, side: int, padding: float) -> Tensor:
    """[n, side]: the source of each row or column after a random shift, mirrored at the edges."""
    reach = round(side * padding)
    shift = torch.randint(-reach, reach + 1, (len(images), 1), device=images.device)
    source = (torch.arange(side, device=images.device) + shift).abs()
    return side - 1 - (side - 1 - source).abs()


def _crop_and_flip(images: Tensor, padding: float, flip: bool) -> Tensor:
    """Both are one gather of bytes."""
    count, height, width, channels = images.shape
    rows, columns = _shifted(images, height, padding), _shifted(images, width, padding)
    if flip:
        columns = torch.where(_uniform(images, 1) < 0, columns, width - 1 - columns)
    rows += torch.arange(0, count * height, height, device=images.device)[:, None]
    pixels = rows[:, :, None] * width + columns[:, None, :]
    return images.reshape(-1, channels).index_select(0, pixels.flatten()).view_as(images)


def _zoom(images: Tensor) -> Tensor:
    """Scale by up to a quarter, stretch by up to 15%, and turn by up to 11 degrees."""
    scale = (0.925 + 0.15 * _uniform(images, 1)) * (1 + 0.15 * _uniform(images, 2))
    angle = 0.2 * _uniform(images)
    cos, sin, zero = angle.cos(), angle.sin(), torch.zeros_like(angle)
    matrix = torch.stack([cos, -sin, zero, sin, cos, zero], dim=1).view(-1, 2, 3) * scale[:, :, None]
    grid = F.affine_grid(matrix, list(images.shape), align_corners=False).clamp_(-1, 1)
    return F.grid_sample(images, grid, align_corners=True).contiguous(memory_format=torch.channels_last)


def _color(images: Tensor) -> Tensor:
    """Saturation, contrast, brightness and a slight tint."""
    saturation, contrast, brightness = (COLOR_STRENGTH * _uniform(images, 3, 1, 1, 1)).unbind(1)
    tint = COLOR_STRENGTH * _uniform(images, images.shape[1], 1, 1)
    images = torch.lerp(images.mean(1, keepdim=True), images, 1 + 2 * saturation)
    images = torch.addcmul(brightness / 4 + tint / 12 - contrast / 2, images, 1 + contrast)
    return images.contiguous(memory_format=torch.channels_last)


def _cutout(images: Tensor) -> Tensor:
    rows, columns = (
        (torch.linspace(-1, 1, side, device=images.device) - _uniform(images, 1)).abs() < CUTOUT_SIDE
        for side in images.shape[2:]
    )
    return images.masked_fill_(rows[:, None, :, None] & columns[:, None, None, :], 0.5)
