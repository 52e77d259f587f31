"""The `cltui` command."""

import sys
from typing import Annotated

import typer

from cltui.cli import runs, studies, training
from cltui.config.errors import UsageError
lazy from cltui.cli.printing import complain
lazy from cltui.config.presets import descriptions, find_preset

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog="Exit codes: 0 finished; 1 training failed; 2 bad usage, settings or data; 3 a gate was missed; "
    "130 or 143 stopped.",
)
app.callback(invoke_without_command=True)(training.train)


@app.command()
def presets(name: Annotated[str | None, typer.Argument(metavar="[NAME]", show_default=False)] = None) -> None:
    """List the presets, or print one as TOML to copy and edit."""
    if name:
        sys.stdout.buffer.write(find_preset(name).read_bytes())
        return
    listed = descriptions()
    for preset, description in listed.items():
        print(f"{preset:{max(map(len, listed))}}  {description}")


app.command("runs")(runs.list_runs)
app.command("open")(studies.open_run_or_sweep)
app.command("stop")(studies.stop_run_or_sweep)
app.command()(training.resume)
app.command()(training.fork)
app.command()(runs.predict)
app.command()(runs.export)
app.command()(studies.sweep)
app.command()(studies.compare)
app.command()(studies.report)
app.command()(studies.tensorboard)


def main() -> None:
    try:
        app()
    except (UsageError, OSError) as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
