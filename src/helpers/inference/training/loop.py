"""Fit a network to simulations. For a posterior, minimise -log q(theta | x) (Nguyen et al. 2025, Eq. 3.1)."""

import copy
import io
import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from helpers.files import atomic
from helpers.inference.networks.conditional import Learner
from helpers.inference.training.device import best_device, fast_arithmetic, has_room, own_generators
from helpers.inference.training.schedule import Schedule
from helpers.inference.training.soap import Soap
from helpers.inference.training.spool import Spool

#: Lists with an entry per check: ``step``, ``seconds``, and the ``training`` and ``validation`` gains in nats.
History = dict[str, list[float]]

_OPTIMISERS: dict[str, Any] = {"soap": Soap, "adamw": torch.optim.AdamW}
_SCALER_EXAMPLES = 20_000

#: Makes so many examples: features (n, bins, channels) and points (n, d).
Synthetic = Callable[[int], tuple[Tensor, Tensor]]


class Examples(NamedTuple):
    """``features`` (simulations, draws of the noise, bins, channels), and the points (simulations, d) to predict.

    For a posterior, those are the parameters in the cube.
    """

    features: np.ndarray | Spool
    cube: np.ndarray


def _on_device(examples: Examples, name: str, device: torch.device) -> tuple[Tensor | Spool, Tensor]:
    """A GPU gets all the examples at once if it has room, and otherwise a batch at a time, from disk."""
    features, cube = examples.features, torch.as_tensor(examples.cube, dtype=torch.float32)
    parts = () if isinstance(features, Spool) else torch.as_tensor(features).split(4096)
    if not all(part.isfinite().all() for part in (cube, *parts)):
        raise ValueError(f"the {name} examples hold NaN or infinity")
    if device.type == "cpu":
        return features if isinstance(features, Spool) else torch.as_tensor(features), cube
    spool = (features if isinstance(features, Spool) else Spool([features])).to(device)
    return spool.whole() if has_room(device, spool.nbytes) else spool, cube.to(device)


@torch.no_grad()
def _mean_gain(network: Learner, features: Tensor | Spool, cube: Tensor) -> float:
    network.eval()
    batches = ((features[rows, 0], cube[rows]) for rows in torch.arange(len(cube), device=cube.device).split(1024))
    with own_generators(cube.device):
        torch.manual_seed(0)  # an objective that draws noise gets the same at every check
        return float(torch.cat([network.objective(x, theta) for x, theta in batches]).mean())


def _run_steps(
    network: Learner,
    optimiser: torch.optim.Optimizer,
    features: Tensor | Spool,
    cube: Tensor,
    schedule: Schedule,
    steps: range,
    seed: int,
    synthetic: Synthetic | None,
) -> Tensor:
    """Returns their mean gain. No step reads a number back from the device, so none waits for it."""
    network.train()
    total, shuffled_for = cube.new_zeros(()), None
    for step in steps:
        size = schedule.real_examples(step, len(cube)) if synthetic else min(schedule.batch_size, len(cube))
        epoch, batch = divmod(step, len(cube) // size)
        if epoch != shuffled_for:
            order = torch.as_tensor(np.random.default_rng([seed, epoch]).permutation(len(cube)), device=cube.device)
            shuffled_for = epoch
        rows = order[batch * size : (batch + 1) * size]
        x, points = features[rows, (rows + epoch) % features.shape[1]], cube[rows]
        if synthetic:
            x, points = map(torch.cat, zip((x, points), synthetic(schedule.batch_size - size), strict=True))
        gain = network.objective(x, points).mean()
        optimiser.zero_grad()
        (-gain).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.param_groups[0]["lr"] = schedule.rate(step)
        optimiser.step()
        total += gain.detach()
    return total / len(steps)


def train(
    network: Learner,
    training: Examples,
    validation: Examples,
    schedule: Schedule,
    seed: int = 0,
    checkpoint: Path | None = None,
    on_progress: Callable[[int], None] = lambda _: None,
    synthesiser: Callable[[Tensor | Spool, Tensor], Synthetic] | None = None,
) -> History:
    """Leave ``network`` on the CPU, with the weights that did best on ``validation``.

    If ``checkpoint`` exists, training resumes from it and ends just as an unbroken run would have.
    ``synthesiser`` is given the training examples, and returns a source of further examples.
    """
    device = best_device()
    train_set, check_set = (
        _on_device(training, "training", device),
        _on_device(validation, "validation", device),
    )
    network.to(device).fit_scaler(
        train_set[0][torch.arange(min(len(training.cube), _SCALER_EXAMPLES), device=device), 0]
    )
    synthetic = synthesiser(*train_set) if synthesiser else None
    optimiser = _OPTIMISERS[schedule.optimiser](
        network.parameters(), lr=schedule.learning_rate, weight_decay=schedule.weight_decay
    )
    history: History = {"step": [], "seconds": [], "training": [], "validation": []}
    best = network.state_dict()
    if checkpoint and checkpoint.exists():
        # Not onto the device: AdamW would leave its step counts there, and wait for each at every step.
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        network.load_state_dict(saved["network"])
        optimiser.load_state_dict(saved["optimiser"])
        history, best = saved["history"], saved["best"]

    stops = np.unique(np.linspace(0, schedule.steps, schedule.checks + 1).astype(int)).tolist()
    for check in range(len(history["step"]), len(stops) - 1):
        if check and check - 1 - np.argmax(history["validation"]) >= schedule.patience:
            break
        on_progress(stops[check])
        started = time.monotonic()
        with own_generators(device), fast_arithmetic(device, schedule.coarse):
            torch.manual_seed(int(np.random.SeedSequence([seed, check]).generate_state(1)[0]))
            steps = range(stops[check], stops[check + 1])
            gain = float(_run_steps(network, optimiser, *train_set, schedule, steps, seed, synthetic))
        held_out = _mean_gain(network, *check_set)
        if not (math.isfinite(gain) and math.isfinite(held_out)):
            raise FloatingPointError(f"the loss is not finite by step {stops[check + 1]}; try a lower learning rate")
        if held_out > max(history["validation"], default=-math.inf):
            best = copy.deepcopy(network.state_dict())
        seconds = max(history["seconds"], default=0) + time.monotonic() - started
        for column, value in zip(history.values(), (stops[check + 1], seconds, gain, held_out), strict=True):
            column.append(value)
        if checkpoint:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            # Through memory, since torch's own writer does not say when the disk is full.
            torch.save(state | {"history": history, "best": best}, content := io.BytesIO())
            with atomic(checkpoint) as scratch:
                scratch.write_bytes(content.getvalue())

    network.load_state_dict(best)
    network.cpu().eval()
    return history
