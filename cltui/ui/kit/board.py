"""Lays panels out. Those that a small terminal has no room for go on further pages."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial

from textual import events
from textual.geometry import Region, Size
from textual.widget import Widget

from cltui.ui.kit.canvas import Canvas, Span, width_of
from cltui.ui.kit.panel import Drawing, Panel


@dataclass(frozen=True)
class Split:
    """Panels, by id, and further splits, each with its weight. An absent panel leaves its room to the others."""

    across: bool
    parts: tuple[tuple[str | Split, int], ...]

    def place(self, region: Region, present: Collection[str]) -> Iterator[tuple[str, Region]]:
        parts = [
            (part, weight)
            for part, weight in self.parts
            if (part in present if isinstance(part, str) else any(part.place(region, present)))
        ]
        remaining = sum(weight for _, weight in parts)
        for part, weight in parts:
            if self.across:
                piece, region = region.split_vertical(round(region.width * weight / remaining))
            else:
                piece, region = region.split_horizontal(round(region.height * weight / remaining))
            remaining -= weight
            yield from [(part, piece)] if isinstance(part, str) else part.place(piece, present)


def across(*parts: tuple[str | Split, int]) -> Split:
    return Split(True, parts)


def down(*parts: tuple[str | Split, int]) -> Split:
    return Split(False, parts)


class Board(Widget):
    """Shows a page that holds the current panel. A panel on no page, or a zoomed one, fills the board."""

    def __init__(self, *panels: Panel, pages: Callable[[Size, Collection[str]], list[Split]]) -> None:
        self._tabs = Tabs(self)
        super().__init__(*panels, self._tabs)
        self.panels = {str(panel.id): panel for panel in panels}
        self.present = list(self.panels)
        self.current = self.present[0]
        self.zoomed = False
        self.placed: dict[str, Region] = {}
        self._pages = pages
        self._page = 0

    def show(self, name: str) -> None:
        self.current = name
        self.arrange_panels()
        self.screen.set_focus(self.panels[name], scroll_visible=False)

    def show_next(self, step: int) -> None:
        self.show(self.present[(self.present.index(self.current) + step) % len(self.present)])

    def zoom(self, zoomed: bool) -> None:
        self.zoomed = zoomed
        self.arrange_panels()

    @property
    def fills_screen(self) -> bool:
        return len(self.placed) == 1

    def restore(self) -> None:
        """Go back to several panels."""
        self.zoom(False)
        if self.fills_screen:
            self.show(self.present[0])

    def offer(self, present: list[str]) -> None:
        """Say which panels apply."""
        if present != self.present:
            self.present = present
            self.show(self.current if self.current in present else present[0])

    def sync(self) -> None:
        for drawing in (*self.panels.values(), self._tabs):
            drawing.sync()

    def arrange_panels(self) -> None:
        placed = self._place(self.size.region)
        if hides_some := len(placed) < len(self.present):
            placed = self._place(self.size.region.shrink((0, 0, 1, 0)))
        self._tabs.display = hides_some
        for name, panel in self.panels.items():
            panel.display = name in placed
            if name in placed and placed[name] != self.placed.get(name):
                panel.styles.offset = placed[name].offset
                panel.styles.width, panel.styles.height = placed[name].size
        self.placed = placed
        self.sync()

    def on_resize(self) -> None:
        self.arrange_panels()

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget.has_focus and event.widget.id in self.placed:
            self.current = str(event.widget.id)
            self._tabs.sync()

    def on_click(self, event: events.Click) -> None:
        if event.chain == 2 and isinstance(event.widget, Panel):
            self.zoom(not self.zoomed)

    def _place(self, region: Region) -> dict[str, Region]:
        splits = [] if self.zoomed else self._pages(self.size, self.present)
        pages = [dict(split.place(region, self.present)) for split in splits]
        for number in sorted(range(len(pages)), key=lambda number: number != self._page):
            if self.current in pages[number]:
                self._page = number
                return pages[number]
        return {self.current: region}


class Tabs(Drawing):
    """Names every panel, with its number key, while some are out of sight."""

    def __init__(self, board: Board) -> None:
        super().__init__()
        self._board = board

    def inputs(self) -> object:
        return self._board.present, self._board.current, list(self._board.placed)

    def draw(self, canvas: Canvas) -> None:
        board, palette = self._board, canvas.palette
        tabs = {
            name: [
                Span(f"{number} ", palette.primary, bold=True),
                Span(name, palette.text if name in board.placed else palette.muted, bold=name == board.current),
            ]
            for number, name in enumerate(board.present, 1)
        }
        gap = min(3, max(1, (canvas.width - 1 - sum(map(width_of, tabs.values()))) // len(tabs)))
        x = 1
        for name, spans in tabs.items():
            self.clickable(Region(x, 0, width_of(spans), 1), partial(board.show, name))
            x = canvas.write(x, 0, *spans) + gap
