"""Groups of runs side by side, each against its baseline."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cltui.config.errors import UsageError, suggest
from cltui.config.loading import parse_value
from cltui.runs.state import Scenario
from cltui.studies.collecting import Collected
from cltui.studies.estimates import Difference
from cltui.studies.groups import Group, group_runs, telling_keys

METRICS = {
    "average": "average",
    "minimum": "worst task",
    "forgetting": "forgetting",
    "backward_transfer": "backward transfer",
    "average_incremental": "incremental",
}


@dataclass(frozen=True, eq=False)
class Row:
    number: int
    group: Group
    shown: dict[str, str]
    """The settings that tell it from the others, as text. One that it lacks is empty."""

    @property
    def label(self) -> str:
        words = (
            text if key in ("data", "method.name") else f"{key}={text}" for key, text in self.shown.items() if text
        )
        return " ".join(words) or self.group.first.started.method

    def distance(self, other: Row) -> int:
        return sum(other.shown[key] != text for key, text in self.shown.items())


class Comparison:
    """Only finished runs count. `baseline` has terms such as `er` or `buffer.size=200`, or a run's folder."""

    def __init__(self, collected: Collected, baseline: Sequence[str] = ()) -> None:
        self.unfinished = [run for run in collected.runs if run.state.status != "finished"]
        self.left_out = {run.folder.path: run.standing for run in self.unfinished} | collected.missing
        groups, self.repeats = group_runs(run for run in collected.runs if run.state.status == "finished")
        self.keys = telling_keys(groups)
        names = _data_names(groups)
        self.rows = [
            Row(number, group, {key: _text(key, (group.settings | {"data": names[group.data]})) for key in self.keys})
            for number, group in enumerate(groups, 1)
        ]
        self.baselines: dict[Row, Row] = {}
        """For each row that has one: the first row on its data, or the most similar of those that the user named."""
        named = [row for row in self.rows if all(_matches(row, term) for term in baseline)]
        if self.rows and not named:
            terms = dict.fromkeys(f"{key}={text}" for row in self.rows for key, text in row.shown.items() if text)
            raise UsageError(f"No finished run matches --baseline {' '.join(baseline)}. {suggest(baseline[0], terms)}")
        self.use_baselines(named if baseline else list({row.group.data: row for row in reversed(named)}.values()))

    def use_baselines(self, candidates: Sequence[Row]) -> None:
        """Rows on data that no candidate has keep the baselines that they had."""
        chosen = {}
        for row in self.rows:
            peers = [other for other in candidates if other.group.data == row.group.data]
            chosen[row] = min(peers, key=row.distance, default=self.baselines.get(row, row))
        self.baselines = {row: baseline for row, baseline in chosen.items() if baseline is not row}

    def require_rows(self) -> None:
        if not self.rows:
            reasons = [f"{path}: {why}" for path, why in list(self.left_out.items())[:8]]
            raise UsageError("\n".join(["There is no finished run to compare.", *reasons]))


def difference(group: Group, baseline: Group, scenario: Scenario, metric: str) -> Difference | None:
    """Over the seeds that both have. None where they share none."""
    ours, theirs = group.values(scenario, metric), baseline.values(scenario, metric)
    paired = [ours[seed] - theirs[seed] for seed in ours if seed in theirs]
    return Difference.of(paired) if paired else None


def _matches(row: Row, term: str) -> bool:
    key, equals, text = term.partition("=")
    settings = row.group.settings
    if equals and (key in settings or key in row.shown):
        return text == row.shown.get(key) or settings.get(key) == parse_value(key, text)
    folders = {run.folder.path.resolve() for run in row.group.runs.values()}
    return term in (settings["method.name"], *row.shown.values()) or Path(term).resolve() in folders


def _data_names(groups: Sequence[Group]) -> dict[str, str]:
    """By fingerprint, which is shown where two sets of data have one name."""
    names = {group.data: group.first.started.data for group in reversed(groups)}
    return {data: f"{name} ({data[:6]})" if [*names.values()].count(name) > 1 else name for data, name in names.items()}


def _text(key: str, settings: dict[str, Any]) -> str:
    value = settings.get(key, "")
    if isinstance(value, float):
        return f"{value:.12g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
