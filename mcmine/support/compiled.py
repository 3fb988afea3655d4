"""The decorators that compile mcmine's kernels with numba.

Kernels release the GIL and are cached on disk. `NUMBA_BOUNDSCHECK=1` checks their indices.
On the versions of numba that they were tested with, `numba_patches` makes them compile faster.
On any other version, or with `MCMINE_PLAIN_NUMBA=1`, they use `numba.njit` and its own cache.
"""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from mcmine.support.notices import notify_once

Function = TypeVar("Function", bound=Callable[..., Any])

# Add a version once all tests pass on it with the patches.
_PATCHED_VERSIONS = ("0.68.0", "0.68.1")
_IS_PLAIN_ASKED = os.environ.get("MCMINE_PLAIN_NUMBA", "") not in ("", "0")
_IS_PLAIN = _IS_PLAIN_ASKED or numba.__version__ not in _PATCHED_VERSIONS


def kernel(function: Function) -> Function:
    """Compile a function that Python or other kernels call. It may not allocate arrays."""
    return _compile(function, is_inner=False)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It compiles faster; Python must not call it.

    A recursive function must always be given the same types, and no literal such as `1` or `True`.
    Plain numba would compile it twice, and crashes on loading such a pair from its cache.
    """
    return _compile(function, is_inner=True)


def portable(function: Function) -> Function:
    """A small rule that Python runs as it stands, and that kernels compile into themselves."""
    return cast(Function, register_jitable(error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Write a function into the kernels that call it. Only so can it return part of an array."""
    return cast(Function, numba.njit(inline="always")(function))


def _compile(function: Function, *, is_inner: bool) -> Function:
    # No fastmath: its order of sums varies with what was compiled before, and then so do games.
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    if _IS_PLAIN:
        plain = numba.njit if is_inner else _plain_cached_kernel
        return cast(Function, plain(function, **options))
    from mcmine.support import numba_patches

    patched = numba_patches.inner_function if is_inner else numba_patches.cached_kernel
    return cast(Function, patched(function, **options))


def _plain_cached_kernel(function: Callable[..., Any], **options: Any) -> Any:
    # numba names a cache file after the function, and watches only the function's own source file.
    # With the digest in the name, a change to a callee in another file is compiled too.
    function.__qualname__ += f"_{_build_digest()}"
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:
        notify_once("Cannot keep compiled code. NUMBA_CACHE_DIR names a folder for it.")
        return numba.njit(function, **options)


@functools.cache
def _build_digest() -> str:
    """Of the package's source, and of numba's settings that change the machine code."""
    digest = hashlib.sha256(repr((numba.config.BOUNDSCHECK, numba.config.OPT)).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
