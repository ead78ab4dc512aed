"""Files that are either whole or absent."""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of ``path`` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def discard_fragments(folder: Path, *patterns: str) -> None:
    """Delete the scratch files of writers that were killed, and any archive of these names that is cut short."""
    archives = (path for pattern in patterns for path in folder.glob(pattern))
    for path in {*folder.glob(".partial-*"), *(path for path in archives if not zipfile.is_zipfile(path))}:
        path.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=1))


def read_json(path: Path) -> Any:
    """The file's content, or None if it is absent or cut short."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError, ValueError:
        return None


def write_arrays(path: Path, **arrays: Any) -> None:
    with atomic(path) as scratch:
        np.savez(scratch, allow_pickle=False, **arrays)


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as archive:
        return dict(archive)
