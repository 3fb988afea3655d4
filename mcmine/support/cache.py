"""Where compiled code is kept between runs."""

import functools
import os
import tempfile
from pathlib import Path

import platformdirs


@functools.cache
def cache_folder() -> Path:
    """`MCMINE_CACHE`, else the user's cache folder, else a temporary one: the first writable."""
    for name in (os.environ.get("MCMINE_CACHE"), platformdirs.user_cache_dir("mcmine")):
        if name and _is_writable(Path(name)):
            return Path(name)
    # Cached code is executed, so the last resort is private rather than a guessable shared path.
    return Path(tempfile.mkdtemp(prefix="mcmine-"))


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
