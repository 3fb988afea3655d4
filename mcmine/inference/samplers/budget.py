"""How long a sampler runs."""

import math
import time
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from mcmine.support.errors import McmineError, TooLarge

# Work is draws x squares. This much is a quarter of a gigabyte of draws.
_MOST_WORK = 2 * 10**9
_OVERHEAD_OF_A_DRAW = 64


@dataclass(frozen=True)
class Budget:
    """Sampling ends at the first limit that is reached. With none, the defaults apply.

    Attributes:
        samples: The number of draws after warm-up, rounded up to as many from every chain.
        target_error: The largest `stderr` to accept.
        time_limit: In seconds, from when the budget was made. One round of draws always runs.
        default_error: Five times the usual one make 0.02.
        default_work: Some seconds' worth, counted so that a seed fixes the answer.
    """

    samples: int | None = None
    target_error: float | None = None
    time_limit: float | None = None
    default_error: float = 0.004
    default_work: int = 8 * 10**7
    began: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        if self.samples is not None:
            check_whole("samples", self.samples, 1)
        for name, limit in ("target_error", self.target_error), ("time_limit", self.time_limit):
            if limit is not None and not (isinstance(limit, Real) and 0 < float(limit) < math.inf):
                raise McmineError(f"{name} is a number above 0, not {limit!r}")

    @property
    def options(self) -> dict[str, Any]:
        """The limits, as keywords of a method."""
        return {name: getattr(self, name) for name in ("samples", "target_error", "time_limit")}

    @property
    def error(self) -> float | None:
        return self.default_error if self._is_default else self.target_error

    @property
    def is_late(self) -> bool:
        return self.time_limit is not None and time.monotonic() - self.began >= self.time_limit

    def most_draws(self, squares: int) -> int:
        work = self.default_work if self._is_default else _MOST_WORK
        most = work // (squares + _OVERHEAD_OF_A_DRAW)
        if self.samples is not None and self.samples > most:
            raise TooLarge(f"at most {most:,} samples of this position fit, not {self.samples:,}")
        return self.samples or most

    @property
    def _is_default(self) -> bool:
        return all(limit is None for limit in self.options.values())


def check_whole(name: str, value: object, least: int, most: float = math.inf) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        span = f"from {least} to {most:,}" if most < math.inf else f"from {least} up"
        raise McmineError(f"{name} is a whole number {span}, not {value!r}")


def check_switch(name: str, value: object) -> None:
    if value not in (True, False):
        raise McmineError(f"{name} is true or false, not {value!r}")
