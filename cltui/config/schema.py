"""Every setting of a run, but for each method's own keys, which stand in the method's file."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, PositiveInt, field_validator, model_validator

from cltui.config.errors import suggest
from cltui.config.fields import AnyCase, CommaList, PartName, Section, as_list

AUGMENTATIONS = ("crop", "shift", "flip", "zoom", "color", "cutout")

Seed = Annotated[int, Field(ge=0, lt=2**63)]
Optimizer = Annotated[Literal["sgd", "adam", "adamw"], AnyCase]
Schedule = Annotated[Literal["linear", "cosine", "step", "constant"], AnyCase]


class DataSettings(Section):
    name: Annotated[str, AnyCase] = "demo"
    """A built-in data set: demo, mnist, fashion-mnist, cifar10, cifar100, cub200 or tiny-imagenet."""
    path: str | None = None
    """A .npz file or an image folder, in place of `data.name`. `--data` sets it."""
    tasks: PositiveInt | list[PositiveInt] | list[list[str]] = 5
    """A number of tasks, a list of task sizes, or a list of lists of class names."""
    class_order: Literal["natural", "shuffled"] | Seed | list[str] = "natural"
    """natural, shuffled (by the run's seed), a seed of its own, or a list of class names."""
    image_size: int | None = Field(None, ge=4, le=512)
    """The side that images are scaled and cropped to. By default one shared size up to 128 stays; photos get 64."""
    photo_size: int | None = Field(None, ge=4, le=512)
    """What `image_size` becomes for images that are large or of mixed sizes. Default: `model.input_size`, else 64."""
    test_fraction: float = Field(0.2, gt=0, lt=1)
    """The part of each class that becomes the test set, when the data come without one."""
    split_seed: Seed = 0
    """The seed of that split. It is apart from the run's seed, so that all seeds share one test set."""

    @field_validator("tasks", mode="before")
    @classmethod
    def _read_tasks(cls, value: Any) -> Any:
        if isinstance(value, str) and "," in value:
            value = as_list(value)
        if isinstance(value, list) and all(isinstance(task, list) for task in value):
            if not value or not all(value):
                raise ValueError("every task needs at least one class")
            return [[str(name) for name in task] for task in value]
        if isinstance(value, list) and not all(str(size).isdigit() for size in value):
            raise ValueError('give a count, sizes such as [6, 2, 2], or names such as [["cat", "dog"], ["ship"]]')
        return value

    @field_validator("class_order", mode="before")
    @classmethod
    def _read_class_order(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = as_list(value) if "," in value else value.strip().lower()
        return [str(name) for name in value] if isinstance(value, list) else value


class ModelSettings(Section):
    name: Annotated[str, PartName] = "convnet"
    """mlp, convnet, core-convnet, patches, resnet18, resnet50, a timm model as `timm/NAME`, or `file.py:Name`."""
    init: str | None = None
    """Where the backbone's first weights come from: a finished run's folder, or `timm/NAME`."""
    hidden: Annotated[list[Annotated[int, Field(ge=1, le=65536)]], CommaList] = [400, 400]
    """The widths of the mlp's hidden layers."""
    width: int = Field(32, ge=1, le=1024)
    """Scales the convnet: its layers have 2, 4 and 16 times this many channels. `patches` has 128 times as many
    features."""
    head: Annotated[Literal["linear", "cosine"], AnyCase] = "linear"
    """A cosine head normalises features and weights, so that recent classes cannot win by their length."""
    head_scale: float = Field(10.0, gt=0)
    """What a cosine head multiplies its cosines by."""
    input_size: int | None = Field(None, ge=8, le=1024)
    """Images are resized to this side inside the network. By default: the pretrained weights' size, else the data's."""
    freeze: bool = False
    """Train only the head. Each image's features are then computed once, without augmentation."""
    mirror: bool = False
    """Average each image's features with its mirror image's, at twice the cost. It needs `model.freeze`."""

    @model_validator(mode="after")
    def _mirror_is_frozen(self) -> Self:
        if self.mirror and not self.freeze:
            raise ValueError("model.mirror needs model.freeze = true. A network that trains has train.augment=flip.")
        return self


class MethodSettings(Section):
    """The method's own keys are kept as they are here. The method checks them when the run starts."""

    model_config = ConfigDict(extra="allow")

    name: Annotated[str, PartName] = "core"
    """A built-in method, one registered by an entry point, or `file.py:Name`."""


class BufferSettings(Section):
    size: int = Field(500, ge=0)
    """How many images the replay buffer holds."""
    allocation: Annotated[str, PartName] | None = None
    """How many a task keeps: uniform, balanced (by class), adaptive or `file.py:name`. Default: the method's."""
    selection: Annotated[str, PartName] | None = None
    """Which images: random, qfds, herding, reservoir or `file.py:name`. By default, the method's choice."""
    lambda_: float = Field(2.0, ge=1, alias="lambda")
    """Adaptive allocation gives every task at least 1 / (lambda x tasks) of the buffer if it falls into SR."""


class TrainSettings(Section):
    steps: int | None = Field(None, ge=1, le=10**9)
    """Steps a task. Setting it replaces `train.epochs`."""
    epochs: float | None = Field(None, gt=0, le=10**6)
    """Passes over each task's images. Setting it replaces `train.steps`. With neither, one pass."""
    batch_size: int = Field(32, ge=1, le=16384)
    """New images a step."""
    replay_batch_size: int | None = Field(None, ge=1, le=16384)
    """Replayed images a step. By default, `train.batch_size`."""
    optimizer: Optimizer = "adamw"
    """sgd, adam or adamw. Each stage starts with a fresh one."""
    lr: float = Field(0.001, gt=0)
    """The peak learning rate."""
    momentum: float = Field(0.0, ge=0, lt=1)
    """SGD's momentum."""
    weight_decay: float = Field(0.0, ge=0)
    """Weight decay: decoupled under adamw, an L2 term otherwise."""
    schedule: Schedule = "linear"
    """The rate within a stage: linear or cosine decay to zero, step (a tenth at 70% and at 90%), or constant."""
    warmup: float = Field(0.1, ge=0, lt=1)
    """The part of each stage over which the rate rises from zero."""
    augment: str = "none"
    """none, or any of crop, shift, flip, zoom, color and cutout, joined by `+`."""
    precision: Annotated[Literal["auto", "fp32", "bf16"], AnyCase] = "auto"
    """auto takes bf16 only where the hardware computes in it."""
    cuda_graph: bool | None = None
    """On an NVIDIA GPU, capture each stage's step as a CUDA graph. By default, unless the method or backbone is your
    own."""

    @field_validator("augment", mode="before")
    @classmethod
    def _read_augment(cls, value: Any) -> str:
        text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
        names = set(re.findall(r"[^\s+,]+", text.lower())) - {"none"}
        for name in sorted(names - set(AUGMENTATIONS)):
            raise ValueError(f"{name} is no augmentation. {suggest(name, ('none', *AUGMENTATIONS)).rstrip('.')}")
        return "+".join(name for name in AUGMENTATIONS if name in names) or "none"

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.steps is not None and self.epochs is not None:
            raise ValueError("train.steps and train.epochs are both set. Keep one of them.")
        return self

    @property
    def replayed(self) -> int:
        return self.replay_batch_size or self.batch_size


class ProtocolSettings(Section):
    probe: Annotated[Literal["holdout", "test"], AnyCase] = "holdout"
    """Where the accuracies that steer training come from: held-out training images, or the test set."""
    probe_size: PositiveInt = 100
    """Images held out of each task, and never more than a fifth of a class."""
    reuse_old_data: bool = False
    """Let the buffer draw on the full training data of finished tasks."""
    report: Annotated[Literal["test", "validation"], AnyCase] = "test"
    """For tuning: validation reports on a held-out tenth of the training data, and leaves the test set unread."""


class CheckpointSettings(Section):
    every_seconds: float = Field(180.0, gt=0)
    """How often to checkpoint within a task."""
    keep: Annotated[Literal["boundaries", "last"], AnyCase] = "boundaries"
    """Keep the weights of every task boundary, which forks start from, or only the last ones."""


class Published(Section):
    """The figure that a paper gives for a preset's setting. It is dropped when the setting is changed."""

    average: float
    minimum: float | None = None
    source: str


class Fork(Section):
    """Where a forked run branched off. Its settings hold only for the tasks after that."""

    parent: str
    after_task: PositiveInt
    origin: str = ""
    """A digest of the parent's settings but for its seed. Forks of unlike parents are different experiments."""


class Settings(Section):
    description: str = ""
    """One line for `cltui presets` and the launcher."""
    preset: str = ""
    """The name of the preset that these settings came from."""
    seed: Seed = 0
    """Drives everything that is random."""
    data: DataSettings = DataSettings()
    model: ModelSettings = ModelSettings()
    method: MethodSettings = MethodSettings()
    buffer: BufferSettings = BufferSettings()
    train: TrainSettings = TrainSettings()
    protocol: ProtocolSettings = ProtocolSettings()
    checkpoint: CheckpointSettings = CheckpointSettings()
    published: Published | None = None
    """A paper's `average`, `minimum` and `source` for this setting, shown in comparisons."""
    fork: Fork | None = None
    """Written by `cltui fork`: the `parent` run, and the task after which this one branched off."""

    def flat(self) -> dict[str, Any]:
        """Every value that is set, by its dotted key."""
        return flatten(self.model_dump(exclude_none=True))

    def deciding(self) -> dict[str, Any]:
        """Those that decide the result, by dotted key. Paths are cut to their last part, as files may move."""
        groups = self.model_dump(
            mode="json", include={"seed", "data", "model", "method", "buffer", "train", "protocol"}
        )
        values = {key: value for key, value in flatten(groups).items() if key not in ("data.path", "train.cuda_graph")}
        return {key: value.rpartition("/")[2] if isinstance(value, str) else value for key, value in values.items()}

    def difference_from(self, trained_with: dict[str, Any]) -> str | None:
        """A sentence, if a run's config.toml no longer says what `deciding` gave when it trained."""
        now = self.deciding()
        for key, value in trained_with.items():
            if now.get(key) != value:
                return f"config.toml now has {key} = {now.get(key)!r}, but this run has trained with {value!r}."
        return None


def flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in values.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat
