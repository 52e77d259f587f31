"""Backbones and pretrained weights from timm, which is imported only when one is named: that takes seconds."""

from typing import Any

from torch import Tensor, nn
lazy import timm

from cltui.config.errors import UsageError, suggest
from cltui.config.schema import ModelSettings

TIMM = "timm/"


def timm_backbone(name: str, size: tuple[int, int]) -> nn.Module:
    architecture = _architecture(name)
    if not timm.is_model(architecture):
        raise UsageError(f"model.name = {name!r}: timm has no such model. {suggest(architecture, timm.list_models())}")
    return _create(name, size, pretrained=False)


def resolve_timm(settings: ModelSettings) -> ModelSettings:
    """A name with a weights tag means those weights, and timm's weights bring their own network and input size."""
    name, init = settings.name, settings.init
    if init is None and name.startswith(TIMM) and "." in name:
        init = name
    if init is None or not init.startswith(TIMM):
        return settings
    if _architecture(name) != _architecture(init):
        raise UsageError(f"model.init = {init!r} does not fit model.name = {name!r}. Set model.name={init}.")
    size = settings.input_size or weights_config(init).input_size[-1]
    return settings.model_copy(update={"name": init, "init": init, "input_size": size})


def weights_config(name: str) -> Any:
    known = timm.list_pretrained()
    if not any(weights.startswith(f"{name.removeprefix(TIMM)}.") or TIMM + weights == name for weights in known):
        raise UsageError(f"model.init = {name!r}: timm has no such weights. {suggest(name, (TIMM + k for k in known))}")
    return timm.get_pretrained_cfg(name.removeprefix(TIMM))


def download_weights(name: str, size: tuple[int, int]) -> dict[str, Tensor]:
    try:
        return _create(name, size, pretrained=True).state_dict()
    except Exception as error:  # the hub's client has many errors of its own, and none may become a start from scratch
        raise UsageError(
            f"model.init = {name!r}: the weights could not be loaded from huggingface.co: {error}"
        ) from error


def _create(name: str, size: tuple[int, int], pretrained: bool) -> nn.Module:
    """Transformers are built for one input size, and timm resamples their position embeddings to it."""
    config = timm.get_pretrained_cfg(_architecture(name))
    sized: dict[str, Any] = {"img_size": size} if config and config.fixed_input_size else {}
    return timm.create_model(name.removeprefix(TIMM), pretrained=pretrained, num_classes=0, **sized)


def _architecture(name: str) -> str:
    return name.removeprefix(TIMM).partition(".")[0]
