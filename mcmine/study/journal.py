"""Finished chunks, saved as they come in a SQLite file beside the dataset that is being made."""

import contextlib
import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mcmine.study.chunks import Failure, Played
from mcmine.support.errors import McmineError

# The exclusive lock lasts until the process ends, however it ends, and keeps out a second run.
_SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS study (attrs TEXT);
CREATE TABLE IF NOT EXISTS chunks (cell, first, games, records, failures);
COMMIT;
"""


class Journal:
    """Each chunk is one transaction, so a run that is killed leaves only whole chunks."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @property
    def attrs(self) -> dict[str, Any] | None:
        """The provenance of the saved chunks; None if there are none."""
        row = self._database.execute("SELECT attrs FROM study").fetchone()
        return json.loads(row[0]) if row and self.last_game is not None else None

    @property
    def last_game(self) -> int | None:
        return self._database.execute("SELECT max(first + games - 1) FROM chunks").fetchone()[0]

    def begin(self, attrs: dict[str, Any]) -> None:
        with self._database:
            self._database.execute("DELETE FROM study")
            self._database.execute("INSERT INTO study VALUES (?)", [json.dumps(attrs)])

    def add(self, played: Played) -> None:
        cell, first, records, failures, _ = played
        row = cell, first, len(records), records.tobytes(), json.dumps(failures)
        with self._database:
            self._database.execute("INSERT INTO chunks VALUES (?, ?, ?, ?, ?)", row)

    def chunks(self, dtype: np.dtype[Any]) -> Iterator[Played]:
        for cell, first, games, data, failures in self._database.execute("SELECT * FROM chunks"):
            records = np.frombuffer(data, dtype).reshape(games, -1)
            yield Played(cell, first, records, [Failure(*each) for each in json.loads(failures)])

    def forget_before(self, game: int) -> None:
        """Drop the chunks that lie wholly before this game: the dataset holds them now."""
        with self._database:
            self._database.execute("DELETE FROM chunks WHERE first + games <= ?", [game])


@contextlib.contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """The journal at `path`, which is removed afterwards if it holds nothing."""
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript(_SCHEMA)
            journal = Journal(database)
            try:
                yield journal
            finally:
                if journal.last_game is None:
                    database.close()
                    path.unlink(missing_ok=True)
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise McmineError(f"another study is writing to {path.with_suffix('')}") from None
        raise McmineError(f"cannot save progress in {path}: {error}") from None
