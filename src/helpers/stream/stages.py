"""The stored estimators, reports and mock posteriors: each is made only if its recipe is new."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from astropy.table import Table

from helpers.files import atomic
from helpers.inference.diagnostics import Report, diagnose
from helpers.inference.networks.architecture import Architecture
from helpers.inference.training import calibration
from helpers.inference.training.device import best_device
from helpers.inference.training.schedule import Schedule
from helpers.inference.training.spool import Spool
from helpers.pipeline import cluster
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.results import Result
from helpers.pipeline.run import Run
from helpers.pipeline.sources import digest
from helpers.progress import progress
from helpers.stream import datasets
from helpers.stream.checks.guard import Guard
from helpers.stream.estimator import Estimator, load_estimator, shipped_path
from helpers.stream.features.offsets import Offsets
from helpers.stream.scenarios import SURVEYS, surveys_of
from helpers.stream.survey_network import SurveyNetwork
from helpers.stream.training import learn
from helpers.survey.random_samples import SIZES

_ESTIMATOR, _REPORT = "estimator.safetensors", "report.npz"
_MOST_GUARDED = 200_000  # streams that set the guard's limits


def estimator_path(run: Run, scenario: str) -> Path:
    """Where `load_estimator` finds the scenario's current estimator."""
    run.current(stream_jobs.estimator_name(scenario))  # refuses one that is missing or stale
    return run.folder / "estimators" / f"{scenario}.safetensors"


def _publish(run: Run, scenario: str, result: Result, **notes: object) -> Estimator:
    result.finish(**notes)
    return load_estimator(run.publish(result, _ESTIMATOR, f"{scenario}.safetensors"))


def _train(run: Run, scenario: str, result: Result, architecture: Architecture, schedule: Schedule) -> None:
    settings, (survey, features) = result.recipe["parameters"], datasets.load_features(run, scenario)
    campaign = datasets.load_campaign(run, survey)
    training = datasets.load_split(run, scenario, "training", ("theta", "n_stars"))
    spool = Spool(datasets.read_split(run, scenario, "training", "features"), result.folder)
    splits: list[dict[str, Any]] = [{**training, "features": spool}, datasets.load_split(run, scenario, "validation")]
    network, history, surrogate_history = learn(
        architecture, schedule, settings["surrogate_steps"], splits, campaign.prior, settings["seed"], result.folder
    )
    sizes = SIZES if survey.varied else (int(training["n_stars"].min()), int(training["n_stars"].max()))
    streams = {split: campaign.sizes[split] for split in campaign.splits_for(survey) if split != "test"}
    provenance = settings | {
        "streams": streams,
        "n_stars": campaign.n_stars,
        "draws": spool.shape[1],
        "simulation_seed": campaign.seed,
        "surrogate_history": surrogate_history,
        "device": best_device().type,
        "simulation_seconds": campaign.cost(streams),
        "training_seconds": sum(each["seconds"][-1] for each in (history, surrogate_history) if each),
    }
    guard = None
    if isinstance(features, Offsets):
        some = torch.arange(0, spool.shape[0], 1 + spool.shape[0] // _MOST_GUARDED)
        chunks = (features.guarded(spool[rows, 0].cpu().numpy()) for rows in some.split(4096))
        guard = Guard.fit(chunks, len(survey.columns) - 1)
    member = SurveyNetwork(survey, features, architecture, network, sizes, history, provenance, guard)
    Estimator(campaign.model, campaign.prior, (member,)).save(result.folder / _ESTIMATOR)


def train_estimator(
    run: Run, scenario: str, architecture: Architecture, schedule: Schedule, seed: int = 0, surrogate_steps: int = 0
) -> Estimator:
    """Train on the scenario's stored features, calibrate, and save the estimator. An interrupted run resumes."""
    settings = {"architecture": architecture, "schedule": schedule, "seed": seed, "surrogate_steps": surrogate_steps}
    inputs = [run.current(stream_jobs.features_name(scenario))]
    result = run.open(stream_jobs.estimator_name(scenario), settings, inputs, stream_jobs.TRAINING_SOURCES)
    if not result.finished:
        cluster.train(partial(_train, run, scenario, result, architecture, schedule))
        for checkpoint in result.folder.glob("checkpoint*.pt"):
            checkpoint.unlink()
    device = load_estimator(result.folder / _ESTIMATOR).members[0].provenance["device"]
    return _publish(run, scenario, result, seed=seed, device=device)


def _combine(run: Run, parts: list[str]) -> Estimator:
    campaign, members = datasets.load_campaign(run), tuple(scenario_estimator(run, part).members[0] for part in parts)
    splits = [datasets.load_split(run, part, "validation") for part in parts]
    networks, features = [member.network for member in members], [split["features"][:, 0] for split in splits]
    coverages = calibration.product_coverage(networks, features, splits[0]["theta"], campaign.prior)
    power = calibration.first_calibrated(calibration.POWERS, coverages)
    tempering = tuple(zip(calibration.POWERS, coverages, strict=True))
    return Estimator(campaign.model, campaign.prior, members, power, tempering)


def scenario_estimator(run: Run, scenario: str) -> Estimator:
    """The scenario's estimator. One of several surveys is first put together from theirs."""
    parts = [survey.name for survey in surveys_of(scenario)]
    if parts == [scenario]:
        return load_estimator(estimator_path(run, scenario))
    inputs = [run.current(stream_jobs.estimator_name(part)) for part in parts]
    result = run.open(stream_jobs.estimator_name(scenario), {}, inputs, stream_jobs.COMBINING_SOURCES)
    if not result.finished:
        _combine(run, parts).save(result.folder / _ESTIMATOR)
    return _publish(run, scenario, result)


def ship(run: Run, scenario: str) -> None:
    """Put the run's estimator into the package. One of several surveys goes without their networks."""
    estimator = scenario_estimator(run, scenario)
    (estimator if scenario in SURVEYS else replace(estimator, members=())).save(shipped_path(scenario))


def diagnose_estimator(run: Run, scenario: str, n_samples: int, seed: int = 0) -> Report:
    """Test the scenario's estimator on every test stream, and save the report."""
    estimator = scenario_estimator(run, scenario)
    inputs = [run.current(stream_jobs.estimator_name(scenario))]
    result = run.open(
        stream_jobs.report_name(scenario),
        {"n_samples": n_samples, "seed": seed},
        inputs,
        stream_jobs.DIAGNOSTIC_SOURCES,
    )
    if not result.finished:
        tests = [datasets.load_split(run, member.survey.name, "test") for member in estimator.members]
        observations = zip(*(test["features"][:, 0] for test in tests), strict=True)
        posteriors = (estimator.density(*features, rough=True) for features in observations)
        with progress(len(tests[0]["theta"]), "streams") as report:
            diagnose(posteriors, tests[0]["theta"], n_samples, seed, report).save(result.folder / _REPORT)
    result.finish(seed=seed)
    return load_report(run, scenario)


def load_report(run: Run, scenario: str) -> Report:
    return Report.load(run.current(stream_jobs.report_name(scenario)).folder / _REPORT)


def store_mock_samples(run: Run, samples: Mapping[str, Table], **parameters: object) -> Result:
    """Keep each scenario's posterior samples as ``<scenario>.fits``. ``parameters`` say what they are of."""
    inputs = [run.current(stream_jobs.estimator_name(scenario)) for scenario in samples]
    content = {name: digest(table.as_array().tobytes()) for name, table in samples.items()}
    result = run.open(stream_jobs.MOCK, {**parameters, "content": content}, inputs, [])
    if not result.finished:
        for scenario, table in samples.items():
            with atomic(result.folder / f"{scenario}.fits") as scratch:
                table.write(scratch)
    result.finish(seed=parameters["seed"])
    return result
