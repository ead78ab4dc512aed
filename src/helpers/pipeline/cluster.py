"""Tasks on a Dask cluster, whose workers share the project's folder and run the same code."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numba
from threadpoolctl import threadpool_limits

from helpers.inference.settings import DEVICE
from helpers.pipeline.project import project_root
from helpers.pipeline.recipes import key_of, make_recipe
from helpers.progress import PROGRESS_FILE

#: The variable that holds the scheduler's address. The build sets it for its notebooks.
SCHEDULER = "KINKS_SCHEDULER"
_PATIENCE = 10  # seconds, for the scheduler to answer
_ALONE = threading.Lock()


def address() -> str:
    return os.environ.get(SCHEDULER, "")


def connect() -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            "SCHEDULER needs Dask: pip install 'kinks-and-wakes[cluster]', or distributed itself"
        ) from None
    return Client(address(), timeout=_PATIENCE, set_as_default=False)


@cache
def _code() -> str:
    """Kept from a worker's first task, since that is the code that it goes on running."""
    return key_of(make_recipe({}, {}, ["**/*.py", "**/*.toml"]))


def _on_worker[T](task: Callable[[], T], code: str, root: Path) -> T:
    if code != _code():
        raise ValueError("a Dask worker runs another version of the package; install this one there, and restart it")
    if not (root / "data" / "runs").is_dir():
        raise ValueError(f"a Dask worker cannot see {root}; all must share that folder, at that path")
    # Not in a block: a worker's other threads would see the limits come and go, and rounding follows them.
    threadpool_limits(1)
    numba.set_num_threads(1)
    return task()


def results[T](tasks: Sequence[Callable[[], T]]) -> Iterator[T]:
    """In order. Dask gives a dead worker's tasks to another, so each must be safe to run twice."""
    with connect() as client:
        futures = client.map(_on_worker, tasks, code=_code(), root=project_root(), pure=False)
        for future in futures:
            yield future.result()


def _train[T](task: Callable[[], T], variables: Mapping[str, str]) -> T:
    from helpers.inference.threads import one_thread

    # torch's generator, its settings and the environment belong to the whole process.
    with _ALONE, one_thread():
        own = {name: os.environ.get(name, "") for name in variables}
        os.environ.update(variables)
        try:
            return task()
        finally:
            os.environ.update(own)


def train[T](task: Callable[[], T]) -> T:
    """One training run, on a worker if there is a cluster, and otherwise here."""
    variables = {name: os.environ[name] for name in (PROGRESS_FILE, DEVICE) if os.environ.get(name)}
    (found,) = results([lambda: _train(task, variables)]) if address() else [task()]
    return found
