"""Controlled training runs, which the studies compare."""

from pathlib import Path
from typing import Any

import numpy as np

from helpers.inference.dataset import Dataset
from helpers.inference.diagnostics import LEVELS
from helpers.inference.networks.architecture import Architecture
from helpers.inference.training.schedule import Schedule
from helpers.stream.training import train

_SAMPLES = 100


def train_and_test(
    dataset: Dataset,
    network: Architecture,
    schedule: Schedule,
    surrogate_steps: int = 0,
    also_on: Dataset | None = None,
    folder: Path | None = None,
) -> dict[str, Any]:
    """`train` an estimator, and score it on the "test" split.

    Args:
        dataset: As for `train`, and so are the next three.
        network: The design.
        schedule: How it trains.
        surrogate_steps: Its surrogate's.
        also_on: Other test streams, whose scores get names that start with ``other_``.
        folder: For checkpoints.

    Returns:
        A row for a study: the survey's name as ``scenario``; the ``steps`` taken; the ``seconds`` of training and the
        ``simulation_seconds``; a ``history`` of seconds, training gains and validation gains; and the ``gain``, its
        ``gain_error``, TARP's mean squared error ``tarp_mse``, and the 68% intervals' ``coverage``.
    """
    estimator = train(dataset, network, schedule, surrogate_steps, folder=folder)
    (member,) = estimator.members
    history, cost = member.history, member.provenance
    seconds = np.add(history["seconds"], cost["training_seconds"] - history["seconds"][-1])
    row = {"scenario": member.survey.name, "steps": history["step"][-1], "seconds": seconds[-1]}
    row["simulation_seconds"] = cost["simulation_seconds"]
    row["history"] = np.array([seconds, history["training"], history["validation"]])
    for prefix, tests in {"": dataset, **({"other_": also_on} if also_on else {})}.items():
        report = estimator.evaluate(tests, n_samples=_SAMPLES)
        scores = {"gain": report.gain, "gain_error": report.gain_error, "coverage": report.coverage(0.68).mean()}
        scores["tarp_mse"] = np.mean((report.tarp[0] - LEVELS) ** 2)
        row |= {prefix + name: value for name, value in scores.items()}
    return row
