"""The two ways in which a Mine Hunter client proves itself: HTTP Basic, or one header."""

import base64
import hmac
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from mcmine.support.errors import McmineError

BASIC_VARIABLE = "MCMINE_HUNTER_BASIC"
HEADER_VARIABLE = "MCMINE_HUNTER_HEADER"

_HEADER_LINE = re.compile(r"([\w!#$%&'*+.^`|~-]+) *: *([!-~][ -~]*)", re.ASCII)


@dataclass(frozen=True)
class Credentials:
    """Either, both or neither of the two.

    Attributes:
        basic: `user:password`.
        header: `Name: value`.
    """

    basic: str | None = field(default=None, repr=False)
    header: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.basic is not None and ":" not in self.basic:
            raise McmineError(f"Basic authentication ({BASIC_VARIABLE}) is written user:password")
        if self.header is not None and not _HEADER_LINE.fullmatch(self.header.strip()):
            raise McmineError(f"a header ({HEADER_VARIABLE}) is written 'Name: value', in ASCII")

    @classmethod
    def from_environment(cls) -> "Credentials":
        """A variable that is set but empty is an error, lest a slip leave the server open."""
        return cls(os.environ.get(BASIC_VARIABLE), os.environ.get(HEADER_VARIABLE))

    @property
    def required(self) -> bool:
        return bool(self.basic or self.header)

    @property
    def header_name(self) -> str:
        return self._own_header()[0]

    def headers(self) -> dict[str, str]:
        """What a client sends."""
        sent = dict([self._own_header()]) if self.header else {}
        if self.basic:
            sent["Authorization"] = f"Basic {self._token()}"
        return sent

    def admit(self, headers: Mapping[str, str]) -> bool:
        """Whether a request with these headers (names in any case) passes either test."""
        scheme, _, token = headers.get("authorization", "").partition(" ")
        if self.basic and scheme.lower() == "basic" and _same(token.strip(), self._token()):
            return True
        name, value = self._own_header()
        return _same(headers.get(name, ""), value) if self.header else not self.required

    def _token(self) -> str:
        return base64.b64encode(os.fsencode(self.basic or "")).decode()

    def _own_header(self) -> tuple[str, str]:
        name, _, value = (self.header or "").partition(":")
        return name.strip(), value.strip()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())
