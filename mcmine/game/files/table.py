"""What the text formats share: finding the board among titles, and its squares among separators."""

import functools
import itertools
import re
import statistics
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from mcmine.game.files.text import check_size, normalise
from mcmine.game.grid import MAX_SIDE, MAX_SQUARES, check_shape
from mcmine.support.arrays import Ints
from mcmine.support.errors import McmineError, TooLarge

Board = TypeVar("Board", bound=Hashable)

_SYMBOLS_OF_ANY_FORMAT = frozenset("012345678.#FfXHhMm?x*")
_DELIMITER = re.compile(r"[,;|]")
_WORD = re.compile(r"[^\s,;|\"']+")
_FLOAT = re.compile(r"[0-8](\.0+)?([eE][+-]?0+)?")
_THREE_LETTERS = re.compile(r"[^\W\d_]{3}")
# Room for blank lines, notes and separators around the largest board, even if it is on one line.
_MAX_LINES = 16 * MAX_SIDE
_MAX_LINE_LENGTH = 3 * MAX_SQUARES


@dataclass(frozen=True)
class Line:
    """A line that is not blank, and its number in the file."""

    number: int
    text: str

    @functools.cached_property
    def words(self) -> list[str]:
        words = _WORD.findall(self.text)
        # Spreadsheets and NumPy write 1 as 1.0 or 1.0e+00. Alone, 1.0 is a row of three squares.
        is_table = _DELIMITER.search(self.text) or all(map(_FLOAT.fullmatch, words))
        if len(words) > 1 and is_table:
            return [word[0] if _FLOAT.fullmatch(word) else word for word in words]
        return words

    @functools.cached_property
    def squares(self) -> str:
        return "".join(self.words)

    def error(self, message: str) -> McmineError:
        return McmineError(f"line {self.number}: {message}")


def board_lines(text: str) -> list[Line]:
    """The lines from the board's first to its last, without the titles and notes around it."""
    check_size(text)
    texts = normalise(text).split("\n")
    if len(texts) > _MAX_LINES or max(map(len, texts)) > _MAX_LINE_LENGTH:
        raise TooLarge(f"this is past the limit of {MAX_SQUARES:,} squares and {MAX_SIDE:,} a side")
    lines = [Line(number, line) for number, line in enumerate(texts, 1) if _WORD.search(line)]
    if not lines:
        raise McmineError("there is no board")
    middle = lines[len(lines) // 2]
    width, cells = len(middle.squares), len(_cells(middle))
    is_prose = functools.partial(_is_prose, row_width=width, row_cells=cells)
    from_first = list(itertools.dropwhile(is_prose, lines))
    if not from_first:
        raise McmineError("there is no board here, only text")
    return list(itertools.dropwhile(is_prose, reversed(from_first)))[::-1]


def _cells(line: Line) -> list[str]:
    """What stands between a line's delimiters, or else its words."""
    if not _DELIMITER.search(line.text):
        return line.words
    return [cell for part in _DELIMITER.split(line.text) if (cell := part.strip(" \t\"'"))]


def _is_prose(line: Line, row_width: int, row_cells: int) -> bool:
    """Whether a line is plainly no row. A row with a slip in it must be reported, not dropped."""
    squares, cells = line.squares, _cells(line)
    foreign = [symbol for symbol in squares if symbol not in _SYMBOLS_OF_ANY_FORMAT]
    is_mostly_foreign = 2 * len(foreign) > len(squares)
    sound_cells = sum(cell in _SYMBOLS_OF_ANY_FORMAT for cell in cells)
    fewest_cells = 2 if _DELIMITER.search(line.text) else 4  # "# Board 1" has three
    if len(cells) == row_cells >= fewest_cells and 2 * sound_cells > row_cells:
        return False
    if len(squares) == row_width > 2 * len(foreign) and len(cells) == row_cells:
        return False
    if len(set(filter(str.isalpha, foreign))) >= 2 and _THREE_LETTERS.search(line.text):
        return True
    is_header = re.fullmatch(r"[\dxX×]+", squares)
    return is_mostly_foreign and not is_header and len(squares) != row_width


def read_grid(lines: Sequence[Line], values: Mapping[str, int], legend: str) -> Ints:
    """[R, C] the value of each symbol, one row a line. `legend` lists the symbols for errors."""
    if not lines:
        raise McmineError("the board has no rows")
    usual = statistics.mode(len(line.squares) for line in lines[:MAX_SIDE])
    check_shape(len(lines), usual)
    rows = [_row_of(line, lines[0]) for line in lines]
    for line, row in zip(lines, rows, strict=True):
        if unknown := next((symbol for symbol in row if symbol not in values), None):
            raise line.error(f"unknown square {unknown!r}; use {legend}")
        if len(row) != usual:
            raise line.error(f"ragged rows: this one has {len(row)} squares, and others {usual}")
    return np.array([[values[symbol] for symbol in row] for row in rows], np.int8)


def _row_of(line: Line, first: Line) -> str:
    """A row's symbols. A table's empty cell is refused, since dropping it would shift the rest."""
    filled = [bool(_WORD.search(cell)) for cell in _DELIMITER.split(line.text)]
    if sum(filled) > 1:
        start = len(_DELIMITER.findall(_WORD.split(first.text, maxsplit=1)[0]))
        if filled.index(True) != start or not all(filled[start : start + sum(filled)]):
            raise line.error("a cell between the separators is empty")
        if long := next((word for word in line.words if len(word) > 1), None):
            raise line.error(f"{long[:20]!r} is not one square")
    return line.squares


def whole_numbers(line: Line, count: int, meaning: str) -> list[int]:
    """The numbers of a header line."""
    words = line.words
    if len(words) != count or not all(re.fullmatch("[0-9]{1,9}", word) for word in words):
        raise line.error(f"expected {meaning}")
    return [int(word) for word in words]


def check_header(header: Line, grid: Ints, rows: int, cols: int) -> None:
    if grid.shape != (rows, cols):
        found = f"{grid.shape[0]} rows of {grid.shape[1]}"
        raise header.error(f"the header promises {rows} rows of {cols} squares, but {found} follow")


def detect(
    readers: Mapping[str, Callable[[Sequence[Line]], Board]], lines: Sequence[Line], likeliest: str
) -> Board:
    """What the formats that fit agree on. If none fits, the error is that of the `likeliest`."""
    boards: dict[str, Board] = {}
    errors: dict[str, McmineError] = {}
    for name, read in readers.items():
        try:
            boards[name] = read(lines)
        except McmineError as error:
            errors[name] = error
    if not boards:
        raise errors[likeliest]
    if len(set(boards.values())) > 1:
        candidates = " and as ".join(boards)
        raise lines[0].error(f"this reads differently as {candidates}; choose with --format")
    return next(iter(boards.values()))
