"""The status page: what made this copy of the book."""

import os
import platform
import subprocess
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version

import cpuinfo
import joblib

from helpers.pipeline.building.jobs import Job
from helpers.pipeline.building.scheduler import clock
from helpers.pipeline.markdown import table
from helpers.pipeline.run import Run

_PACKAGES = (
    "kinks-and-wakes numpy scipy numba astropy gala pygaia torch zuko dynesty tarp corner matplotlib "
    "papermill jupyter-book"
)


def commit(run: Run) -> str:
    if not (run.root / ".git").exists() or run.source("book") != run.root / "book":
        return "not built from a git checkout"
    command = ["git", "describe", "--always", "--abbrev=12", "--dirty=, with local edits"]
    return subprocess.run(command, cwd=run.root, capture_output=True, text=True, check=False).stdout.strip()


def processor() -> str:
    return str(cpuinfo.get_cpu_info().get("brand_raw", platform.machine()))


def _facts(result_records: Sequence[dict], name: str) -> str:
    values = {str(record["notes"][name]) for record in result_records if name in record["notes"]}
    return ", ".join(sorted(values))


def status_page(run: Run, jobs: Sequence[Job]) -> str:
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    build = [
        ("Built", f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"),
        ("Commit", commit(run)),
        ("Profile", f"`{run.profile}`"),
        ("Processor", f"{processor()}, {joblib.cpu_count()} cores"),
        ("Memory", f"{memory:.0f} GiB"),
        ("System", f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"),
    ]
    stages = []
    for job in jobs:
        results = [run.current(name).record or {} for name in job.writes]
        made = clock(max(record["seconds"] for record in results)) if results else ""
        notebook = clock((job.record(run) or {})["seconds"])
        stages.append(
            (
                f"[{job.page}]({job.page}.ipynb)",
                notebook,
                made,
                _facts(results, "seed"),
                _facts(results, "device"),
            )
        )
    return f"""# Status

What made this copy of the book.

{table(("Build", ""), build)}

## Time per stage

Times are minutes and seconds. *Notebook* is its latest execution. *Result* is what its stored result took
to compute, which a later execution skips. Stages that need one core run side by side.

{table(("Page", "Notebook", "Result", "Seed", "Device"), stages)}

## Versions

{table(("Package", "Version"), [(name, version(name)) for name in _PACKAGES.split()])}
"""
