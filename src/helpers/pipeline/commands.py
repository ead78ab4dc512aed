"""What each command of ``python -m helpers`` does. `helpers.__main__` reads their arguments."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from helpers.inference.settings import DEVICE
from helpers.pipeline import cluster, studies
from helpers.pipeline.building import builder, notebooks
from helpers.pipeline.run import Run

# A command imports for itself the science that it needs, since that takes seconds.


def _use_scheduler(address: str) -> None:
    os.environ[cluster.SCHEDULER] = address
    if address:
        with cluster.connect() as client:
            print(f"Using {address}, with {len(client.nthreads())} workers so far", flush=True)


def _use_device(name: str, remote: bool) -> None:
    """Try it now, so that a fault is told once, and on the terminal. A cluster's workers try their own."""
    if name:
        os.environ[DEVICE] = name
    if name != "cpu" and not remote and (name or shutil.which("nvidia-smi")):
        # In another process, which takes torch's memory and its hold on the GPU with it.
        tried = subprocess.run(
            [sys.executable, "-m", "helpers.inference.training.device"], stdout=subprocess.PIPE, text=True
        )
        if tried.returncode:
            raise ValueError("Give another DEVICE= (or --device), such as cpu")
        if tried.stdout.strip() == "cpu":
            os.environ[DEVICE] = "cpu"


def _prepare(scheduler: str, device: str) -> None:
    _use_scheduler(scheduler)
    _use_device(device, bool(scheduler))


def book(
    profile: str, part: str, scenarios: Sequence[str], halodance: str | None, overrides: dict[str, Any], **where: str
) -> None:
    from helpers.pipeline.contents import book as contents

    run = Run(profile)
    jobs = builder.with_overrides(run, contents.jobs(run, part, scenarios, halodance), overrides)
    _prepare(**where)
    builder.build(run, jobs, run.root / "book" / "_build" / "html")


def run_studies(only: Sequence[str], overrides: dict[str, Any], **where: str) -> None:
    run = Run(studies.PROFILE)
    jobs = builder.with_overrides(run, studies.jobs(run, only), overrides)
    _prepare(**where)
    builder.execute(run, jobs)


def measured(tables: Sequence[str], **where: str) -> None:
    from helpers.pipeline.measured import candidates, write_tables

    run = Run(studies.PROFILE)
    _prepare(**where)
    write_tables(run, candidates(run), tables)


def bench(part: str) -> None:
    source = notebooks.latest(Run(studies.PROFILE).source("notebooks") / "studies" / "speed.py")
    notebooks.run_here(source, {"store": False} | ({"parts": [part]} if part else {}))


def ship(names: Sequence[str]) -> None:
    """All are loaded before any is written, so that a product is never left tempered for other networks."""
    from helpers.halo.estimator import SHIPPED
    from helpers.pipeline.contents.stream_jobs import estimator_name
    from helpers.stream import shipped
    from helpers.stream.scenarios import SCENARIOS, with_parts

    run = Run(studies.PROFILE)
    results = {name: estimator_name(name) for name in SCENARIOS} | {"halo": "halo/estimator"}
    if unknown := set(names) - results.keys():
        raise ValueError(f"Unknown estimator {', '.join(sorted(unknown))}; choose from {', '.join(results)}")
    chosen = set(names) or {name for name, result in results.items() if (run.folder / result / "current").exists()}
    if not chosen:
        raise ValueError(f"The {run.profile} profile has trained none yet: run make book PROFILE={run.profile}")
    for name in shipped.shipped_scenarios():
        if chosen & set(together := with_parts([name])):
            chosen |= set(together)
    for name, estimator in {name: run.load(results[name]) for name in results if name in chosen}.items():
        if name == "halo":
            estimator.save(SHIPPED)
        else:
            shipped.ship(estimator, name)
        print(f"Shipped {name}", flush=True)


def example(path: Path, replace: bool) -> None:
    from helpers.stream.mock_catalog import EXAMPLE, write_mock_catalog

    if (path := path.expanduser()).exists() and not replace:
        raise ValueError(f"{path} exists; give another name, or --replace")
    write_mock_catalog(path, *EXAMPLE)
    print(f"{path} has simulated members of a stream that {EXAMPLE[0].mass / 1e6:g} million Msun hit")


def infer(
    catalog: str, out: str, columns: dict[str, str], index: int | None, near: list[float] | None, oldest: float | None
) -> None:
    if not catalog:
        raise ValueError("Name a file of members, as in: make infer CATALOG=data/example.csv")
    from helpers.pipeline.reports import REPORT, SAMPLES, write_report

    try:
        folder, verdict = write_report(
            Path(catalog).expanduser(), Path(out).expanduser() if out else None, columns, index, near, oldest
        )
    except ValueError as error:
        raise ValueError(str(error).replace(" in columns=", " in COLUMNS= (or --columns)")) from None
    print(f"{verdict}\nThe report is {folder / REPORT}, and the samples are {folder / SAMPLES}", flush=True)


def aau(folder: str, profile: str, **options: Any) -> None:
    from helpers.stream.real_catalogs import aau_catalog

    infer(str(aau_catalog(Run(profile).root, folder)), "", {}, None, None, None)
    book(profile, **options)
