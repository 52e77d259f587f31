"""From a grid, given by options or in a sweep file, to the settings of each run."""

import hashlib
import itertools
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from pydantic import Field, field_validator

from cltui.config.errors import UsageError
from cltui.config.fields import Section
from cltui.config.loading import load_settings, override, parse_value
from cltui.config.schema import Settings, flatten
from cltui.runs.events import Record

MAX_RUNS = 1000  # the longest job array that Slurm takes by default
LONGEST_NAME = 100
NO_BEARING = ("description", "preset", "checkpoint.", "published.", "fork.parent", "train.cuda_graph")

Axes = Mapping[str, Sequence[Any]]


class Figures(Section):
    """A paper's figures, one for each combination of a grid's `vary`, in order."""

    source: str
    average: list[float]
    minimum: list[float] | None = None


class Grid(Section):
    preset: str
    set: dict[str, Any] = {}
    vary: dict[str, list[Any]] = {}
    published: Figures | None = None

    @field_validator("set", "vary", mode="before")
    @classmethod
    def _read_dotted_keys(cls, value: Any) -> Any:
        return flatten(value) if isinstance(value, dict) else value


class Cell(Record):
    """One run of a sweep."""

    name: str = Field(pattern=r"^\w[\w.+-]*$")
    """Of its folder, within the sweep's."""
    settings: Settings


def substance(settings: Settings) -> dict[str, Any]:
    """The settings that bear on a run's result."""
    return {key: value for key, value in settings.flat().items() if not key.startswith(NO_BEARING)}


def canonical(value: Any) -> str:
    """Equal for equal settings, and fit to be a key."""
    return json.dumps(value, sort_keys=True, default=str)


def parse_seeds(text: str) -> list[int]:
    seeds: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,18})(?:-(\d{1,18}))?\s*", part)
        if not match or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise UsageError(f"--seeds {text}: write whole numbers or ranges, such as 0,1,2 or 0-4.")
        _refuse_too_many(len(seeds) + len(span))
        seeds += span
    return seeds


def parse_axes(options: Sequence[str]) -> dict[str, list[Any]]:
    """Read `--vary KEY=A,B` options."""
    axes: dict[str, list[Any]] = {}
    for option in options:
        key, _, text = (part.strip() for part in option.partition("="))
        if not key or not text:
            raise UsageError(f"--vary {option}: write it as KEY=A,B, such as buffer.size=200,500.")
        if key in axes:
            raise UsageError(f"--vary names {key} twice. Give all its values at once, with commas between.")
        axes[key] = [parse_value(key, value.strip()) for value in _split_values(text)]
    return axes


def make_cells(grids: Sequence[Grid], seeds: Sequence[int], overrides: Mapping[str, Any], axes: Axes) -> list[Cell]:
    """Seed by seed, so that a sweep that is cut short still has a whole table. Equal runs are made once."""
    axes = dict(axes)
    if seeds:
        _refuse_twice({"seed": seeds}, axes)
        axes["seed"] = seeds
    _refuse_twice(axes, overrides)
    for grid in grids:
        _refuse_twice(grid.vary, {**grid.set, **overrides, **axes})
    _refuse_too_many(sum(_size(grid.vary) for grid in grids) * _size(axes))

    several_presets = len({grid.preset for grid in grids}) > 1
    rows = [row for grid in grids for row in _rows(grid, several_presets)]
    if "data.path" in overrides and len({settings.data.name for _, settings in rows}) > 1:
        raise UsageError("--data would replace several data sets with one. Choose one grid of the sweep with --preset.")
    cells: dict[str, Cell] = {}
    for seed in _combinations({"seed": axes.pop("seed")} if "seed" in axes else {}):
        for (named, base), values in itertools.product(rows, _combinations(axes)):
            settings = override(base, {**overrides, **values, **seed})
            key = canonical(substance(settings))
            name = _name({**named, **values}, settings.seed)
            if any(cell.name == name for cell in cells.values()):
                name += "_" + hashlib.sha256(key.encode()).hexdigest()[:6]
            cells.setdefault(key, Cell(name=name, settings=settings))
    return list(cells.values())


def _rows(grid: Grid, name_preset: bool) -> Iterator[tuple[dict[str, Any], Settings]]:
    """Each combination's settings, after the values that its runs are named for."""
    figures = grid.published.model_dump(exclude={"source"}, exclude_none=True) if grid.published else {}
    for name, column in figures.items():
        if len(column) != _size(grid.vary):
            raise UsageError(
                f"The grid of {grid.preset} has {_size(grid.vary)} combinations, "
                f"but published.{name} has {len(column)} figures."
            )
    for row, values in enumerate(_combinations(grid.vary)):
        published = {name: column[row] for name, column in figures.items()}
        cited = {"published": {"source": grid.published.source, **published}} if grid.published else {}
        settings = load_settings(grid.preset, grid.set | values | cited)
        yield ({"preset": settings.preset} if name_preset else {}) | grid.set | values, settings


def _combinations(axes: Axes) -> list[dict[str, Any]]:
    for key, values in axes.items():
        if not values:
            raise UsageError(f"{key} is varied over no values.")
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def _size(axes: Axes) -> int:
    return math.prod(map(len, axes.values()))


def _name(values: Mapping[str, Any], seed: int) -> str:
    """Such as er_size200_seed0: a word speaks for itself, and a number needs its key."""
    words = [
        PurePath(value).name if isinstance(value, str) else f"{key.rpartition('.')[2]}{value}"
        for key, value in values.items()
    ]
    safe = (re.sub(r"[^a-z0-9_.+-]+", "-", word.lower()).strip(".+-") for word in words)
    return f"{'_'.join(safe)[:LONGEST_NAME]}_seed{seed}".lstrip("_.+-")


def _split_values(text: str) -> list[str]:
    """At the commas that are outside brackets and quotes."""
    values, depth = [""], 0
    for token in re.findall(r"\"[^\"]*\"|'[^']*'|.", text, re.DOTALL):
        depth += (token == "[") - (token == "]")
        if token == "," and not depth:
            values.append("")
        else:
            values[-1] += token
    return values


def _refuse_twice(varied: Axes, others: Mapping[str, Any]) -> None:
    if both := sorted(varied.keys() & others.keys()):
        raise UsageError(f"The sweep varies {both[0]}, so it cannot also be set or varied elsewhere. Drop one of them.")


def _refuse_too_many(count: int) -> None:
    if count > MAX_RUNS:
        raise UsageError(f"This sweep has {count:,} runs, and the limit is {MAX_RUNS:,}. Split it into several.")
