"""From notebooks to the site."""

import errno
import fcntl
import os
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from helpers.pipeline.building import notebooks
from helpers.pipeline.building.jobs import Job
from helpers.pipeline.building.ownership import require_room
from helpers.pipeline.building.scheduler import BuildError, Scheduler, clock
from helpers.pipeline.building.site import render
from helpers.pipeline.run import Run

_FULL = 10e6  # bytes; a failure with less than this free is put down to the disk


def with_overrides(run: Run, jobs: Sequence[Job], overrides: Mapping[str, Any]) -> list[Job]:
    """Pass each override to every notebook that has a parameter of its name."""
    free = [notebooks.parameter_names(job.source(run)) - job.parameters.keys() for job in jobs]
    known = set().union(*free)
    if unknown := overrides.keys() - known:
        raise BuildError(
            f"no notebook has a parameter {', '.join(sorted(unknown))}; they have {', '.join(sorted(known))}"
        )
    return [
        replace(
            job,
            parameters={
                **job.parameters,
                **{name: overrides[name] for name in sorted(names & overrides.keys())},
            },
        )
        for job, names in zip(jobs, free, strict=True)
    ]


@contextmanager
def _sole_use(run: Run) -> Iterator[int]:
    run.folder.mkdir(parents=True, exist_ok=True)
    with (run.folder.parent / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            # It may be no more than a notebook that has outlived a killed build.
            print(f"Waiting for another build, which is using {run.folder.parent}", flush=True)
            fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield lock.fileno()
        except (BuildError, OSError) as error:
            if os.strerror(errno.ENOSPC) in str(error) or shutil.disk_usage(run.folder).free < _FULL:
                raise BuildError(
                    f"The disk that holds {run.root} is full. All that had finished is kept: "
                    "free some space, and the same command will carry on."
                ) from error
            raise


def execute(run: Run, jobs: Sequence[Job]) -> None:
    """Run what is stale."""
    with _sole_use(run) as lock:
        Scheduler(run, jobs, lock).finish_all()


def build(run: Run, jobs: Sequence[Job], site: Path) -> None:
    """Run what is stale, and render."""
    started = time.monotonic()
    require_room(site)  # before the work, and not after it
    with _sole_use(run) as lock:
        Scheduler(run, jobs, lock).finish_all()
        if edited := [job.page for job in jobs if job.why_stale(run, job.recipe(run))]:
            raise BuildError(f"{', '.join(edited)} changed while the book was being built; build it again")
        render(run, jobs, site, lock)
    print(f"Built in {clock(time.monotonic() - started)}: {site / 'index.html'}")
