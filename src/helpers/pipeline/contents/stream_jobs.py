"""Part I's jobs: which notebook runs with which parameters, what it reads and writes, and the code it depends on."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import joblib

from helpers.pipeline import studies
from helpers.pipeline.building.jobs import Job, page_sources
from helpers.pipeline.recipes import digest, modules
from helpers.pipeline.results import Run
from helpers.stream.scenarios import FIXED_SCENARIOS, SCENARIOS, SURVEYS, surveys_of

SIMULATION, MOCK = "stream/simulation", "stream/mock"
TRIALS, MOCK_DRAWS = "stream/shipped/trials", "stream/shipped/mock"
VARIED_TRIALS = "stream/shipped/varied"
MEMBERS_NOTEBOOK = "stream/members.py"


# An edit to one of these files remakes the stored result, and all that follows from it.
SIMULATOR_SOURCES = (
    "dynamics/*.py",
    *modules("stream", "model galaxy field spray impact sites sky simulator campaign"),
    "inference/box.py",
)
FEATURE_SOURCES = modules("stream", "scenarios photometry variety flaws measuring binning nodes features datasets")
TRAINING_SOURCES = (
    *modules("inference", "architecture conditional chain embedding layers transformer surrogate soap spool"),
    *modules("inference", "device schedule training calibration ranks"),
    *modules("stream", "prior learning guard stages"),
)
EXPERIMENT_SOURCES = (*TRAINING_SOURCES, "stream/experiments.py")
COMBINING_SOURCES = ("inference/calibration.py", *modules("stream", "estimator stages"))
DIAGNOSTIC_SOURCES = (
    *modules("inference", "posterior importance product diagnostics"),
    *modules("stream", "estimator stages"),
)
TRIAL_SOURCES = ("dynamics/*.py", "inference/*.py", "stream/*.py", "stream/*.toml", "estimators/stream-*.safetensors")

# Guesses at one core's pace, for the time left.
_SECONDS_PER_STREAM, _SECONDS_PER_THIN_STREAM, _SECONDS_PER_EXAMPLE, _SECONDS_PER_TEST = 0.017, 0.003, 8e-5, 0.008


def features_name(scenario: str) -> str:
    return f"stream/features/{scenario}"


def estimator_name(scenario: str) -> str:
    return f"stream/estimator/{scenario}"


def report_name(scenario: str) -> str:
    return f"stream/report/{scenario}"


def chosen(scenarios: Sequence[str] | None) -> list[str]:
    """The scenarios asked for and those that they are made of, in the book's order; the fixed ones by default."""
    wanted = {
        name
        for scenario in scenarios or FIXED_SCENARIOS
        for name in (scenario, *(part.name for part in surveys_of(scenario)))
    }
    return [name for name in SCENARIOS if name in wanted]


def trial_sizes(run: Run) -> dict[str, int]:
    """How hard to try the shipped estimators."""
    return {"streams": 1000, "thinned": 400, "mock_draws": 200, "varied": 600, "forecast_draws": 40} | run.settings[
        "stream"
    ].get("trials", {})


def refinement_effort(run: Run) -> dict[str, int]:
    """The arguments of `Posterior.refine` in its chapter."""
    return {"rounds": 5, "n_streams": 3000} | run.settings["stream"].get("refinement", {})


def training_settings(run: Run, scenario: str) -> dict[str, Any]:
    """What the profile says about training one scenario."""
    settings = run.settings["stream"]
    return {
        "steps": settings["steps"][scenario],
        "surrogate_steps": settings.get("surrogate_steps", {}).get(scenario, 0),
        "batch_size": settings.get("batch_size", 512),
        "sizes": settings.get("sizes", {}),
    }


def real_catalog(run: Run) -> Path:
    """Where `make aau` leaves the real members. The book has their chapter once it is there."""
    return run.root / "data" / "aau" / "aau.ecsv"


def _real_chapter(run: Run) -> list[Job]:
    if not (path := real_catalog(run)).exists():
        return []
    parameters = {"catalog": path.relative_to(run.root).as_posix(), "real_aau": True}
    settings = {"the catalogue": digest(path.read_bytes())} | studies.digests(run, "detection")
    return [Job("stream/aau", MEMBERS_NOTEBOOK, parameters, page_sources("stream"), settings, subtitle="the real AAU")]


def _training_seconds(steps: int, surrogate_steps: int, batch_size: int, **_: Any) -> float:
    return 12 + _SECONDS_PER_EXAMPLE * (steps * batch_size + 512 * surrogate_steps)


def jobs(run: Run, scenarios: Sequence[str] | None = None) -> list[Job]:
    settings, names = run.settings["stream"], chosen(scenarios)
    trained = [name for name in names if name in SURVEYS]
    if unplanned := [name for name in trained if name not in settings["steps"]]:
        raise ValueError(f"the {run.profile} profile gives no steps for {', '.join(unplanned)}")
    estimators, reports = tuple(map(estimator_name, names)), tuple(map(report_name, names))
    simulating = sum(
        count * (_SECONDS_PER_THIN_STREAM if split == "thin" else _SECONDS_PER_STREAM)
        for split, count in settings["streams"].items()
    )
    trials, effort, reference_data = trial_sizes(run), refinement_effort(run), os.environ.get("REFERENCE_DATA")

    def job(page: str, notebook: str = "", scenario: str = "", many: list[str] | None = None, **fields: Any) -> Job:
        parameters: dict[str, Any] = {"profile": run.profile}
        parameters |= {"scenario": scenario} if scenario else {"scenarios": many} if many and scenarios else {}
        return Job(page, f"{notebook or page}.py", parameters, page_sources("stream"), subtitle=scenario, **fields)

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
                settings=training_settings(run, name),
                reads=(features_name(name),),
                writes=(estimator_name(name),),
                trained=True,
                remote=True,
                seconds=_training_seconds(**training_settings(run, name)),
            )
            for name in trained
        ),
        job("stream/comparison", many=names, reads=reports, trained=True),
        *(
            job(
                f"stream/diagnostics/{name}",
                "stream/diagnostics",
                name,
                settings={"test_samples": settings["test_samples"]},
                reads=tuple(estimator_name(survey.name) for survey in SCENARIOS[name]),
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
            reads=estimators,
            writes=(MOCK,),
            trained=True,
            seconds=25,
        ),
        Job(
            "stream/shipped",
            "stream/shipped.py",
            {"profile": run.profile}
            | ({"reference_data": str(Path(reference_data).resolve())} if reference_data else {}),
            page_sources("stream"),
            settings=trials,
            writes=(TRIALS, MOCK_DRAWS),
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
            writes=(VARIED_TRIALS,),
            every_core=True,
            seconds=20 + 0.15 * trials["varied"] / joblib.cpu_count(),
        ),
        job("stream/planner", settings={"draws": trials["forecast_draws"]}, seconds=15 + trials["forecast_draws"]),
        Job(
            "stream/members",
            MEMBERS_NOTEBOOK,
            {"catalog": None},
            page_sources("stream"),
            studies.digests(run, "detection"),
            subtitle="simulated stars",
            seconds=30,
        ),
        *_real_chapter(run),
        job("stream/studies", settings=studies.digests(run, "scaling", "one_seed", "tuning", "head_to_head")),
    ]
