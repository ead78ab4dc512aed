"""From one survey's simulations to its trained network, its calibration and its guard."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.conditional import Network
from helpers.inference.networks.surrogate import Surrogate, Synthesiser
from helpers.inference.training import calibration
from helpers.inference.training.loop import Examples, History, train
from helpers.inference.training.schedule import Schedule
from helpers.progress import progress
from helpers.stream.features.offsets import Features, Offsets
from helpers.stream.prior import Prior
from helpers.stream.scenarios import Survey


def chain_for(
    survey: Survey, features: Features, shape: tuple[int, ...], prior: Prior, sizes: Mapping[str, Any]
) -> Architecture:
    """The default network. ``sizes`` are more of `Chain`'s options."""
    signals = len(survey.columns) - 1 if isinstance(features, Offsets) else 0
    options = {"gated": True, "origins": prior.cube_origins, "signals": signals, **sizes}
    return Architecture("chain", shape, prior.cube_periodic, options)


def schedule_for(steps: int, batch_size: int, coarse: bool = False) -> Schedule:
    """The default network's. A long run can afford a gentler learning rate."""
    schedule = Schedule(steps, batch_size=batch_size, coarse=coarse)
    return replace(schedule, learning_rate=schedule.learning_rate * min(3000 / steps, 1) ** 0.3)


def learn(
    architecture: Architecture,
    schedule: Schedule,
    surrogate_steps: int,
    splits: list[dict[str, Any]],
    prior: Prior,
    seed: int = 0,
    folder: Path | None = None,
) -> tuple[Network, History, History | None]:
    """A calibrated network from the training and validation ``splits``, its history, and its surrogate's.

    With no ``surrogate_steps`` it sees real simulations alone. Checkpoints go in ``folder``.
    """
    training, validation = (Examples(split["features"], prior.to_cube(split["theta"])) for split in splits)
    synthesiser = surrogate_history = None
    with progress(surrogate_steps + schedule.steps, "steps") as report:
        if surrogate_steps:
            surrogate = Surrogate.seeded(seed, architecture.shape, prior.cube_periodic, prior.cube_origins)
            its_schedule = Schedule(surrogate_steps, learning_rate=5e-3, weight_decay=0.05)
            checkpoint = folder and folder / "checkpoint-surrogate.pt"
            surrogate_history = train(surrogate, training, validation, its_schedule, seed, checkpoint, report)
            synthesiser = partial(Synthesiser, surrogate)
        network, checkpoint = architecture.build(seed), folder and folder / "checkpoint.pt"
        history = train(
            network,
            training,
            validation,
            schedule,
            seed,
            checkpoint,
            lambda step: report(surrogate_steps + step),
            synthesiser,
        )
    held_out = splits[1]["features"][:, 0]
    calibration.widen(network, held_out, validation.cube)
    calibration.even_out_coverage(network, held_out, splits[1]["theta"], prior)
    return network, history, surrogate_history
