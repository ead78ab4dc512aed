"""One stored result: a folder at ``data/runs/<profile>/<name>/<key>/``.

A new recipe gets a new folder, so trying a parameter loses nothing, and going back costs nothing.
The link ``current`` points at the folder that later notebooks read.
"""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from helpers.files import atomic, discard_fragments, read_arrays, read_json, write_arrays, write_json
from helpers.pipeline.recipes import Recipe, key_of
from helpers.records import Saved, class_named, from_record, name_of, to_record

#: Version 1 has no ``value.json``, and no ``made_from``.
FORMAT = 2
_RECORD, _VALUE, _ARRAYS = "result.json", "value.json", "arrays.npz"


class Result:
    """A folder of files, made by one recipe."""

    def __init__(self, name: str, folder: Path, recipe: Recipe) -> None:
        self.name, self.folder, self.recipe = name, folder, recipe
        self._opened = time.monotonic()

    @classmethod
    def open(cls, root: Path, name: str, recipe: Recipe) -> Self:
        """The folder for this recipe, with whatever sound files an earlier attempt left in it."""
        result = cls(name, root / name / key_of(recipe), recipe)
        result.folder.mkdir(parents=True, exist_ok=True)
        if damaged := result.damaged():
            for path in (*damaged, result.folder / _RECORD):
                path.unlink(missing_ok=True)
        if not result.finished:
            discard_fragments(result.folder, "*.npz", "*.pt")
        return result

    @classmethod
    def find(cls, root: Path, name: str) -> Self | None:
        """The current result of that name, if there is a whole one."""
        folder = (root / name / "current").resolve()
        record = read_json(folder / _RECORD)
        result = cls(name, folder, record["recipe"]) if record else None
        return result if result and result.finished else None

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def record(self) -> dict[str, Any] | None:
        record = read_json(self.folder / _RECORD)
        if record and record["format"] > FORMAT:
            raise ValueError(f"{self.folder} has format {record['format']}, and this release reads up to {FORMAT}")
        return record

    @property
    def made_from(self) -> dict[str, str]:
        """The keys of the earlier results that its notebook had loaded."""
        return dict((self.record or {}).get("made_from", self.recipe["inputs"]))

    def damaged(self) -> list[Path]:
        """The files that have gone, or changed size, since the result was finished."""
        sizes = {self.folder / name: size for name, size in (self.record or {"files": {}})["files"].items()}
        return [path for path, size in sizes.items() if not path.exists() or path.stat().st_size != size]

    @property
    def finished(self) -> bool:
        return self.record is not None and not self.damaged()

    def write(self, value: Any) -> None:
        arrays: dict[str, np.ndarray] = {}
        if isinstance(value, Saved):
            value.save(self.folder / value.FILE)
        tree = {"saved": name_of(type(value))} if isinstance(value, Saved) else {"value": to_record(value, arrays)}
        if arrays:
            write_arrays(self.folder / _ARRAYS, **arrays)
        write_json(self.folder / _VALUE, tree)

    def read(self) -> Any:
        """What was written. A result of format 1 gives its arrays, if it has any, and otherwise its files' paths."""
        tree, path = read_json(self.folder / _VALUE), self.folder / _ARRAYS
        arrays = read_arrays(path) if path.exists() else {}
        if tree is None:
            return arrays or {name: self.folder / name for name in (self.record or {"files": ()})["files"]}
        if "saved" in tree:
            kind = class_named(tree["saved"], Saved)
            return kind.load(self.folder / kind.FILE)
        return from_record(tree["value"], arrays)

    def finish(self, made_from: Mapping[str, str], **notes: Any) -> None:
        """Record what was made, with ``notes`` for the status page. Later notebooks now read this result."""
        record = self.record if self.finished else None
        if record is None:
            for checkpoint in self.folder.glob("checkpoint*.pt"):
                checkpoint.unlink()
            paths = (path for path in sorted(self.folder.glob("[!.]*")) if path.name != _RECORD)
            files, seconds = {path.name: path.stat().st_size for path in paths}, time.monotonic() - self._opened
            record = {"format": FORMAT, "recipe": self.recipe, "seconds": seconds, "notes": notes, "files": files}
        if record.get("made_from") != made_from:
            write_json(self.folder / _RECORD, record | {"made_from": dict(made_from)})
        with atomic(self.folder.parent / "current") as link:
            link.symlink_to(self.key)
