"""The stored catalogues: writing their shards, and reading them back."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.files import read_arrays, write_arrays
from helpers.halo.campaign import SPLITS, Campaign
from helpers.halo.prior import Prior
from helpers.parallel import run_all, shards
from helpers.pipeline.contents import halo_jobs
from helpers.pipeline.results import Result
from helpers.pipeline.run import Run

_SHARD_SIZE = 100


class Setup(NamedTuple):
    """What the later stages know of the campaign."""

    prior: Prior
    #: The four parameters at which summaries are tuned and forecasts are made.
    pivot: Array
    n_stars: int
    seed: int
    #: The splits that were read from HaloDance's snapshots.
    from_snapshots: list[str]


def _make_shard(draw: Callable[[int, Array], Array], indices: range, theta: Array, path: Path) -> int:
    write_arrays(path, theta=theta, stars=[draw(index, point) for index, point in zip(indices, theta, strict=True)])
    return len(indices)


def missing_shards(result: Result, theta: Array, draw: Callable[[int, Array], Array]) -> list[partial[int]]:
    """A task for each shard that the result lacks. ``draw(index, theta)`` makes one catalogue."""
    return [
        partial(_make_shard, draw, indices, theta[indices], result.folder / name)
        for name, indices in shards("catalogues", len(theta), _SHARD_SIZE).items()
        if not (result.folder / name).exists()
    ]


def store_catalogues(run: Run, campaign: Campaign) -> None:
    """Make every split's catalogues, on every core. Shards that are already there are kept."""
    results, tasks = [], []
    shared = {"seed": campaign.seed, "n_stars": campaign.n_stars, "prior": campaign.prior}
    for split in SPLITS:
        origin = halo_jobs.fingerprint(campaign.halodance) if split in campaign.snapshots else None
        parameters = shared | {"size": campaign.sizes[split], "snapshots": origin}
        results.append(run.open(halo_jobs.catalogues_name(split), parameters, [], halo_jobs.SIMULATOR_SOURCES))
        if not results[-1].finished:
            tasks += missing_shards(results[-1], campaign.thetas(split), partial(campaign.stars, split))
    run_all(tasks, sum(len(task.args[1]) for task in tasks), "catalogues")
    for result in results:
        result.finish(seed=campaign.seed)


def load_setup(run: Run) -> Setup:
    saved = {split: run.current(halo_jobs.catalogues_name(split)).recipe["parameters"] for split in SPLITS}
    with np.load(min(run.current(halo_jobs.catalogues_name("example")).folder.glob("catalogues-*.npz"))) as shard:
        pivot = shard["theta"][0, :4]
    from_snapshots = [split for split in SPLITS if saved[split]["snapshots"]]
    return Setup(
        Prior(**saved["example"]["prior"]), pivot, saved["example"]["n_stars"], saved["example"]["seed"], from_snapshots
    )


def read_shards(result: Result) -> Iterator[tuple[Array, Array]]:
    """Each shard's theta (n, 6) and stars (n, 6, stars)."""
    for path in sorted(result.folder.glob("catalogues-*.npz")):
        shard = read_arrays(path)
        yield shard["theta"], shard["stars"]


def summarise(run: Run, name: str, summary: Callable[[Array], Array]) -> tuple[Array, Array]:
    """A stored result's theta, and the ``summary`` of each catalogue. One shard is in memory at a time."""
    parts = [
        (theta, np.array([summary(stars) for stars in catalogues]))
        for theta, catalogues in read_shards(run.current(name))
    ]
    theta, summaries = map(np.concatenate, zip(*parts, strict=True))
    return theta, summaries


def load_split(run: Run, split: str) -> tuple[Array, Array]:
    """Each catalogue's theta and stars."""
    return summarise(run, halo_jobs.catalogues_name(split), lambda stars: stars)
