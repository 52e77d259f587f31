"""Lines and dots in Braille, drawn by plotext onto a canvas."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from textual.color import Color
from textual.geometry import Region
lazy import plotext  # slow to import, and the first frame has no chart

from cltui.ui.kit.canvas import Canvas, Span

Point = tuple[float, float]
Limits = tuple[float, float]

INKED = re.compile(r"(?:\x1b\[38;2;(\d+);(\d+);(\d+)m|\x1b\[0m)([^\x1b]*)")


@dataclass(frozen=True)
class Trace:
    points: Sequence[Point]
    color: Color
    joined: bool = True


@dataclass(frozen=True)
class Chart:
    """A region of a canvas, and the values at its edges."""

    region: Region
    x: Limits
    y: Limits

    def column(self, x: float) -> int:
        return self.region.x + _cell(x, self.x, self.region.width)

    def row(self, y: float) -> int:
        return self.region.bottom - 1 - _cell(y, self.y, self.region.height)

    def cell(self, point: Point) -> tuple[int, int]:
        return self.column(point[0]), self.row(point[1])

    def thin(self, points: Iterable[Point]) -> list[Point]:
        """Keep the lowest and highest point of each column, and the ends: plotext's time goes by the point."""
        columns: dict[int, list[Point]] = {}
        scale = self.region.width / (self.x[1] - self.x[0])
        for point in points:
            columns.setdefault(int(point[0] * scale), []).append(point)
        groups = list(columns.values())
        kept = {extreme(group, key=lambda point: point[1]) for group in groups for extreme in (min, max)}
        return sorted(kept | {groups[0][0], groups[-1][-1]}) if groups else []

    def label_ends(self, canvas: Canvas, labels: Sequence[tuple[float, Sequence[Span]]]) -> None:
        """Write each label to the right, on a line of its own near its value. If not all fit, the last ones do."""
        ranked = sorted(labels[-self.region.height :], key=lambda label: -label[0])
        y = self.region.y - 1
        for place, (value, spans) in enumerate(ranked):
            y = min(max(self.row(value), y + 1), self.region.bottom - len(ranked) + place)
            canvas.write(self.region.right, y, *spans)

    def plot(self, canvas: Canvas, traces: Iterable[Trace]) -> None:
        """Later traces cover earlier ones, and empty cells keep what the canvas had."""
        if self.region.width < 1 or self.region.height < 1:
            return
        plotext.terminal.limit(False, False)
        figure = plotext.figure
        figure.clear()
        figure.plot_size(*self.region.size).theme("colorless").axes(False)
        for axis, limits in (("x", self.x), ("y", self.y)):
            figure.ruler(axis).frequency(0).lim(*limits).alignment(lim="edge")
        for trace in traces:
            if trace.points:
                marker = plotext.marker("braille", plotext.pixel(foreground=trace.color.rgb))
                xs, ys = zip(*trace.points, strict=True)
                figure.draw(figure.signal(list(xs), list(ys), marker=marker).lines(trace.joined))
        for y, line in enumerate(figure.build().string().splitlines(), self.region.y):
            x = self.region.x
            for red, green, blue, text in INKED.findall(line):
                if red:
                    canvas.text(x, y, text, Color(int(red), int(green), int(blue)))
                x += len(text)


def _cell(value: float, limits: Limits, cells: int) -> int:
    low, high = limits
    return max(0, min(cells - 1, int((value - low) / (high - low) * cells)))
