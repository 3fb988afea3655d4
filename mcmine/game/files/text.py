"""Text as editors, shells and spreadsheets really save it."""

import codecs
import contextlib
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from mcmine.support.errors import McmineError, TooLarge

PathLike: TypeAlias = str | os.PathLike[str]

MAX_FILE_BYTES = 2**21
STANDARD_INPUT = "-"

# UTF-32 comes first because its little-endian mark starts with UTF-16's.
_ENCODING_OF_MARK = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LINE_END = re.compile("\r?\n|[\r\x85\u2028\u2029]")
# Byte-order marks, zero-width spaces and the end-of-file mark of DOS.
_INVISIBLE = re.compile("[\ufeff\u200b\u2060\x1a]")


def read_text(path: PathLike) -> str:
    """The text of a file (`-` is standard input), with no byte-order mark and LF line ends."""
    with naming(path):
        return decode(read_bytes(path))


def read_bytes(path: PathLike) -> bytes:
    try:
        if path == STANDARD_INPUT:
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with Path(path).expanduser().open("rb") as file:
                data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise McmineError(f"cannot be read: {error.strerror}") from error
    check_size(data)
    return data


def check_size(data: bytes | str) -> None:
    if len(data) > MAX_FILE_BYTES:
        raise TooLarge(f"the input is past the limit of {MAX_FILE_BYTES // 2**20} MiB")


def decode(data: bytes) -> str:
    """Read UTF-8, UTF-16 or UTF-32, or failing those Windows' western code page."""
    encoding = guess_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        if encoding != "utf-8":
            raise McmineError(f"this is not whole {encoding.upper()} text") from error
        text = data.decode("cp1252", errors="replace")
    if "\0" in text:
        raise McmineError("this is binary data, not text")
    return normalise(text)


def guess_encoding(data: bytes) -> str:
    """The encoding that the first bytes point to."""
    for mark, encoding in _ENCODING_OF_MARK.items():
        if data.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero half of its first character.
    if len(data) >= 2 and data[:2].count(0) == 1:
        return "utf-16-le" if data[0] else "utf-16-be"
    return "utf-8"


def normalise(text: str) -> str:
    return _LINE_END.sub("\n", _INVISIBLE.sub("", re.sub("\r{2,}", _doubled_returns, text)))


def _doubled_returns(returns: re.Match[str]) -> str:
    """CR CR LF is one line end converted twice; elsewhere each CR ends a line."""
    return "" if returns.string.startswith("\n", returns.end()) else "\n" * len(returns[0])


@contextlib.contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name in front of any error raised within."""
    try:
        yield
    except McmineError as error:
        error.args = (f"{'standard input' if path == STANDARD_INPUT else path}: {error}",)
        raise
