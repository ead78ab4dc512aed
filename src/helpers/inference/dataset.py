"""Simulations on disk, in shards, so that no more of them than is needed is ever in memory."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from helpers.files import write_json
from helpers.records import Saved, UnknownClassError, from_record

#: Makes one simulation from its split's name and its index there: a number or an array for each column.
type Maker = Callable[[str, int], Mapping[str, Any]]


@dataclass(frozen=True)
class Dataset(Saved):
    """Rows of arrays, in named splits. `Run.dataset` makes one."""

    FILE = "dataset.json"

    #: Holds ``<split>-<shard>.npz``.
    folder: Path
    #: The number of rows in each split. Replace it with fewer to read only the first.
    sizes: Mapping[str, int]
    _maker: Any = None

    @cached_property
    def maker(self) -> Any:
        """The object that made the rows; None if that was a plain function."""
        return from_record(self._maker)

    def __getstate__(self) -> dict[str, Any]:
        # A worker has none of a notebook's classes to look up, so the maker travels with them.
        with suppress(UnknownClassError):
            return vars(self) | {"maker": self.maker}
        return vars(self)

    @property
    def megabytes(self) -> float:
        """Its size on disk."""
        return sum(path.stat().st_size for path in self.folder.glob("*.npz")) / 1e6

    def shards(self, splits: str | Sequence[str], column: str) -> Iterator[np.ndarray]:
        """One column, a shard at a time.

        Args:
            splits: One split's name, or several to read end to end.
            column: One of the names that the maker returned.
        """
        for split in [splits] if isinstance(splits, str) else splits:
            if not self.sizes.get(split):
                raise ValueError(f"the dataset has no {split!r} split; it has {', '.join(self.sizes)}")
            left, number = self.sizes[split], 0
            while left:
                with np.load(self.folder / f"{split}-{number:05}.npz") as shard:
                    rows = shard[column][:left]
                yield rows
                left, number = left - len(rows), number + 1

    def read(self, splits: str | Sequence[str], column: str, summary: Callable[..., Any] | None = None) -> np.ndarray:
        """One column, whole, with a row for each simulation.

        Args:
            splits: One split's name, or several to read end to end.
            column: One of the names that the maker returned.
            summary: A function of one row, whose values are kept in place of the rows.
        """
        shards = self.shards(splits, column)
        return np.concatenate([np.array([summary(row) for row in shard]) if summary else shard for shard in shards])

    def save(self, path: Path) -> None:
        """Describe it in a file at ``path``, beside its shards."""
        write_json(path, {"sizes": dict(self.sizes), "maker": self._maker})

    @classmethod
    def load(cls, path: Path) -> Self:
        """The one that the file at ``path`` describes."""
        saved = json.loads(path.read_bytes())
        return cls(path.parent, saved["sizes"], saved["maker"])
