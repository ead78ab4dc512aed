"""Part I's jobs: which notebook runs with which parameters, and what it reads and writes."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib

from helpers.pipeline import studies
from helpers.pipeline.building.jobs import Job, numbered, page_sources
from helpers.pipeline.run import Run
from helpers.stream.scenarios import SCENARIOS, SURVEYS, with_parts

SIMULATION, MOCK = "stream/simulation", "stream/mock"
MOCK_DRAWS = "stream/shipped/mock"
MEMBERS_NOTEBOOK = "stream/12_members.py"
# The chapters on the fits star by star, and the studies that each shows.
_ON_FITS = {
    "stream/validation": ["star_by_star", "known_stream"],
    "stream/aau": ["real_streams"],
    "stream/gd1": ["real_streams"],
}

# Guesses at one core's pace, for the time left.
_SECONDS_PER_STREAM, _SECONDS_PER_THIN_STREAM, _SECONDS_PER_EXAMPLE, _SECONDS_PER_TEST = 0.017, 0.003, 8e-5, 0.008


def features_name(scenario: str) -> str:
    return f"stream/features/{scenario}"


def estimator_name(scenario: str) -> str:
    return f"stream/estimator/{scenario}"


def report_name(scenario: str) -> str:
    return f"stream/report/{scenario}"


def _training_settings(run: Run, scenario: str) -> dict[str, Any]:
    """What the profile says about training one scenario."""
    settings = run.settings["stream"]
    return {
        "steps": settings["steps"][scenario],
        "surrogate_steps": settings["surrogate_steps"].get(scenario, 0),
        "batch_size": settings["batch_size"],
        "sizes": settings["sizes"],
    }


def _training_seconds(steps: int, surrogate_steps: int, batch_size: int, **_: Any) -> float:
    return 12 + _SECONDS_PER_EXAMPLE * (steps * batch_size + 512 * surrogate_steps)


def jobs(run: Run, scenarios: Sequence[str] | None = None) -> list[Job]:
    settings, names = run.settings["stream"], with_parts(scenarios)
    trained = [name for name in names if name in SURVEYS]
    if unplanned := [name for name in trained if name not in settings["steps"]]:
        raise ValueError(f"the {run.profile} profile gives no steps for {', '.join(unplanned)}")
    estimators, reports = tuple(map(estimator_name, names)), tuple(map(report_name, names))
    simulating = sum(
        count * (_SECONDS_PER_THIN_STREAM if split == "thin" else _SECONDS_PER_STREAM)
        for split, count in settings["streams"].items()
    )
    trials, effort, reference_data = settings["trials"], settings["refinement"], os.environ.get("REFERENCE_DATA")

    def job(page: str, notebook: str = "", scenario: str = "", many: list[str] | None = None, **fields: Any) -> Job:
        parameters: dict[str, Any] = {"profile": run.profile}
        parameters |= {"scenario": scenario} if scenario else {"scenarios": many} if many and scenarios else {}
        return Job(
            page, numbered(run, notebook or page), parameters, page_sources("stream"), subtitle=scenario, **fields
        )

    return [
        job(
            "stream/simulation",
            settings={"streams": settings["streams"]},
            writes=(SIMULATION,),
            every_core=True,
            seconds=30,
        ),
        job(
            "stream/preprocessing",
            many=trained,
            settings={"draws": settings["draws"]},
            reads=(SIMULATION,),
            writes=tuple(map(features_name, trained)),
            every_core=True,
            seconds=20 + simulating / joblib.cpu_count(),
        ),
        *(
            job(
                f"stream/training/{name}",
                "stream/training",
                name,
                settings=_training_settings(run, name),
                reads=(features_name(name),),
                writes=(estimator_name(name),),
                trained=True,
                remote=True,
                seconds=_training_seconds(**_training_settings(run, name)),
            )
            for name in trained
        ),
        job("stream/comparison", many=names, reads=(SIMULATION, *reports), trained=True),
        *(
            job(
                f"stream/diagnostics/{name}",
                "stream/diagnostics",
                name,
                settings={"test_samples": settings["test_samples"]},
                reads=tuple(
                    each(survey.name) for survey in SCENARIOS[name] for each in (estimator_name, features_name)
                ),
                writes=(report_name(name),) if name in trained else (report_name(name), estimator_name(name)),
                trained=True,
                seconds=12 + _SECONDS_PER_TEST * settings["streams"]["test"] * len(SCENARIOS[name]) ** 2,
            )
            for name in names
        ),
        job(
            "stream/posteriors",
            many=names,
            settings={"mock_samples": settings["mock_samples"]},
            reads=(SIMULATION, *estimators),
            writes=(MOCK,),
            trained=True,
            seconds=25,
        ),
        Job(
            "stream/shipped",
            numbered(run, "stream/shipped"),
            {"profile": run.profile}
            | ({"reference_data": str(Path(reference_data).resolve())} if reference_data else {}),
            page_sources("stream"),
            settings=trials,
            writes=(MOCK_DRAWS,),
            every_core=True,
            seconds=30 + (0.1 * trials["streams"] + 0.4 * trials["mock_draws"]) / joblib.cpu_count(),
        ),
        job(
            "stream/refinement",
            settings=effort | studies.digests(run, "refinement", "mock_bias"),
            every_core=True,
            seconds=15 + effort["rounds"] * (10 + _SECONDS_PER_STREAM * effort["n_streams"] / joblib.cpu_count()),
        ),
        job(
            "stream/any_sample",
            settings={"streams": trials["varied"]},
            every_core=True,
            seconds=20 + 0.15 * trials["varied"] / joblib.cpu_count(),
        ),
        job("stream/planner", settings={"draws": trials["forecast_draws"]}, seconds=15 + trials["forecast_draws"]),
        Job(
            "stream/members",
            MEMBERS_NOTEBOOK,
            {"catalog": None},
            page_sources("stream"),
            studies.digests(run, "star_by_star"),
            subtitle="simulated stars",
            every_core=True,
            seconds=120,
        ),
        job("stream/own_analysis", settings=settings["own_analysis"], trained=True, every_core=True, seconds=100),
        *(
            Job(page, numbered(run, page), {}, page_sources("stream"), studies.digests(run, *shown))
            for page, shown in _ON_FITS.items()
        ),
        Job(
            "stream/studies",
            numbered(run, "stream/studies"),
            {},
            page_sources("stream"),
            studies.digests(run, "scaling", "one_seed", "tuning", "head_to_head", "refusals"),
        ),
    ]
