"""Which runs are samples of the same thing, and what tells one group of them from another."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from cltui.runs.metrics import summarise
from cltui.runs.state import Scenario
from cltui.studies.collecting import Run
from cltui.studies.estimates import Summary
from cltui.studies.plan import canonical, substance

BUFFER_RULES = ("buffer.allocation", "buffer.selection")
IN_FINGERPRINT = ("data.name", "data.path", "data.image_size", "data.photo_size")


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that differ only in their seeds."""

    settings: dict[str, Any]
    runs: dict[int, Run]

    @classmethod
    def of(cls, run: Run) -> Group:
        return cls(_identity(run), {run.started.seed: run})

    @property
    def first(self) -> Run:
        return next(iter(self.runs.values()))

    @property
    def data(self) -> str:
        return str(self.settings["data"])

    def of_seeds(self, seeds: Iterable[int]) -> Group:
        return Group(self.settings, {seed: self.runs[seed] for seed in sorted(seeds)})

    def values(self, scenario: Scenario, metric: str) -> dict[int, float]:
        """By seed."""
        return {seed: getattr(summarise(run.state.matrix(scenario)), metric) for seed, run in self.runs.items()}

    def summary(self, scenario: Scenario, metric: str) -> Summary:
        return Summary.of(list(self.values(scenario, metric).values()))

    def mean_table(self, table_of: Callable[[Run], Sequence[Sequence[float]]]) -> list[list[float]]:
        tables = [table_of(run) for run in self.runs.values()]
        return [[fmean(values) for values in zip(*rows, strict=True)] for rows in zip(*tables, strict=True)]

    def matrix(self, scenario: Scenario) -> list[list[float]]:
        return self.mean_table(lambda run: run.state.matrix(scenario))

    def curve(self, scenario: Scenario) -> list[Summary]:
        """The average accuracy after each task."""
        matrices = [run.state.matrix(scenario) for run in self.runs.values()]
        return [Summary.of([fmean(row) for row in rows]) for rows in zip(*matrices, strict=True)]


def group_runs(runs: Iterable[Run]) -> tuple[list[Group], list[tuple[Run, Run]]]:
    """The groups, with those on the same data together, and each run that only repeats another, after that other."""
    by_data: dict[str, dict[str, Group]] = defaultdict(dict)
    repeats = []
    for run in runs:
        alone = Group.of(run)
        group = by_data[alone.data].setdefault(canonical(alone.settings), alone)
        if (counted := group.runs.setdefault(run.started.seed, run)) is not run:
            repeats.append((counted, run))
    return [group for groups in by_data.values() for group in groups.values()], repeats


def telling_keys(groups: Sequence[Group]) -> list[str]:
    """The settings that differ among groups on the same data, without those that only follow from the method."""
    keys = dict.fromkeys(["data", "method.name", *(key for group in groups for key in group.settings)])
    return [key for key in keys if _tells(key, groups)] or ["method.name"]


def _tells(key: str, groups: Sequence[Group]) -> bool:
    follows_method = key in BUFFER_RULES or (key.startswith("method.") and key != "method.name")
    seen = defaultdict(set)
    for group in groups:
        if key in group.settings or not key.startswith("buffer."):
            peers = (key != "data" and group.data, follows_method and group.settings["method.name"])
            seen[peers].add(canonical(group.settings.get(key)))
    if key == "method.name":
        return len(set().union(*seen.values())) > 1
    return any(len(values) > 1 for values in seen.values())


def _identity(run: Run) -> dict[str, Any]:
    """Data count by their content, wherever they lie. An edit is a person's, so no other run repeats it."""
    ignored = ("seed", *IN_FINGERPRINT, *(() if run.started.selection else ("buffer.",)))
    settings = {key: value for key, value in substance(run.settings).items() if not key.startswith(ignored)}
    edited = {"edited": str(run.folder.path)} if run.state.edits else {}
    return {"data": run.started.data_fingerprint, **settings, **edited}
