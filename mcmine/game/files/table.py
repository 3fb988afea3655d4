"""What the text formats share: finding the board among titles, and its squares among separators."""

import re
import statistics
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from mcmine.game.files.text import check_size, normalise
from mcmine.game.grid import MAX_SIDE, check_shape
from mcmine.support.arrays import Ints
from mcmine.support.errors import McmineError, TooLarge

Board = TypeVar("Board", bound=Hashable)

_SYMBOLS_OF_ANY_FORMAT = frozenset("012345678.#FfXHhMm?x*")
_DELIMITER = re.compile(r"[,;|]")
_WORD = re.compile(r"[^\s,;|\"']+")
_THREE_LETTERS = re.compile(r"[^\W\d_]{3}")
_MAX_LINES = 4 * MAX_SIDE


class Line(NamedTuple):
    """A line that is not blank, and its number in the file."""

    number: int
    text: str

    @property
    def words(self) -> list[str]:
        return _WORD.findall(self.text)

    @property
    def squares(self) -> str:
        return "".join(self.words)

    def error(self, message: str) -> McmineError:
        return McmineError(f"line {self.number}: {message}")


def board_lines(text: str) -> list[Line]:
    """The lines from the board's first to its last, without the titles and notes around it."""
    check_size(text)
    numbered = enumerate(normalise(text).split("\n"), 1)
    lines = [Line(number, line) for number, line in numbered if _WORD.search(line)]
    if len(lines) > _MAX_LINES:
        raise TooLarge(f"{len(lines):,} lines are past the limit of {MAX_SIDE:,} rows")
    width = len(lines[len(lines) // 2].squares) if lines else 0
    kept = [index for index, line in enumerate(lines) if not _is_prose(line, width)]
    if not kept:
        raise McmineError("there is no board here, only text" if lines else "there is no board")
    return lines[kept[0] : kept[-1] + 1]


def _is_prose(line: Line, width: int) -> bool:
    """Whether a line is plainly no row. A row with a slip in it must be reported, not dropped."""
    squares = line.squares
    foreign = [symbol for symbol in squares if symbol not in _SYMBOLS_OF_ANY_FORMAT]
    foreign_letters = {symbol for symbol in foreign if symbol.isalpha()}
    if len(foreign_letters) >= 2 and _THREE_LETTERS.search(line.text):
        return True
    is_header = re.fullmatch(r"[\dxX×]+", squares)
    return not is_header and 2 * len(foreign) > len(squares) != width


def read_grid(lines: Sequence[Line], values: Mapping[str, int], legend: str) -> Ints:
    """[R, C] the value of each symbol, one row a line. `legend` lists the symbols for errors."""
    if not lines:
        raise McmineError("the board has no rows")
    rows = [_row_of(line, lines[0]) for line in lines]
    usual = statistics.mode(map(len, rows))
    check_shape(len(rows), usual)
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
