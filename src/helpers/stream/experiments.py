"""Controlled training runs, for the studies."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from helpers.dynamics.units import Array
from helpers.inference.diagnostics import LEVELS, tarp_curves
from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.conditional import Network
from helpers.inference.posterior import seeded_torch
from helpers.inference.ranks import coverage, ranks_of
from helpers.inference.threads import one_thread
from helpers.inference.training.schedule import Schedule
from helpers.parallel import gather
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.stream import datasets, training
from helpers.stream.campaign import Campaign
from helpers.stream.features.offsets import ArcBins, make_features
from helpers.stream.prior import PRIOR
from helpers.stream.scenarios import SURVEYS

#: `ideal_6d`, under the name that its paper's features are stored by.
PAPER_BINS = "ideal_6d_paper"
#: A network for short runs.
SMALL: dict[str, Any] = {"filters": (24, 36, 54), "width": 128, "depth": 3}
_SAMPLED_STREAMS, _SAMPLES, _BATCH = 2000, 100, 100
_PILOT_STEPS, _PILOT_STREAMS = 100, 4000
_MOST_SURROGATE_STEPS = 16_000


def store_streams(run: Run, name: str, campaign: Campaign, scenarios: Sequence[str]) -> Run:
    """Simulate and summarise a campaign, in a folder of its own."""
    streams = run.within(f"studies/{name}")
    datasets.store_campaign(streams, campaign, n_examples=0)
    surveys = [replace(SURVEYS["ideal_6d"], name=each) if each == PAPER_BINS else SURVEYS[each] for each in scenarios]
    features = {
        survey: ArcBins() if survey.name == PAPER_BINS else make_features("offsets", campaign.model, survey)
        for survey in surveys
    }
    datasets.store_shards(streams, features, run.settings["stream"]["draws"])
    return streams


@torch.no_grad()
def _score(network: Network, test: Mapping[str, Array]) -> dict[str, Any]:
    rng, features = np.random.default_rng(0), torch.as_tensor(test["features"][:, 0]).split(_BATCH)
    cubes = torch.as_tensor(PRIOR.to_cube(test["theta"]), dtype=torch.float32).split(_BATCH)
    gains = torch.cat([network.objective(*batch) for batch in zip(features, cubes, strict=True)]).numpy()
    with seeded_torch(rng):
        cube = torch.cat([network(batch).sample(_SAMPLES) for batch in features[: _SAMPLED_STREAMS // _BATCH]], 1)
    samples, truths = PRIOR.wrap(PRIOR.from_cube(cube.numpy())), test["theta"][:_SAMPLED_STREAMS]
    curve = tarp_curves(samples.swapaxes(0, 1), truths, PRIOR, rng, n_bootstrap=1)[0]
    return {
        "gain": gains.mean(),
        "gain_error": gains.std() / np.sqrt(len(gains)),
        "tarp_mse": np.mean((curve - LEVELS) ** 2),
        "coverage": coverage(ranks_of(truths, samples, PRIOR, rng), 0.68).mean(),
    }


@dataclass(frozen=True)
class Experiment:
    """One network, trained on stored ``streams``; on the first ``n_streams`` of them, if that is given."""

    streams: Run
    scenario: str
    architecture: Architecture
    schedule: Schedule
    surrogate_steps: int = 0
    n_streams: int | None = None

    @classmethod
    def ours(cls, streams: Run, scenario: str, steps: int, surrogate_steps: int = 0, **sizes: Any) -> Experiment:
        """The default network, as the profile has it but for ``sizes``."""
        settings, (survey, features) = streams.settings["stream"], datasets.load_features(streams, scenario)
        chain = training.chain_for(
            survey, features, datasets.feature_shape(streams, scenario), PRIOR, settings["sizes"] | sizes
        )
        return cls(streams, scenario, chain, training.schedule_for(steps, settings["batch_size"]), surrogate_steps)

    @classmethod
    def papers(cls, streams: Run, steps: int) -> Experiment:
        transformer = Architecture("transformer", datasets.feature_shape(streams, PAPER_BINS), PRIOR.cube_periodic)
        return cls(streams, PAPER_BINS, transformer, Schedule.paper(steps))

    def _splits(self) -> list[dict[str, Array]]:
        training, validation = (
            datasets.load_split(self.streams, self.scenario, split) for split in ("training", "validation")
        )
        return [{key: rows[: self.n_streams] for key, rows in training.items()}, validation]

    def _keep(self, what: str, make: Callable[[Path], Mapping[str, Any]], *others: Run) -> dict[str, Any]:
        inputs = [streams.current(stream_jobs.features_name(self.scenario)) for streams in (self.streams, *others)]
        parameters = {name: value for name, value in vars(self).items() if name != "streams"}
        parameters["inputs"] = [each.key for each in inputs]
        result = self.streams.open(f"{what}/{self.scenario}", parameters, [], stream_jobs.EXPERIMENT_SOURCES)
        return {name: array.tolist() for name, array in result.arrays(partial(make, result.folder)).items()}

    def pace(self) -> tuple[float, float]:
        """The seconds that a step takes the network and the surrogate on one core, from a short run."""

        def time_it(_: Path) -> dict[str, float]:
            pilot, validation = replace(self, n_streams=_PILOT_STREAMS)._splits()
            splits = [pilot, {key: rows[:10] for key, rows in validation.items()}]
            schedule = replace(self.schedule, steps=_PILOT_STEPS, checks=2)
            surrogate_steps = _PILOT_STEPS if self.surrogate_steps else 0
            own, surrogate = training.learn(self.architecture, schedule, surrogate_steps, splits, PRIOR)[1:]
            # The first steps are slow.
            return {
                name: float(np.diff(np.interp([_PILOT_STEPS / 2, _PILOT_STEPS], each["step"], each["seconds"]))[0])
                / (_PILOT_STEPS / 2)
                for name, each in (("network", own), ("surrogate", surrogate))
                if each
            }

        with one_thread():
            paces = self._keep("pace", time_it)
        return paces["network"], paces.get("surrogate", 0.0)

    def outcome(self, also_on: Run | None = None) -> dict[str, Any]:
        """Its cost, its history, and how it does on the test streams. An interrupted run resumes.

        Its scores on the test streams of ``also_on`` have names that start with ``other_``.
        """
        tests = {"": self.streams} | ({"other_": also_on} if also_on else {})

        def make(folder: Path) -> dict[str, Any]:
            network, history, surrogate = training.learn(
                self.architecture, self.schedule, self.surrogate_steps, self._splits(), PRIOR, folder=folder
            )
            seconds = np.add(history["seconds"], surrogate["seconds"][-1] if surrogate else 0)
            found = {"steps": history["step"][-1], "seconds": seconds[-1]}
            found |= {"history": np.array([seconds, history["training"], history["validation"]])}
            for prefix, streams in tests.items():
                scores = _score(network, datasets.load_split(streams, self.scenario, "test"))
                found |= {prefix + name: value for name, value in scores.items()}
            return found

        return {"scenario": self.scenario} | self._keep("outcome", make, *tests.values())


def steps_within(seconds: float, pace: tuple[float, float]) -> tuple[int, int]:
    """The steps of the network and of its surrogate that fill a budget. They take as many, up to a cap."""
    surrogate_steps = min(round(seconds / sum(pace)), _MOST_SURROGATE_STEPS) if pace[1] else 0
    return max(round((seconds - surrogate_steps * pace[1]) / pace[0]), 1), surrogate_steps


def outcomes(experiments: Sequence[Experiment], also_on: Run | None = None) -> list[dict[str, Any]]:
    """Each on a core of its own."""
    return gather([partial(each.outcome, also_on) for each in experiments], "experiments")


def core_seconds(rows: Sequence[Mapping[str, Any]], *streams: Run) -> float:
    """What some outcomes cost, with their streams."""
    campaigns = map(datasets.load_campaign, streams)
    return sum(row["seconds"] for row in rows) + sum(campaign.cost(campaign.sizes) for campaign in campaigns)
