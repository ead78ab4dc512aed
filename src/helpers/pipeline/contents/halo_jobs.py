"""Part II's jobs: which notebook runs with which parameters, and what it reads and writes."""

from pathlib import Path
from typing import Any

import joblib

from helpers.halo.campaign import SPLITS
from helpers.pipeline.building.jobs import Job, numbered, page_sources
from helpers.pipeline.run import Run
from helpers.pipeline.sources import digest

FLOW, PEAKS, LOCAL, SCORES = "halo/flow", "halo/peaks", "halo/local", "halo/scores"
WEIGHTS, SUMMARIES, INFORMATION, ESTIMATOR = "halo/weights", "halo/summaries", "halo/information", "halo/estimator"

# Guesses at one core's pace, for the time left.
_SECONDS_PER_CATALOGUE, _SECONDS_PER_FLOW_STEP, _SECONDS_PER_TEST = 0.08, 0.03, 0.02


def catalogues_name(split: str) -> str:
    return f"halo/catalogues/{split}"


def fingerprint(folder: str | None) -> str | None:
    """Of a folder of HaloDance's files, which are too large to hash."""
    if folder is None:
        return None
    if not Path(folder).is_dir():
        raise FileNotFoundError(f"HALODANCE must name a folder, and there is none at {folder}")
    paths = sorted([*Path(folder).glob("*_sim_info.txt"), *Path(folder).glob("*_MW_halo/*/snapshot_100.hdf5")])
    return digest(repr([(path.parts[-3:], path.stat().st_size, path.stat().st_mtime_ns) for path in paths]).encode())


def jobs(run: Run, halodance: str | None = None) -> list[Job]:
    settings = run.settings["halo"]
    catalogues, sizes = tuple(map(catalogues_name, SPLITS)), settings["catalogues"]

    def job(name: str, uses: str, seconds: float, reads: tuple[str, ...] = (), **fields: Any) -> Job:
        parameters = {"profile": run.profile} | fields.pop("parameters", {})
        taken = {key: settings[key] for key in uses.split()} | fields.pop("settings", {})
        page = f"halo/{name}"
        return Job(
            page, numbered(run, page), parameters, page_sources("halo"), taken, reads, seconds=15 + seconds, **fields
        )

    testing = _SECONDS_PER_TEST * sizes["test"]
    return [
        job(
            "simulation",
            "catalogues drift_tracers",
            _SECONDS_PER_CATALOGUE * sum(sizes.values()) / joblib.cpu_count(),
            parameters={"halodance": str(Path(halodance).resolve()) if halodance else None},
            settings={"snapshots": fingerprint(halodance)},
            writes=catalogues,
            every_core=True,
        ),
        job(
            "field_level",
            "flow_steps flow_catalogues realisations scored_stars",
            _SECONDS_PER_FLOW_STEP * settings["flow_steps"] + 20 * settings["flow_catalogues"],
            catalogues,
            writes=(FLOW, LOCAL, SCORES, PEAKS),
            trained=True,
        ),
        job("basis", "", 5, catalogues),
        job(
            "compression",
            "anchors anchor_stars",
            settings["scored_stars"] / 4000,
            (*catalogues, FLOW, LOCAL, SCORES),
            writes=(WEIGHTS, SUMMARIES),
            trained=True,
        ),
        job(
            "information",
            "information_steps",
            settings["information_steps"] / 25,
            (SUMMARIES, SCORES, PEAKS),
            writes=(INFORMATION,),
            trained=True,
        ),
        job("inference", "likelihood_steps live_points", 4 * testing, (SUMMARIES,), trained=True),
        job("anisotropy", "likelihood_steps", 4 * testing, (*catalogues, SUMMARIES, SCORES), trained=True),
        job(
            "estimator",
            "likelihood_steps",
            sizes["mixed"] / 100 + 4 * testing,
            catalogues,
            writes=(ESTIMATOR,),
            trained=True,
        ),
    ]
