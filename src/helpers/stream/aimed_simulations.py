"""Refinement's simulations: samples like one that was observed, from impacts that may have made it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.inference.posterior import Density
from helpers.inference.refinement.rounds import Simulated
from helpers.parallel import batches, gather
from helpers.stream.campaign import Campaign, Observer
from helpers.stream.features.fine_structure import Sheets
from helpers.stream.features.offsets import Features
from helpers.stream.model.streams import Stream
from helpers.stream.prior import Prior
from helpers.survey.models import Survey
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
class _Aimed(Campaign):
    """Its impacts are given, one a row, and not drawn from the prior."""

    points: Array = field(kw_only=True)

    def theta(self, split: str, index: int) -> Array:
        return self.points[index]


def _rows(observers: Sequence[Observer], indices: range) -> Array:
    return np.array([np.hstack([each("training", k)["features"].ravel() for each in observers]) for k in indices])


@dataclass(frozen=True)
class LookAlikes:
    model: Stream
    prior: Prior
    parts: Sequence[Part]
    #: The amortised posterior, from each part's features.
    density: Callable[..., Density]

    def __call__(self, theta: Array, guess: Array, rng: np.random.Generator) -> Simulated:
        """On every core. Stars are independent, so only enough are released to fill the samples."""
        reference = _Aimed(self.model, self.prior, _REFERENCE_STARS, int(rng.integers(2**63)), points=guess[None])
        stars = reference.stars("validation", 0)
        visible = [part.survey.select(stars, self.model, rng).shape[1] / stars.shape[1] for part in self.parts]
        wanted = sum(part.sample.size / share for part, share in zip(self.parts, visible, strict=True))
        n_stars = round(_SPARE * wanted / max(stars.shape[1] / _REFERENCE_STARS, _LEAST_SHARE)) + _SPARE_STARS
        aimed, observers, observed = replace(reference, n_stars=n_stars, points=theta), [], []
        for survey, features, sample, _ in self.parts:
            blurred = survey.noisy_columns or survey.nuisances
            features = features if blurred else Sheets(features, survey, stars, rng)
            observers.append(Observer(aimed, replace(survey, n_stars=sample.size), features))
            observed.append(features(sample, survey).ravel())
        simulated = gather([partial(_rows, observers, rows) for rows in batches(len(theta), _SHARD_SIZE)], "shards")

        def amortised(row: Array) -> Density:
            pieces = zip(np.split(row, np.cumsum([len(each) for each in observed])), self.parts, strict=False)
            return self.density(*(piece[: part.features.size].reshape(part.features.shape) for piece, part in pieces))

        return Simulated(np.concatenate(observed), np.concatenate(simulated), amortised)
