"""Batches: a folder of fields, or a list of fields with their costs."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

from mcmine.game.field import Field
from mcmine.game.files import read_field, read_fields, read_text
from mcmine.game.rules import Rules
from mcmine.support.errors import McmineError

_COSTS = ("c_dead", "c_peek")
_NO_PEEK = ("none", "-")
# A file name, which may hold spaces, and then up to two costs.
_SPACED_ROW = re.compile(r"(.+?)((?:\s+(?:-?[\d.,]+(?:e[-+]?\d+)?|none|-)){0,2})", re.IGNORECASE)


class Entry(NamedTuple):
    """A fixed field, with those of `c_dead` and `c_peek` that its list gives."""

    field: Field
    costs: dict[str, float | None]


def read_batch(path: Path) -> list[Entry]:
    """Read a folder in order of name, or lines of `FILE [C_DEAD [C_PEEK]]`."""
    if path.is_dir():
        entries = [Entry(field, {}) for field in read_fields(path)]
    else:
        entries = _read_list(path)
    if not entries:
        raise McmineError(f"{path} holds no fields")
    return entries


def _read_list(path: Path) -> list[Entry]:
    entries: list[Entry] = []
    columns = list(_COSTS)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        text = re.sub(r"(^|\s)#.*", "", line).strip()
        heading = re.findall("|".join(_COSTS), text.lower())
        if heading and not entries and not (path.parent / _split(text)[0]).is_file():
            columns = list(dict.fromkeys([*heading, *_COSTS]))
        elif text.strip(",; \t"):
            try:
                entries.append(_read_entry(_split(text), columns, path.parent))
            except (ValueError, OSError) as error:
                raise McmineError(f"{path}, line {number}: {error}") from None
    return entries


def _split(text: str) -> list[str]:
    """The cells of a row that was typed with spaces or saved from a spreadsheet."""
    spaced = _SPACED_ROW.fullmatch(text)
    assert spaced
    for separator in ";\t,":
        if separator in spaced[1]:
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            return [cell.strip() for cell in cells]
    return [spaced[1].strip('"'), *spaced[2].split()]


def _read_entry(cells: list[str], columns: list[str], folder: Path) -> Entry:
    name, *values = cells
    if any(values[len(columns) :]):
        raise McmineError("expected a file, c_dead and c_peek, and nothing more")
    costs = {cost: _read_cost(cost, v) for cost, v in zip(columns, values, strict=False) if v}
    return Entry(read_field(folder / name.replace("\\", "/")), costs)


def _read_cost(name: str, text: str) -> float | None:
    if name == "c_peek" and text.lower() in _NO_PEEK:
        return None
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise McmineError(f"{name} {text} can be read two ways; write it without the comma")
    try:
        return Rules(c_dead=float(text.replace(",", "."))).c_dead
    except ValueError:
        raise McmineError(f"{name} must be a number, 0 or more, not {text!r}") from None
