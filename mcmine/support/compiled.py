"""The decorators that compile mcmine's kernels with numba.

Kernels release the GIL and are cached on disk. `NUMBA_BOUNDSCHECK=1` checks their indices.
"""

import ctypes
import functools
import hashlib
import mmap
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import types
from numba.extending import typeof_impl

from mcmine.support.cache import cache_folder
from mcmine.support.notices import notify_once

Function = TypeVar("Function", bound=Callable[..., Any])

# A NumPy record with named, fixed-size arrays. Kernels share their working memory as one of
# these because it is passed as a single pointer, where a tuple of arrays is copied and counted.
Record: TypeAlias = Any

_PACKAGE_PARENT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (mcmine[\w.]*) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that Python or other kernels call. It may not allocate arrays."""
    return _compile(function, cached=True)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It compiles faster, having no Python entry."""
    return _compile(function, cached=False, no_cpython_wrapper=True)


class _OwnedRecord(mmap.mmap):
    """Zeroed memory that kernels take as a record, and whose fields Python can read and write.

    numba would work out the type of a NumPy record anew at every call, in tens of milliseconds.
    """

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(name)
        field = self._fields[name]
        return field[()] if field.ndim == 0 else field

    def __setattr__(self, name: str, value: Any) -> None:
        self._fields[name][...] = value


def new_record(layout: np.dtype[Any]) -> Record:
    """A zeroed record. Pages that are never touched take no memory."""
    record = _OwnedRecord(-1, layout.itemsize, access=mmap.ACCESS_COPY)
    # By address, not as a buffer: an exported buffer would keep the memory from being freed.
    address = ctypes.addressof(ctypes.c_char.from_buffer(record))
    whole = np.frombuffer((ctypes.c_char * layout.itemsize).from_address(address), layout)
    fields = {name: whole.reshape(())[name] for name in layout.names or ()}
    vars(record).update(_fields=fields, _numba_type_=_numba_type(layout))
    return record


_numba_type = functools.cache(numba.from_dtype)
typeof_impl.register(_OwnedRecord)(lambda record, _context: record._numba_type_)


def record_layout(**fields: Any) -> np.dtype[Any]:
    """The layout of a record: each field is a dtype, or a (dtype, shape) pair."""
    return np.dtype(list(fields.items()), align=True)


def _compile(function: Function, *, cached: bool, **options: bool) -> Function:
    # Without numba's runtime, arrays pass between small functions with no reference counting.
    dispatcher = numba.njit(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options
    )(function)
    _compile_once_for_all_integers(dispatcher)
    if cached:
        _cache_by_sources(dispatcher, function.__module__)
    return cast(Function, dispatcher)


def _compile_once_for_all_integers(dispatcher: Any) -> None:
    """Stop numba from compiling a kernel anew for each integer width and each literal."""
    resolve = dispatcher.get_call_template

    def widened(argument: types.Type) -> types.Type:
        return types.int64 if isinstance(argument, types.Integer) else types.unliteral(argument)

    dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(widened, args)), kws)


def _cache_by_sources(dispatcher: Any, module: str) -> None:
    """Cache under a digest of all that the module imports: numba watches only its own file."""
    sources = b"".join(_source(name) for name in sorted(_imported_by(module)))
    digest = hashlib.sha256(sources + str(numba.config.BOUNDSCHECK).encode()).hexdigest()[:16]
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_folder() / "numba" / digest)
    try:
        dispatcher.enable_caching()
    finally:
        numba.config.CACHE_DIR = users_folder
    _announce_compilation(dispatcher)


def _announce_compilation(dispatcher: Any) -> None:
    compile_afresh = dispatcher._compiler.compile

    def announced(*args: Any) -> Any:
        notify_once("Compiling mcmine's kernels. This happens once, and takes up to a minute.")
        return compile_afresh(*args)

    dispatcher._compiler.compile = announced


@functools.cache
def _source(module: str) -> bytes:
    path = _PACKAGE_PARENT.joinpath(*module.split(".")).with_suffix(".py")
    return path.read_bytes() if path.exists() else b""


@functools.cache
def _imported_by(module: str) -> frozenset[str]:
    """The module and all of mcmine's modules that it imports at its top level, however far."""
    direct = _IMPORT.findall(_source(module).decode())
    return frozenset([module]).union(*map(_imported_by, direct))
