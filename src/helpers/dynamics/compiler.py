"""The numba settings of every kernel, and where compiled code is kept."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba
import platformdirs

from helpers.dynamics.cache import CheckedCache

# Fast math, but a NaN must still show as one, and reassociation turns cheap inverse roots into divisions.
_njit: Any = partial(numba.njit, fastmath={"nsz", "arcp", "contract", "afn"}, error_model="numpy", nogil=True)

# numba notices edits to a kernel's own file, but not to the force terms that it inlines from this folder.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_CACHE = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("kinks-and-wakes"))  # type: ignore[attr-defined]
_CACHE /= hashlib.sha256(_SOURCES).hexdigest()[:16]


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    config: Any = numba.config
    default, config.CACHE_DIR = config.CACHE_DIR, str(_CACHE)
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


def inline(function: Callable[..., Any]) -> Any:
    """Compile into each caller, so that the caller's loop can still be vectorised."""
    return _njit(forceinline=True, _nrt=False)(function)


def template(function: Callable[..., Any]) -> Any:
    """Like `inline`, for a function that takes another as an argument; its callers stay cacheable."""
    return _njit(inline="always")(function)
