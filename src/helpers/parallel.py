"""Independent tasks, on every core."""

import warnings
from collections.abc import Callable, Iterator, Sequence

import joblib

from helpers.progress import progress


def results[T](tasks: Sequence[Callable[[], T]]) -> Iterator[T]:
    """In order, as they come."""
    with joblib.parallel_config("loky", inner_max_num_threads=1), warnings.catch_warnings():
        # A worker that has grown, as by importing torch, is replaced between tasks. Nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        calls = [joblib.delayed(task)() for task in tasks]
        yield from joblib.Parallel(n_jobs=-1, return_as="generator")(calls) if calls else ()


def gather[T](tasks: Sequence[Callable[[], T]], unit: str = "tasks") -> list[T]:
    """Run tasks on this machine's cores, and list what each returns.

    Args:
        tasks: Functions of no arguments, such as `functools.partial` makes.
        unit: What the progress bar counts.
    """
    found = []
    with progress(len(tasks), unit) as report:
        for result in results(tasks):
            found.append(result)
            report(len(found))
    return found


def batches(size: int, batch_size: int) -> list[range]:
    return [range(size)[start : start + batch_size] for start in range(0, size, batch_size)]
