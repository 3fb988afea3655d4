"""Compiling JAX functions once, and keeping them on disk.

JAX's own disk cache is a setting of the whole process, which is the user's. So mcmine stores its
executables itself, and runs them under fixed settings that last only for the call.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import platform
import tempfile
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import serialize_executable

from mcmine.support.cache import cache_folder
from mcmine.support.notices import notify_once

_MOST_BYTES_PASSED = 2**19


@functools.lru_cache(maxsize=64)
def compiled(function: Callable[..., Any], *constants: Hashable) -> Callable[..., Any]:
    """`function`, jitted, with `constants` as its first arguments."""
    jitted = jax.jit(functools.partial(function, *constants))
    names = [_lasting_name(part) for part in (function, *constants)]
    executables: dict[Hashable, Any] = {}

    def call(*arguments: Any) -> Any:
        with _own_settings():
            if jax.config.jax_disable_jit:  # type: ignore[attr-defined]
                return jitted(*jax.device_put(arguments))
            leaves, tree = jax.tree.flatten(arguments)
            shapes = tuple((leaf.shape, leaf.dtype) for leaf in leaves)
            signature = tree, shapes, _device()
            if signature not in executables:
                path = None if None in names else _path(repr((names, signature)))
                executables[signature] = _load(path) or _compile(jitted, arguments, path)
                # JAX reports its compilations to those who time things, but knows of no loading.
                jax.monitoring.record_event_duration_secs("/mcmine/backend_compile_or_load", 0.0)
            return executables[signature](*arguments)

    return call


def to_device(tree: Any) -> Any:
    """Make arrays ready for many calls. A CPU's small ones are quicker to pass at each call."""
    is_cpu = _device().platform == "cpu"

    def place(leaf: Any) -> Any:
        is_small = isinstance(leaf, np.ndarray | np.generic) and leaf.nbytes <= _MOST_BYTES_PASSED
        return leaf if is_cpu and is_small else jax.device_put(leaf)

    with _own_settings():
        return jax.tree.map(place, tree)


@contextlib.contextmanager
def _own_settings() -> Iterator[None]:
    """The same draws from the same seed, whatever the user has set for their own code."""
    with (
        jax.enable_x64(False),
        jax.threefry_partitionable(True),
        jax.numpy_rank_promotion("allow"),
        jax.numpy_dtype_promotion("standard"),
        jax.debug_nans(False),
        jax.debug_infs(False),
    ):
        yield


def _device() -> Any:
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return chosen if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)[0]


def _lasting_name(constant: Any) -> str | None:
    """None for a user's own function, whose changes cannot be seen from here."""
    if isinstance(constant, functools.partial):
        name = _lasting_name(constant.func)
        return name and f"{name}{constant.args}{constant.keywords}"
    if not callable(constant):
        return repr(constant)
    module = getattr(constant, "__module__", "")
    return f"{module}.{constant.__qualname__}" if module.startswith(f"{__package__}.") else None


def _compile(jitted: Any, arguments: tuple[Any, ...], path: Path | None) -> Any:
    notify_once("Compiling a sampler with JAX. This takes seconds, once for each size of frontier.")
    executable = jitted.lower(*arguments).compile()
    if path is not None:
        # A full disk, or a backend that cannot serialize, only costs the next run a compilation.
        with contextlib.suppress(Exception):
            _write_whole(path, pickle.dumps(serialize_executable.serialize(executable)))
    return executable


def _load(path: Path | None) -> Any:
    if path is None:
        return None
    try:
        code, arguments, results = pickle.loads(path.read_bytes())
        return serialize_executable.deserialize_and_load(
            code, arguments, results, backend=_device().platform, execution_devices=[_device()]
        )
    except Exception:  # Missing or damaged, in any of many ways: compile afresh.
        return None


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        draft.write(content)
    Path(draft.name).replace(path)


def _path(signature: str) -> Path:
    described = f"{_toolchain()}{_device().device_kind}{signature}"
    return cache_folder() / "jax" / hashlib.sha256(described.encode()).hexdigest()[:32]


@functools.cache
def _toolchain() -> str:
    """Everything else that machine code depends on."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    cpu_features = np._core._multiarray_umath.__cpu_features__  # type: ignore[attr-defined]
    versions = jax.__version__, jax.lib.__version__, platform.python_version(), platform.machine()
    return f"{hashlib.sha256(sources).digest()!r}{cpu_features}{versions}{os.getenv('XLA_FLAGS')}"
