"""Reading fields, which give every mine."""

import re
import struct
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from mcmine.game.field import Field
from mcmine.game.files.table import (
    Line,
    board_lines,
    check_header,
    detect,
    read_grid,
    whole_numbers,
)
from mcmine.game.files.text import PathLike, decode, naming, read_bytes
from mcmine.game.grid import check_shape
from mcmine.support.arrays import Square
from mcmine.support.errors import McmineError, unknown_choice

FIELD_FORMATS = ("kth", "mit", "cs171", "mbf")
MBF_HEADER = struct.Struct(">BBH")  # width, height, mines

_BITS = {"0": 0, "1": 1}
_LEGEND = "0 (safe) or 1 (mine)"
_FOLDER_LITTER = {"thumbs.db", "desktop.ini", "readme", "readme.md", "readme.txt"}


class FieldWithStart(Field):
    """A field whose file names a safe square to start on.

    Attributes:
        start: That square's (row, col).
    """

    def __init__(self, mines: ArrayLike, start: Square) -> None:
        super().__init__(mines)
        self.start = start


def read_field(path: PathLike, format: str | None = None) -> Field:
    """Read a field in one of `FIELD_FORMATS`; by default, whichever fits."""
    with naming(path):
        data = read_bytes(path)
        if format is None and Path(path).suffix.lower() == ".mbf":
            format = "mbf"
        return parse_field(data, format)


def read_fields(folder: PathLike, format: str | None = None) -> list[Field]:
    """The fields of a folder, with `2.txt` before `10.txt`. Hidden files and READMEs are skipped.

    A single file counts as a folder of one.
    """
    place = Path(folder).expanduser()
    if not place.is_dir():
        return [read_field(folder, format)]
    paths = sorted(filter(_may_be_field, place.iterdir()), key=_natural_order)
    if not paths:
        raise McmineError(f"{folder}: the folder holds no field files")
    return [read_field(path, format) for path in paths]


def parse_field(content: str | bytes, format: str | None = None) -> Field:
    """As `read_field`, from the content of a file."""
    if format not in (None, *FIELD_FORMATS):
        raise unknown_choice("field format", format, FIELD_FORMATS)
    if format == "mbf" or (format is None and isinstance(content, bytes) and is_mbf(content)):
        return _read_mbf(content.encode() if isinstance(content, str) else content)
    lines = board_lines(decode(content) if isinstance(content, bytes) else content)
    if format:
        return _READERS[format](lines)
    likeliest = "cs171" if has_cs171_header(lines) else "mit"
    return detect(_READERS, lines, likeliest)


def is_mbf(data: bytes) -> bool:
    try:
        _read_mbf(data)
    except McmineError:
        return False
    return True


def has_cs171_header(lines: Sequence[Line]) -> bool:
    return len(lines) > 2 and all(_is_pair(line) for line in lines[:2]) and not _is_pair(lines[2])


def read_cs171(lines: Sequence[Line]) -> FieldWithStart:
    rows, cols = whole_numbers(lines[0], 2, "the header `rows cols`")
    mines = read_grid(lines[2:], _BITS | {"x": 0}, _LEGEND)
    check_header(lines[0], mines, rows, cols)
    x, y = whole_numbers(lines[1], 2, "the start `x y`")
    if not (1 <= x <= cols and 1 <= y <= rows):
        raise lines[1].error(f"the start is off the board: x runs 1-{cols} and y 1-{rows}")
    start = rows - y, x - 1  # y counts from the bottom
    if mines[start]:
        raise lines[1].error("the start square holds a mine")
    return FieldWithStart(mines, start)


def _read_kth(lines: Sequence[Line]) -> Field:
    return Field(read_grid(lines, _BITS, _LEGEND))


def _read_mit(lines: Sequence[Line]) -> Field:
    first, rest = lines[0], lines[1:]
    could_be_row = set(first.words) <= set(_BITS) and all(len(r.squares) == 2 for r in rest[:1])
    if not _is_pair(first) or could_be_row:
        return _read_kth(lines)
    cols, rows = whole_numbers(first, 2, "the header `cols rows`")
    mines = read_grid(rest, _BITS, _LEGEND)
    check_header(first, mines, rows, cols)
    return Field(mines)


def _read_mbf(data: bytes) -> Field:
    if len(data) < MBF_HEADER.size:
        raise McmineError(f"an .mbf file has at least {MBF_HEADER.size} bytes, not {len(data)}")
    cols, rows, count = MBF_HEADER.unpack_from(data)
    check_shape(rows, cols)
    size = MBF_HEADER.size + 2 * count
    if len(data) != size:
        raise McmineError(f"an .mbf file with {count} mines has {size} bytes, not {len(data)}")
    mines = np.zeros((rows, cols), bool)
    for x, y in struct.iter_unpack("BB", data[MBF_HEADER.size :]):
        if x >= cols or y >= rows:
            raise McmineError(f"the mine at x={x}, y={y} is off a board {cols} wide, {rows} high")
        if mines[y, x]:
            raise McmineError(f"the mine at x={x}, y={y} is listed twice")
        mines[y, x] = True
    return Field(mines)


_READERS = {"kth": _read_kth, "mit": _read_mit, "cs171": read_cs171}


def _is_pair(line: Line) -> bool:
    return len(line.words) == 2 and line.squares.isdecimal()


def _may_be_field(path: Path) -> bool:
    is_hidden = path.name.startswith(".") or path.name.endswith("~")
    return path.is_file() and not is_hidden and path.name.lower() not in _FOLDER_LITTER


def _natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split("([0-9]+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
