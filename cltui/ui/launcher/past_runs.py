"""The runs under ./runs, with their state."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from rich.text import Text
from textual.content import Content
from textual.widgets import DataTable

from cltui.config.errors import UsageError
from cltui.runs.folder import DEFAULT_ROOT, RunFolder, find_runs
from cltui.runs.text import printable, protocol_notes
from cltui.runs.watcher import read_state
from cltui.ui.kit.canvas import shorten
from cltui.ui.kit.palette import palette_of
from cltui.ui.shell import shell_of

COLUMNS = ("run", "state", "tasks", "average", "forgetting", "method", "last active", "notes")
REFRESH_SECONDS = 3


@dataclass(frozen=True)
class Summary:
    written: float
    status: str
    active: bool = False
    facts: tuple[str, ...] = ("", "", "", "")
    notes: str = ""


def summarise_run(folder: RunFolder, known: Summary | None) -> Summary:
    """A run that has ended is read again only if its events have changed."""
    written = folder.events.stat().st_mtime
    if known and known.written == written and not known.active:
        return known
    try:
        state = read_state(folder)
    except UsageError:
        return Summary(written, "unreadable")
    metrics = None if state.status == "failed" else state.metrics()
    facts = (
        f"{len(state.boundaries)}/{len(state.tasks)}" if state.tasks else "",
        *((f"{metrics.average:.1f}", f"{metrics.forgetting:.1f}") if metrics else ("", "")),
        state.started.method if state.started else "",
    )
    return Summary(written, state.status, state.active, facts, ", ".join(protocol_notes(state)))


class PastRuns(DataTable[Text]):
    LABEL = "Runs"
    EXPLANATION = """
        The runs under ./runs, the most recently active first, with their Class-IL average accuracy and forgetting
        so far. Enter opens one, live or finished. [b]killed[/] means that its trainer died without a word; like a
        stopped or failed run, it can be resumed from its dashboard.
    """

    def __init__(self) -> None:
        super().__init__(cursor_type="row", cursor_foreground_priority="renderable", classes="box")
        self._summaries: dict[RunFolder, Summary] = {}

    def folder_at(self, row: int) -> RunFolder:
        return list(self._summaries)[row]

    def on_mount(self) -> None:
        self.border_title = Content.styled(self.LABEL, "bold")
        self.set_interval(REFRESH_SECONDS, self.reload)
        self.app.theme_changed_signal.subscribe(self, lambda _: self._fill(self._summaries))

    def reload(self) -> None:
        if shell_of(self).shows(self.screen) and not any(worker.node is self for worker in self.workers):
            self.run_worker(self._reload())

    async def _reload(self) -> None:
        summaries = await asyncio.to_thread(self._read)
        if summaries != self._summaries or not summaries:
            self._fill(summaries)

    def _read(self) -> dict[RunFolder, Summary]:
        summaries = {}
        for folder in find_runs():
            with suppress(OSError):  # it was deleted meanwhile
                summaries[folder] = summarise_run(folder, self._summaries.get(folder))
        return summaries

    def _fill(self, summaries: dict[RunFolder, Summary]) -> None:
        chosen = self.folder_at(self.cursor_row) if self._summaries else None
        self._summaries = summaries
        state = f"{len(summaries)} under ./{DEFAULT_ROOT}" if summaries else "none yet: a run appears here once started"
        self.border_title = Content.assemble((self.LABEL, "bold"), f" · {state}")
        rows = [self._cells(folder, summary) for folder, summary in summaries.items()]
        self.clear(columns=True)
        for place, name in enumerate(COLUMNS):
            self.add_column(name, width=max([len(name), *(row[place].cell_len for row in rows)]))
        self.add_rows(rows)
        if chosen in summaries:
            self.move_cursor(row=list(summaries).index(chosen))

    def _cells(self, folder: RunFolder, summary: Summary) -> list[Text]:
        *figures, method = summary.facts
        return [
            Text(shorten(str(folder.path.relative_to(DEFAULT_ROOT)), 44)),
            Text(summary.status, palette_of(self.app).status(summary.status).hex),
            *(Text(figure, justify="right") for figure in figures),
            Text(shorten(method, 20)),
            Text(time.strftime("%b %d %H:%M", time.localtime(summary.written))),
            Text(printable(summary.notes)),
        ]
