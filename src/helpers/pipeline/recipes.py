"""A recipe is all that a result depends on: its parameters, its inputs' keys, and the code that makes it."""

import inspect
import json
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.metadata import version
from typing import Any

from helpers.pipeline import sources
from helpers.pipeline.describing import Describer
from helpers.pipeline.sources import digest

type Recipe = dict[str, dict[str, Any]]

_LIBRARIES = ("numpy", "scipy", "numba", "astropy", "gala", "pygaia", "torch", "zuko")


@cache
def _versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def recipe_of_call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Recipe:
    """It covers the function, its arguments with their defaults, and all the code behind both."""
    describe, call = Describer(), inspect.signature(function).bind_partial(*args, **kwargs)
    call.apply_defaults()
    parameters = {"function": describe(function), "arguments": describe(dict(call.arguments))}
    return {"parameters": parameters, "inputs": {}, "sources": sources.digests_for(describe.modules) | _versions()}


def make_recipe(parameters: Mapping[str, Any], inputs: Mapping[str, str], globs: Iterable[str]) -> Recipe:
    """A page's, whose code is the files that ``globs`` match within the package."""
    hashes: dict[str, str] = {}
    for pattern in globs:
        paths = sorted(sources.PACKAGE.glob(pattern))
        if not paths:
            raise FileNotFoundError(f"no source file matches {pattern!r}")
        hashes |= {path.relative_to(sources.PACKAGE).as_posix(): digest(path.read_bytes()) for path in paths}
    return {"parameters": Describer()(dict(parameters)), "inputs": dict(inputs), "sources": hashes}


def key_of(recipe: Recipe) -> str:
    """The order of a dict counts, since code may go by it."""
    return digest(json.dumps(recipe).encode())


def _changes(old: Any, new: Any, name: str = "") -> list[tuple[str, Any, Any]]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [(name, old, new)]
    names = sorted(old.keys() | new.keys())
    return [change for key in names for change in _changes(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))]


def _spoken(value: Any) -> str:
    return "its default" if value is None else " ".join(map(str, value)) if isinstance(value, list) else str(value)


def differences(old: Recipe, new: Recipe) -> list[str]:
    """Why a result made by ``old`` will not do for ``new``, in words."""
    parameters, inputs, files = (_changes(old[part], new[part]) for part in ("parameters", "inputs", "sources"))
    return [
        *(f"{name} went from {_spoken(before)} to {_spoken(after)}" for name, before, after in parameters),
        *(f"its input {name} changed" for name, _, _ in inputs),
        *(f"{name} was edited" for name, _, _ in files),
    ]
