"""Part II's jobs: which notebook runs with which parameters, and what it reads and writes."""

from pathlib import Path
from typing import Any

import joblib

from helpers.halo.halodance import fingerprint
from helpers.pipeline.building.jobs import Job, numbered, page_sources
from helpers.pipeline.run import Run

# Guesses at one core's pace, for the time left.
_SECONDS_PER_CATALOGUE, _SECONDS_PER_FLOW_STEP, _SECONDS_PER_TEST = 0.08, 0.03, 0.02


def jobs(run: Run, halodance: str | None = None) -> list[Job]:
    settings = run.settings["halo"]
    sizes = settings["catalogues"]
    simulated = " ".join(["design", *(f"catalogues/{split}" for split in sizes)])

    def job(name: str, uses: str, seconds: float, reads: str = "", writes: str = "", **fields: Any) -> Job:
        """``uses`` names the profile's settings, and ``reads`` and ``writes`` the results under halo/."""
        parameters = {"profile": run.profile} | fields.pop("parameters", {})
        taken = {key: settings[key] for key in uses.split()} | fields.pop("settings", {})
        inputs, outputs = (tuple(f"halo/{each}" for each in names.split()) for names in (reads, writes))
        page, sources = f"halo/{name}", page_sources("halo")
        return Job(
            page, numbered(run, page), parameters, sources, taken, inputs, outputs, seconds=15 + seconds, **fields
        )

    testing = 4 * _SECONDS_PER_TEST * sizes["test"]
    return [
        job(
            "simulation",
            "catalogues drift_tracers",
            _SECONDS_PER_CATALOGUE * sum(sizes.values()) / joblib.cpu_count(),
            writes=simulated,
            parameters={"halodance": str(Path(halodance).resolve()) if halodance else None},
            settings={"snapshots": fingerprint(halodance) if halodance else None},
            every_core=True,
        ),
        job(
            "field_level",
            "flow_steps flow_catalogues realisations scored_stars",
            _SECONDS_PER_FLOW_STEP * settings["flow_steps"] + 20 * settings["flow_catalogues"],
            simulated,
            "flow scores exact_fisher peaks local",
            trained=True,
        ),
        job("basis", "", 5, simulated),
        job(
            "compression",
            "anchors anchor_stars",
            settings["scored_stars"] / 4000,
            f"{simulated} flow scores local",
            "anchors weights summaries",
            trained=True,
        ),
        job(
            "information",
            "information_steps",
            settings["information_steps"] / 25,
            "design summaries exact_fisher peaks",
            "information",
            trained=True,
        ),
        job("inference", "likelihood_steps live_points", testing, "design summaries", trained=True),
        job("anisotropy", "likelihood_steps", testing, f"{simulated} scores weights summaries", trained=True),
        job("estimator", "likelihood_steps", sizes["mixed"] / 100 + testing, simulated, "estimator", trained=True),
    ]
