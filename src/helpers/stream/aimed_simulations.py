"""Refinement's simulations: samples like one that was observed, from impacts that may have made it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.inference.posterior import Density
from helpers.inference.refinement.rounds import Simulated
from helpers.parallel import gather, shards
from helpers.stream.campaign import Aimed
from helpers.stream.features.fine_structure import Sheets
from helpers.stream.features.offsets import Features, Summariser
from helpers.stream.model.streams import Stream
from helpers.stream.scenarios import Survey
from helpers.survey.stars import Sample

_SHARD_SIZE, _REFERENCE_STARS = 125, 150_000
_SPARE, _SPARE_STARS, _LEAST_SHARE = 1.03, 40, 0.2


class Part(NamedTuple):
    """One survey's share of an observation."""

    survey: Survey
    summariser: Features
    sample: Sample
    features: Array


@dataclass(frozen=True)
class LookAlikes:
    model: Stream
    parts: Sequence[Part]
    #: The amortised posterior, from each part's features.
    density: Callable[..., Density]

    def __call__(self, theta: Array, guess: Array, rng: np.random.Generator) -> Simulated:
        """On every core. Stars are independent, so only enough are released to fill the samples."""
        reference = Aimed({}, int(rng.integers(2**63)), _REFERENCE_STARS, self.model, points=guess[None])
        stars = reference.stars("validation", 0)
        summarisers: dict[Survey, Summariser] = {
            replace(survey, n_stars=sample.values.shape[1]): (
                summariser if survey.noisy_columns else Sheets(summariser, survey, stars, rng)
            )
            for survey, summariser, sample, _ in self.parts
        }
        wanted = sum(part.sample.values.shape[1] for part in self.parts)
        n_stars = round(_SPARE * wanted / max(stars.shape[1] / _REFERENCE_STARS, _LEAST_SHARE)) + _SPARE_STARS
        aimed, once = replace(reference, n_stars=n_stars, points=theta), dict.fromkeys(summarisers, 1)
        tasks = [
            partial(aimed.featurise, "training", rows, summarisers, once)
            for rows in shards("", len(theta), _SHARD_SIZE).values()
        ]
        features = [
            np.hstack([each["features"].reshape(len(each["theta"]), -1) for each in shard.values()])
            for shard in gather(tasks, "shards")
        ]
        observed = [
            summariser(part.sample, part.survey, 1).ravel()
            for summariser, part in zip(summarisers.values(), self.parts, strict=True)
        ]

        def amortised(row: Array) -> Density:
            pieces = zip(np.split(row, np.cumsum([len(each) for each in observed])), self.parts, strict=False)
            return self.density(*(piece[: part.features.size].reshape(part.features.shape) for piece, part in pieces))

        return Simulated(np.concatenate(observed), np.concatenate(features), amortised)
