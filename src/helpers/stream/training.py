"""From a dataset of simulations to an estimator: a trained network, its calibration and its guard."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from helpers.inference.dataset import Dataset
from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.conditional import Network
from helpers.inference.networks.surrogate import Surrogate, Synthesiser
from helpers.inference.training import calibration, loop
from helpers.inference.training.device import best_device
from helpers.inference.training.loop import Examples, History
from helpers.inference.training.schedule import Schedule
from helpers.inference.training.spool import Spool
from helpers.progress import progress
from helpers.records import to_record
from helpers.stream.campaign import TRAINING_SPLITS, Campaign, Observer
from helpers.stream.checks.guard import Guard
from helpers.stream.estimator import Estimator
from helpers.stream.features.offsets import Offsets
from helpers.stream.prior import Prior, require_uniform
from helpers.stream.survey_network import SurveyNetwork
from helpers.survey.models import RandomSurvey

_MOST_GUARDED = 200_000  # streams that set the guard's limits
_TIMED = 10


def _observer(dataset: Dataset) -> Observer:
    if not isinstance(observer := dataset.maker, Observer):
        raise TypeError("the dataset's rows must have been made by an Observer")
    return observer


def chain_for(dataset: Dataset, **sizes: Any) -> Architecture:
    """The default network, for a dataset's features and prior.

    Args:
        dataset: Made by an `Observer`.
        **sizes: Any of `Chain`'s ``filters``, ``width``, ``depth``, ``hidden`` and ``components``.
    """
    observer, shape = _observer(dataset), next(dataset.shards("validation", "features")).shape[2:]
    prior, signals = observer.campaign.prior, len(observer.survey.columns) - 1
    options = {
        "gated": True,
        "origins": prior.cube_origins,
        "signals": signals * isinstance(observer.features, Offsets),
    }
    return Architecture("chain", shape, prior.cube_periodic, options | sizes)


def schedule_for(steps: int, batch_size: int = 512, coarse: bool = False) -> Schedule:
    """The default network's schedule. A long run can afford a gentler learning rate.

    Args:
        steps: The optimiser's.
        batch_size: The examples in each step.
        coarse: Whether to allow bfloat16, which suits wide posteriors.
    """
    schedule = Schedule(steps, batch_size=batch_size, coarse=coarse)
    return replace(schedule, learning_rate=schedule.learning_rate * min(3000 / steps, 1) ** 0.3)


def _cost(campaign: Campaign, sizes: Mapping[str, int]) -> float:
    """The core-seconds that so many streams take to simulate, from timing a few of each split."""
    campaign.stars("test", 0)  # compiles
    seconds = 0.0
    for split, size in sizes.items():
        started = time.process_time()
        for index in range(_TIMED):
            campaign.stars(split, index)
        seconds += (time.process_time() - started) * size / _TIMED
    return seconds


def _fit(
    network: Network,
    sets: Sequence[Examples],
    prior: Prior,
    schedule: Schedule,
    surrogate_steps: int,
    seed: int,
    folder: Path | None,
) -> tuple[History, History | None]:
    """The network's history, and its surrogate's."""
    training, validation = sets
    synthesiser = surrogate_history = None
    with progress(surrogate_steps + schedule.steps, "steps") as report:
        if surrogate_steps:
            surrogate = Surrogate.seeded(seed, training.features.shape[2:], prior.cube_periodic, prior.cube_origins)
            its_schedule = Schedule(surrogate_steps, learning_rate=5e-3, weight_decay=0.05)
            checkpoint = folder and folder / "checkpoint-surrogate.pt"
            surrogate_history = loop.train(surrogate, training, validation, its_schedule, seed, checkpoint, report)
            synthesiser = partial(Synthesiser, surrogate)

        def after_surrogate(step: int) -> None:
            report(surrogate_steps + step)

        checkpoint = folder and folder / "checkpoint.pt"
        history = loop.train(network, training, validation, schedule, seed, checkpoint, after_surrogate, synthesiser)
    return history, surrogate_history


def _guard(observer: Observer, spool: Spool) -> Guard | None:
    if not isinstance(features := observer.features, Offsets):
        return None
    some = torch.arange(0, spool.shape[0], 1 + spool.shape[0] // _MOST_GUARDED)
    chunks = (features.guarded(spool[rows, 0].cpu().numpy()) for rows in some.split(4096))
    return Guard.fit(chunks, len(observer.survey.columns) - 1)


def train(
    dataset: Dataset,
    network: Architecture,
    schedule: Schedule,
    surrogate_steps: int = 0,
    seed: int = 0,
    folder: Path | None = None,
) -> Estimator:
    """Train a network, calibrate it, and learn which samples to refuse. Give it to `Run.train` to keep the result.

    Args:
        dataset: Made by an `Observer`. Its "training" and any "thin" split train; "validation" calibrates.
        network: Such as `chain_for` gives.
        schedule: Such as `schedule_for` gives.
        surrogate_steps: To fit a surrogate that makes more examples. It helps samples of thousands of stars.
        seed: Sets the first weights and the order of the examples.
        folder: For checkpoints, from which an interrupted training resumes.
    """
    observer, splits = (
        _observer(dataset),
        [split for split in TRAINING_SPLITS if dataset.sizes.get(split)] or ["training"],
    )
    campaign, survey, prior = observer.campaign, observer.survey, observer.campaign.prior
    held_out, truths = (dataset.read("validation", column) for column in ("features", "theta"))
    if (tuple(network.shape), tuple(network.periodic)) != (held_out.shape[2:], prior.cube_periodic):
        raise ValueError("the network is for other features or another prior than the dataset's")
    spool, module = Spool(dataset.shards(splits, "features"), folder), network.build(seed)
    sets = Examples(spool, prior.to_cube(dataset.read(splits, "theta"))), Examples(held_out, prior.to_cube(truths))
    history, surrogate_history = _fit(module, sets, prior, schedule, surrogate_steps, seed, folder)
    calibration.widen(module, held_out[:, 0], sets[1].cube)
    calibration.even_out_coverage(module, held_out[:, 0], truths, prior)

    streams, counts = (
        {split: dataset.sizes[split] for split in (*splits, "validation")},
        dataset.read(splits, "n_stars"),
    )
    provenance = to_record({"architecture": network, "schedule": schedule}) | {
        "seed": seed,
        "surrogate_steps": surrogate_steps,
        "streams": streams,
        "n_stars": campaign.n_stars,
        "draws": spool.shape[1],
        "simulation_seed": campaign.seed,
        "surrogate_history": surrogate_history,
        "device": best_device().type,
        "simulation_seconds": _cost(campaign, streams),
        "training_seconds": sum(each["seconds"][-1] for each in (history, surrogate_history) if each),
    }
    sizes = survey.SIZES if isinstance(survey, RandomSurvey) else (int(counts.min()), int(counts.max()))
    member = SurveyNetwork(
        survey, observer.features, network, module, sizes, history, provenance, _guard(observer, spool)
    )
    return Estimator(campaign.model, prior, (member,))


def combine(estimators: Sequence[Estimator], datasets: Sequence[Dataset]) -> Estimator:
    """One estimator for several surveys that share no star: their posteriors' product, tempered to cover rightly.

    Args:
        estimators: One for each survey, all of one stream and one prior.
        datasets: Each one's, from one campaign. Their "validation" splits set the tempering.
    """
    model, prior, members = estimators[0].model, estimators[0].prior, tuple(each.members[0] for each in estimators)
    if any((each.model, each.prior) != (model, prior) for each in estimators):
        raise ValueError("the estimators must be for one stream and one prior")
    require_uniform(prior, "a product of posteriors")
    untempered = Estimator(model, prior, members)
    truths, features = untempered.read(*datasets, split="validation")
    coverages = calibration.product_coverage([member.network for member in members], features, truths, prior)
    power = calibration.first_calibrated(calibration.POWERS, coverages)
    return replace(untempered, power=power, tempering=tuple(zip(calibration.POWERS, coverages, strict=True)))
