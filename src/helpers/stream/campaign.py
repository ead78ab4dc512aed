"""Sets of simulations, defined by seeds alone. Any worker can remake any of them, so stars are never stored."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from helpers.dynamics.units import Array
from helpers.records import Recorded
from helpers.stream.features.offsets import Features
from helpers.stream.model.impact import Impact
from helpers.stream.model.simulator import simulate_array
from helpers.stream.model.streams import AAU, Stream
from helpers.stream.prior import PRIOR, Prior
from helpers.survey.models import SurveyModel
from helpers.survey.stars import in_window

#: The thin streams are more training streams, with just the stars that a small sample needs.
SPLITS = ("training", "validation", "test", "thin")
TRAINING_SPLITS = ("training", "thin")


@dataclass(frozen=True)
class Campaign(Recorded):
    """An endless supply of streams, each hit by an impact from the prior, and each with fresh stars.

    Its methods take a ``split``, which is "training", "validation", "test" or "thin", and an ``index`` in that.
    """

    #: The stream, in its Galaxy.
    model: Stream = AAU
    #: What the impacts are drawn from.
    prior: Prior = PRIOR
    #: The stars released in each stream, of which some fall outside the window.
    n_stars: int = 12_000
    #: Sets every impact, star and error.
    seed: int = 0
    #: The same for the "thin" split: more training streams, which are cheap, and enough for a small sample.
    thin_stars: int = 700

    def rng(self, split: str, index: int, purpose: str) -> np.random.Generator:
        """A generator of its own for each ``split``, ``index`` and ``purpose``, so that none can overlap."""
        if split not in SPLITS:
            raise ValueError(f"unknown split {split!r}; choose from {', '.join(SPLITS)}")
        key = (SPLITS.index(split), int(index), zlib.crc32(purpose.encode()))
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def theta(self, split: str, index: int) -> Array:
        """The point of the prior behind stream ``index`` of a ``split``."""
        return self.prior.sample(self.rng(split, index, "impact"))

    def impact(self, split: str, index: int) -> Impact:
        """What hit stream ``index`` of a ``split``."""
        return self.prior.impact(self.theta(split, index))

    def stars(self, split: str, index: int) -> Array:
        """The true stars in the window of stream ``index`` of a ``split``; shape (6, n), in random order."""
        n_stars = min(self.thin_stars, self.n_stars) if split == "thin" else self.n_stars
        stars = simulate_array(self.impact(split, index), n_stars, self.rng(split, index, "stars"), self.model)
        return in_window(stars, self.model)

    @cached_property
    def _latest(self) -> dict[tuple[str, int], tuple[Array, Array]]:
        return {}

    def simulation(self, split: str, index: int) -> tuple[Array, Array]:
        """`theta` and `stars` of stream ``index`` of a ``split``. The last is kept, for the next survey to observe."""
        if (found := self._latest.get((split, index))) is None:
            self._latest.clear()
            found = self._latest[split, index] = self.theta(split, index), self.stars(split, index)
        return found[0].copy(), found[1].copy()


@dataclass(frozen=True)
class Observer(Recorded):
    """Makes the rows of a dataset: a campaign's streams, seen by a survey, and reduced to features.

    A row has ``theta``, the ``features`` of shape (draws, bins, channels), and the first sample's size, ``n_stars``.
    """

    #: Observers that are given the same one simulate each stream once between them.
    campaign: Campaign
    #: A `Survey`, a `RandomSurvey`, or your own.
    survey: SurveyModel
    #: `features_for` gives the default.
    features: Features
    #: The samples taken of each training stream, each with fresh noise. The other splits have one.
    draws: int = 1
    #: Sees the "training" split in place of the survey, as when the thin streams give all the small samples.
    training_survey: SurveyModel | None = None

    def __call__(self, split: str, index: int) -> dict[str, Any]:
        """The row of stream ``index`` of a ``split``."""
        theta, stars = self.campaign.simulation(split, index)
        survey = self.training_survey if self.training_survey and split == "training" else self.survey
        rng, draws = self.campaign.rng(split, index, survey.name), self.draws if split in TRAINING_SPLITS else 1
        samples = survey.samples(stars, self.campaign.model, rng, draws)
        features = np.concatenate([self.features(sample, survey) for sample in samples])
        return {"theta": theta, "features": features, "n_stars": samples[0].size}
