"""Filling datasets' folders, on every core or on a cluster."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from helpers import parallel
from helpers.files import write_arrays
from helpers.inference.dataset import Maker
from helpers.parallel import gather as gather
from helpers.pipeline import cluster
from helpers.progress import progress


def _make(split: str, shards: Mapping[Path, tuple[Maker, range]]) -> int:
    """The makers take turns at each index, so that they can share a simulation through a small cache."""
    rows: dict[Path, list[Mapping[str, Any]]] = defaultdict(list)
    indices = max((each for _, each in shards.values()), key=len)
    for index in indices:
        for path, (make, own) in shards.items():
            rows[path] += [make(split, index)] if index in own else []
    for path, found in rows.items():
        write_arrays(path, **{column: np.array([row[column] for row in found]) for column in found[0]})
    return len(indices)


def fill(datasets: Iterable[tuple[Path, Maker, Mapping[str, int]]], shard_size: int) -> None:
    """Write the shards that each (folder, maker, sizes) lacks."""
    wanted: dict[tuple[str, int], dict[Path, tuple[Maker, range]]] = defaultdict(dict)
    for folder, make, sizes in datasets:
        for split, size in sizes.items():
            for number, indices in enumerate(parallel.batches(size, shard_size)):
                if not (path := folder / f"{split}-{number:05}.npz").exists():
                    wanted[split, number][path] = make, indices
    tasks = [partial(_make, split, shards) for (split, _), shards in wanted.items()]
    if not tasks:
        return
    total, done = sum(max(len(indices) for _, indices in shards.values()) for shards in wanted.values()), 0
    with progress(total, "simulations") as report:
        for made in (cluster.results if cluster.address() else parallel.results)(tasks):
            report(done := done + made)
