"""A recipe is all that a result depends on: parameters, the keys of its inputs, and declared source files."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

type Recipe = dict[str, dict[str, Any]]

_PACKAGE = Path(__file__).parents[1]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def modules(folder: str, names: str) -> tuple[str, ...]:
    """Source files, from their names separated by spaces."""
    return tuple(f"{folder}/{name}.py" for name in names.split())


def make_recipe(parameters: Mapping[str, Any], inputs: Mapping[str, str], sources: Iterable[str]) -> Recipe:
    """``sources`` are globs within the package."""
    hashes: dict[str, str] = {}
    for pattern in sources:
        paths = sorted(_PACKAGE.glob(pattern))
        if not paths:
            raise FileNotFoundError(f"no source file matches {pattern!r}")
        hashes |= {path.relative_to(_PACKAGE).as_posix(): digest(path.read_bytes()) for path in paths}
    plain = json.loads(json.dumps(dict(parameters), default=dataclasses.asdict))
    return {"parameters": plain, "inputs": dict(inputs), "sources": hashes}


def key_of(recipe: Recipe) -> str:
    return digest(json.dumps(recipe, sort_keys=True).encode())


def _changes(old: Any, new: Any, name: str = "") -> list[tuple[str, Any, Any]]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if old == new else [(name, old, new)]
    names = sorted(old.keys() | new.keys())
    return [change for key in names for change in _changes(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))]


def _spoken(value: Any) -> str:
    return "its default" if value is None else " ".join(map(str, value)) if isinstance(value, list) else str(value)


def differences(old: Recipe, new: Recipe) -> list[str]:
    """Why a result made by ``old`` will not do for ``new``, in words."""
    parameters, inputs, sources = (_changes(old[part], new[part]) for part in ("parameters", "inputs", "sources"))
    return [
        *(f"{name} went from {_spoken(before)} to {_spoken(after)}" for name, before, after in parameters),
        *(f"its input {name} changed" for name, _, _ in inputs),
        *(f"{name} was edited" for name, _, _ in sources),
    ]
