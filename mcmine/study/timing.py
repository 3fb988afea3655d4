"""Keeping compilation and imports out of recorded CPU times."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from numba.core import event

Result = TypeVar("Result")

_MOST_REPEATS = 2


class WarmClock(event.Listener):
    """Repeats work during which code was compiled, loaded or imported.

    One warm-up game would not do: an end game, or a new shape for JAX, may first come up in any.
    """

    def __init__(self) -> None:
        self._compilations = 0
        self._jax: Any = None

    def run(self, work: Callable[..., Result], *arguments: Any) -> Result:
        """The result of `work`, which must be repeatable, from a run that found all code ready."""
        for _ in range(_MOST_REPEATS):
            self._listen_to_jax()
            before = self._compilations, len(sys.modules)
            result = work(*arguments)
            if before == (self._compilations, len(sys.modules)):
                return result
        return work(*arguments)

    def on_start(self, _: Any) -> None:
        self._compilations += 1

    def on_end(self, _: Any) -> None:
        """numba needs this, but the start has told all."""

    def close(self) -> None:
        if self._jax is not None:
            self._jax.unregister_event_duration_listener(self._on_jax_event)

    def _listen_to_jax(self) -> None:
        if self._jax is None and "jax.monitoring" in sys.modules:
            self._jax = sys.modules["jax.monitoring"]
            self._jax.register_event_duration_secs_listener(self._on_jax_event)

    def _on_jax_event(self, name: str, duration: float, **_: Any) -> None:
        self._compilations += "backend_compile" in name


@contextlib.contextmanager
def warm_clock() -> Iterator[WarmClock]:
    with (
        contextlib.closing(WarmClock()) as clock,
        event.install_listener("numba:compiler_lock", clock),
    ):
        yield clock
