"""Painting a scene on Matplotlib axes.

Labels are outlines in the board's own coordinates and not text: they fit their squares at any
size, and 2,500 of them draw at once.
"""

import functools
import textwrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.path import Path
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from mcmine.viz import palette
from mcmine.viz.scene import Scale, Scene, Tile

_SQUARE = Path.unit_rectangle().transformed(Affine2D().translate(-0.5, -0.5).scale(0.94))

_ROWS_FOR_A_TITLE = 4  # a lower colour bar has no room for its title on one line


def paint(ax: Axes, scene: Scene, *, labels: bool) -> None:
    """Draw the squares, with the centre of (row, col) at x = col, y = row."""
    placed = [(r, c, tile) for r, row in enumerate(scene.tiles) for c, tile in enumerate(row)]
    _fill(ax, [(_moved(_SQUARE, row, col), tile.fill) for row, col, tile in placed])
    glyphs = [(row, col, tile, _glyph(tile, labels)) for row, col, tile in placed]
    _fill(ax, [(_moved(glyph, row, col), tile.ink) for row, col, tile, glyph in glyphs if glyph])
    for row, col in scene.marked:
        # The white edge keeps the mark visible among dark squares.
        for colour, width in (("white", 4.5), (palette.MARK, 2.5)):
            outline = Rectangle((col - 0.5, row - 0.5), 1, 1, fill=False, ec=colour, lw=width)
            ax.add_patch(outline).set_clip_on(False)
    _frame(ax, *scene.shape)


def add_colour_bar(ax: Axes, scale: Scale) -> None:
    """Put the scale to the right of the board, where it takes no room from other axes."""
    unit = 100 if scale.percent else 1
    high = scale.high if scale.high > scale.low else scale.low + 1 / unit
    colours = ScalarMappable(
        Normalize(scale.low * unit, high * unit),
        LinearSegmentedColormap.from_list(scale.name, scale.ramp),
    )
    width = max(0.015, 0.3 / (ax.get_xlim()[1] + 0.5))
    bar = ax.figure.colorbar(colours, cax=ax.inset_axes((1 + width, 0, width, 1)))
    is_short = ax.get_ylim()[0] < _ROWS_FOR_A_TITLE
    bar.set_label(textwrap.fill(scale.title, 11) if is_short else scale.title, fontsize=8)
    bar.ax.tick_params(labelsize=8, length=2)
    bar.ax.spines[:].set_visible(False)


def _frame(ax: Axes, rows: int, cols: int) -> None:
    ax.set(xlim=(-0.5, cols - 0.5), ylim=(rows - 0.5, -0.5), aspect="equal", facecolor="white")
    for axis, count in ((ax.xaxis, cols), (ax.yaxis, rows)):
        axis.set_ticks(range(0, count, 1 if max(rows, cols) <= 12 else 5))
    ax.tick_params(length=0, labelsize=8, labelcolor="#6b7280")
    ax.spines[:].set_visible(False)
    ax.grid(False)


def _fill(ax: Axes, shapes: list[tuple[Path, str]]) -> None:
    if shapes:
        paths, colours = zip(*shapes, strict=True)
        collection = PathCollection(paths, facecolors=colours, linewidths=0, in_layout=False)
        ax.add_collection(collection, autolim=False)


def _moved(path: Path, row: int, col: int) -> Path:
    return Path(np.add(path.vertices, (col, row)), path.codes)


def _glyph(tile: Tile, labels: bool) -> Path | None:
    if tile.kind == "value":
        return _outline(tile.label, 0.44, "normal") if labels else None
    return _outline(tile.label, 0.62, "bold") if tile.label else None


@functools.lru_cache(maxsize=1024)
def _outline(text: str, size: float, weight: str) -> Path:
    """Text centred on the origin and shrunk to fit a square. Rows run down, so it is flipped."""
    path = TextPath(
        (0, 0), text, size=100, prop=FontProperties(family=["DejaVu Sans"], weight=weight)
    )
    box = path.get_extents()
    scale = min(size / 100, 0.8 / box.width)
    centred = Affine2D().translate(-(box.x0 + box.x1) / 2, -(box.y0 + box.y1) / 2)
    return centred.scale(scale, -scale).transform_path(path)
