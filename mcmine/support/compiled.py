"""The decorators that compile mcmine's kernels with numba.

Kernels release the GIL and are cached on disk. `NUMBA_BOUNDSCHECK=1` checks their indices.
"""

import functools
import hashlib
import mmap
import re
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.core import codegen, compiler, types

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


def inner(function: Function, **options: Any) -> Function:
    """Compile a function that only kernels call. It compiles faster; Python must not call it."""
    return _compile(
        function, cached=False, no_cpython_wrapper=True, pipeline_class=_InnerCompiler, **options
    )


def inlined(function: Function) -> Function:
    """Write a function into the kernels that call it. Only so can it return part of an array."""
    return cast(Function, numba.njit(inline="always")(function))


def summing(function: Function) -> Function:
    """Like `inner`, but sums may be taken in any order, so that vector instructions can do them."""
    return inner(function, fastmath={"reassoc", "contract", "nsz"})


class _OwnedRecord:
    """Zeroed memory that kernels take as a record, and whose fields Python can read and write.

    numba would work out the type of a NumPy record anew at every call, in tens of milliseconds.
    """

    def __init__(self, layout: np.dtype[Any]) -> None:
        data = mmap.mmap(-1, layout.itemsize, access=mmap.ACCESS_COPY)
        whole = np.frombuffer(data, layout).reshape(())
        vars(self).update(data=data, _numba_type_=numba.from_dtype(layout), _whole=whole)

    def __getattr__(self, name: str) -> Any:
        if name not in self._whole.dtype.fields:
            raise AttributeError(name)
        field = self._whole[name]
        return field[()] if field.ndim == 0 else field

    def __setattr__(self, name: str, value: Any) -> None:
        self._whole[name] = value


def new_record(layout: np.dtype[Any]) -> Record:
    """A zeroed record. Pages that are never touched take no memory."""
    return _OwnedRecord(layout)


def per_thread(layout: np.dtype[Any]) -> Callable[[], Record]:
    """A function that gives the calling thread its own record, the same one each time."""
    local = threading.local()

    def own_record() -> Record:
        if not hasattr(local, "record"):
            local.record = new_record(layout)
        return local.record

    return own_record


def record_layout(**fields: Any) -> np.dtype[Any]:
    """The layout of a record: each field is a dtype, or a (dtype, shape) pair."""
    return np.dtype(list(fields.items()), align=True)


def _compile(function: Function, *, cached: bool, **options: Any) -> Function:
    # Without numba's runtime, arrays pass between small functions with no reference counting.
    dispatcher = numba.njit(
        nogil=True, error_model="numpy", no_cfunc_wrapper=True, _nrt=False, **options
    )(function)
    _compile_once_for_all_integers(dispatcher)
    if cached:
        _cache_by_sources(dispatcher, function.__module__)
    else:
        dispatcher._insert = lambda *_args: None  # there is no machine code for Python to call
    return cast(Function, dispatcher)


class _UnfinishedLibrary(codegen.JITCodeLibrary):
    """Code that is optimized and assembled only as part of the kernels that call it."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _InnerCompiler(compiler.Compiler):
    """By default numba optimizes a function again inside each caller, and in each of theirs."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        context = self.state.targetctx
        self.state.library = _UnfinishedLibrary(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)

        def entry(*_args: Any) -> None:
            raise TypeError(f"only kernels can call {function.__name__}")

        context.insert_user_function(entry, result.fndesc, [result.library])
        return result._replace(entry_point=entry)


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
