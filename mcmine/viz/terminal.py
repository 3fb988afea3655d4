"""The board on a terminal. It is plain ASCII, and reads the same with the colours off."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.text import Text

from mcmine.viz import palette
from mcmine.viz.scene import Highlight, Scene, Subject, Tile, scene_of

_SYMBOLS = {"covered": "#", "flag": "F", "safe": "ok", "mine": "**"}
_MEANINGS = {
    "value": "05 mine chance in %",
    "safe": "ok proved safe",
    "mine": "** proved mine",
    "flag": "F known mine",
    "peeked": "p3 peeked 3",
}


def render(subject: Subject, highlight: Highlight = None) -> "TerminalBoard":
    """A position, a posterior or advice, for Rich to print.

    Args:
        subject: What to draw. A risk always has two characters, and a clue one.
        highlight: A move, a (row, col) or several of them. By default, the advised move.
    """
    return TerminalBoard(scene_of(subject, highlight=highlight))


@dataclass(frozen=True)
class TerminalBoard:
    """A Rich renderable. A board too wide for the terminal is printed in bands of columns."""

    scene: Scene

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        cols = self.scene.shape[1]
        width = self._square_width(console, options)
        per_band = max(1, (options.max_width - self._margin) // width)
        for first in range(0, cols, per_band):
            band = range(first, min(first + per_band, cols))
            yield from self._header(band, width)
            yield from (self._row(row, band, width) for row in range(self.scene.shape[0]))
        if legend := self._legend():
            yield Text(f"Key: {legend}", "dim")

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        full = self._margin + self.scene.shape[1] * self._square_width(console, options)
        return Measurement(self._margin + 3, full)

    @property
    def _margin(self) -> int:
        return len(str(self.scene.shape[0] - 1)) + 1

    def _square_width(self, console: Console, options: ConsoleOptions) -> int:
        """Three characters, or two where three are too wide and neighbours stay distinct."""
        if self._margin + 3 * self.scene.shape[1] <= options.max_width:
            return 3
        has_colour = console.color_system is not None and not console.no_color
        return 2 if has_colour or self.scene.scale is None else 3

    def _header(self, band: range, width: int) -> Iterator[Text]:
        """Column numbers, written downwards where they would run into each other."""
        digits = len(str(band[-1]))
        lines = [[str(col) for col in band]]
        if digits >= width:
            lines = [[str(col).rjust(digits)[place] for col in band] for place in range(digits)]
        for line in lines:
            yield Text(" " * self._margin + "".join(part.rjust(width) for part in line), "dim")

    def _row(self, row: int, band: range, width: int) -> Text:
        line = Text()
        line.append(f"{row} ".rjust(self._margin), "dim")
        for col in band:
            tile = self.scene.tiles[row][col]
            text, style = _text(tile).rjust(width), f"{tile.ink} on {tile.fill}"
            if (row, col) in self.scene.marked:
                text = text.replace(" ", ">", 1)
                style = f"bold underline {palette.LIGHT_INK} on {palette.MARK}"
            line.append(text, style)
        return line

    def _legend(self) -> str:
        kinds = {tile.kind for row in self.scene.tiles for tile in row}
        return "; ".join(meaning for kind, meaning in _MEANINGS.items() if kind in kinds)


def _text(tile: Tile) -> str:
    if tile.kind == "value":
        return tile.label.removeprefix(">").zfill(2)
    if tile.kind == "peeked":
        return "p" + tile.label.strip("()")
    return _SYMBOLS.get(tile.kind) or tile.label or "."
