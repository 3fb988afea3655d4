"""A process of its own for positions past the exact engine's budget.

A sampler may compile for many seconds, and holds the interpreter's lock while it does. In another
process it delays no other client, and it can be ended.
"""

import asyncio
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from multiprocessing.pool import AsyncResult, Pool
from typing import TypeVar

Answer = TypeVar("Answer")

_POLL_SECONDS = 0.01
_STUCK_SECONDS = 120


class SlowLane:
    """Runs one job at a time, for callers on one event loop."""

    def __init__(self) -> None:
        self._pool: Pool | None = None
        self._job: AsyncResult | None = None
        self._job_began = 0.0

    def open(self) -> Pool:
        """Start the process, which stays small until its first job."""
        self._pool = self._pool or multiprocessing.get_context("spawn").Pool(1, _stand_back)
        return self._pool

    async def run(self, work: Callable[[], Answer]) -> Answer:
        """Wait for the lane, then for `work`. A job whose caller gives up is left to finish.

        What it compiles then serves the next one, and no queue builds up behind it.
        """
        while self._job and not self._job.ready():
            if time.monotonic() - self._job_began > _STUCK_SECONDS:
                self.close()
            await asyncio.sleep(_POLL_SECONDS)
        job = self._job = self.open().apply_async(work)
        self._job_began = time.monotonic()
        while not job.ready():
            await asyncio.sleep(_POLL_SECONDS)
        return job.get()

    def close(self) -> None:
        if self._pool:
            self._pool.terminate()
        self._pool = self._job = None


def _stand_back() -> None:
    """The processor and Ctrl-C are for the server first; it ends this process itself."""
    if hasattr(os, "nice"):
        os.nice(5)
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    signal.signal(signal.SIGINT, signal.SIG_IGN)
