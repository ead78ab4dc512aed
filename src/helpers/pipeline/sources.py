"""Which of the package's files a module depends on, found from its imports."""

import ast
import hashlib
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from functools import cache
from pathlib import Path

import helpers

PACKAGE = Path(helpers.__file__).parent


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _file_of(module: str) -> Path | None:
    stem = PACKAGE.joinpath(*module.split(".")[1:])
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.exists()), None)


@cache
def _mentions(source: bytes) -> tuple[list[tuple[str, str]], list[str]]:
    """A module's imports from the package, as (module, name); and its strings that could name a file."""
    nodes = list(ast.walk(ast.parse(source)))
    imports = [
        (node.module, alias.name)
        for node in nodes
        if isinstance(node, ast.ImportFrom) and node.module and node.module.partition(".")[0] == "helpers"
        for alias in node.names
    ]
    strings = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    return imports, [each for each in strings if each.endswith((".toml", ".safetensors"))]


def _needs(path: Path) -> Iterator[Path]:
    imports, patterns = _mentions(path.read_bytes()) if path.suffix == ".py" else ([], [])
    yield from filter(None, (_file_of(f"{module}.{name}") or _file_of(module) for module, name in imports))
    for pattern in patterns:
        nearby = (*path.parent.iterdir(), *PACKAGE.glob("estimators/*"))
        yield from (each for each in nearby if fnmatch(each.name, pattern))


def digests_for(modules: set[str]) -> dict[str, str]:
    """Of the modules' files, of all that those import, and of the data files that they name."""
    waiting, found = set(filter(None, map(_file_of, modules))), set()
    while waiting:
        found.add(path := waiting.pop())
        waiting |= set(_needs(path)) - found
        if helpers.IMPORTED_AT < path.stat().st_mtime <= time.time():
            # The old code would store its result under the new code's key.
            raise RuntimeError(f"{path} has changed since the package was imported; restart Python, or the kernel")
    return {path.relative_to(PACKAGE).as_posix(): digest(path.read_bytes()) for path in sorted(found)}
