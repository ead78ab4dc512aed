"""Independent tasks, on every core or on a cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence

import joblib

from helpers.pipeline import cluster
from helpers.progress import progress


def _results[T](tasks: Sequence[Callable[[], T]]) -> Iterator[T]:
    with joblib.parallel_config("loky", inner_max_num_threads=1), warnings.catch_warnings():
        # A worker that has grown, as by importing torch, is replaced between tasks. Nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        calls = [joblib.delayed(task)() for task in tasks]
        yield from joblib.Parallel(n_jobs=-1, return_as="generator")(calls) if calls else ()


def gather[T](tasks: Sequence[Callable[[], T]], unit: str) -> list[T]:
    """What each task returns, in order, from this machine's cores."""
    found = []
    with progress(len(tasks), unit) as report:
        for result in _results(tasks):
            found.append(result)
            report(len(found))
    return found


def run_all(tasks: Sequence[Callable[[], int]], total: int, unit: str, done: int = 0) -> None:
    """On the cluster, if there is one. Each task returns how many units it made; ``done`` were there already."""
    with progress(total, unit) as report:
        for made in (cluster.results if cluster.address() and tasks else _results)(tasks):
            done += made
            report(done)


def shards(prefix: str, size: int, shard_size: int) -> dict[str, range]:
    """Each shard's file name, and its rows."""
    starts = range(0, size, shard_size)
    return {f"{prefix}-{k:05}.npz": range(size)[start : start + shard_size] for k, start in enumerate(starts)}
