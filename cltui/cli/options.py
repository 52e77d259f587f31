"""Options that several commands take."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

lazy from cltui.config.loading import parse_overrides

Run = Annotated[Path, Argument(metavar="RUN", help="A run's folder, or its name under ./runs.", show_default=False)]
Data = Annotated[
    Path | None, Option("--data", metavar="PATH", help="A .npz file or an image folder, in place of the preset's data.")
]
MovedData = Annotated[
    Path | None, Option("--data", metavar="PATH", help="Where the run's data are now, if they moved.")
]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a setting. Repeat it for more.")]
Device = Annotated[str, Option("--device", metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
RunDir = Annotated[Path | None, Option("--run-dir", metavar="DIR", help="The run's folder. Default: one under ./runs.")]
Headless = Annotated[bool, Option("--headless", help="Print plain lines. Also chosen when stdout is no terminal.")]
Json = Annotated[bool, Option("--json", help="Headless, with events as JSON Lines on stdout.")]
Pause = Annotated[bool, Option("--pause-between-tasks", help="Pause at every task boundary.")]
Trust = Annotated[bool, Option("--trust", help="Allow loading the Python files that someone else's run names.")]
MinAccuracy = Annotated[
    float | None, Option(metavar="PERCENT", min=0, max=100, help="Exit with 3 if the Class-IL average is lower.")
]
MaxForgetting = Annotated[float | None, Option(metavar="POINTS", help="Exit with 3 if Class-IL forgetting is higher.")]


def overrides_of(assignments: list[str] | None, data: Path | None = None, seed: int | None = None) -> dict[str, Any]:
    flags = {"data.path": data and str(data), "seed": seed}
    return parse_overrides(assignments or []) | {key: value for key, value in flags.items() if value is not None}
