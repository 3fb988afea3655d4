"""One-line notices about slow or degraded work, such as a first compilation."""

import functools
import logging

log = logging.getLogger("mcmine")


@functools.cache
def notify_once(message: str) -> None:
    """Log `message` the first time only. With logging unconfigured it goes to standard error."""
    log.warning(message)
