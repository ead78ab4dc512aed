"""The numba settings of every kernel, and where compiled code is kept."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
import platformdirs

from helpers.dynamics.cache import CheckedCache

# Fast math, but a NaN must still show as one, and reassociation turns cheap inverse roots into divisions.
_FAST_MATH = {"nsz", "arcp", "contract", "afn"}
_njit: Any = partial(numba.njit, fastmath=_FAST_MATH, error_model="numpy", nogil=True)

_CACHE = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("kinks-and-wakes"))  # type: ignore[attr-defined]


@cache
def _sources_key(folder: Path) -> str:
    """numba notices edits to a kernel's file, but not to what it calls: the force terms here, and its neighbours."""
    paths = sorted({*Path(__file__).parent.glob("*.py"), *folder.glob("*.py")})
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    config: Any = numba.config
    default, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE / _sources_key(Path(function.__code__.co_filename).parent))
    try:
        compiled = _njit(**options)(function)
        compiled._cache = CheckedCache(function)
        return compiled
    finally:
        config.CACHE_DIR = default


def kernel(function: Callable[..., Any]) -> Any:
    """Compile for this processor, once."""
    return _compile(function)


def hot_kernel(function: Callable[..., Any]) -> Any:
    """Compile a kernel that allocates nothing, without the atomic reference counts that would stall its loops."""
    return _compile(function, _nrt=False)


def summing_kernel(function: Callable[..., Any]) -> Any:
    """Compile a `hot_kernel` whose sums may be taken in any order, so that its loops over them are vectorised."""
    return _compile(function, _nrt=False, fastmath=_FAST_MATH | {"reassoc"})


def inline(function: Callable[..., Any]) -> Any:
    """Compile into each caller, so that the caller's loop can still be vectorised."""
    return _njit(forceinline=True, _nrt=False)(function)


def template(function: Callable[..., Any]) -> Any:
    """Like `inline`, for a function that takes another as an argument; its callers stay cacheable."""
    return _njit(inline="always")(function)
