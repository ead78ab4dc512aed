"""Simulated streams to set a sample against."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.stream.features.offsets import Tracks
from helpers.stream.model.impact import Impact
from helpers.stream.model.simulator import simulate_array
from helpers.stream.model.streams import Stream
from helpers.survey.stars import Sample, in_window

_NODES, _STARS, _QUIET_STARS = 96, 4000, 100_000
_CHOICES = 3  # the simulated stars for each real one


class Streams(NamedTuple):
    nodes: Array
    #: (streams, observables, nodes): each one's offset from the unperturbed track, and its spread about that.
    tracks: Array
    spreads: Array

    def at(self, k: int, phi1: Array) -> Array:
        """One observable's tracks and spreads at some stars; shape (2, streams, stars)."""
        return np.array(
            [[np.interp(phi1, self.nodes, row) for row in each[:, k]] for each in (self.tracks, self.spreads)]
        )


def _simulate(impacts: Sequence[Impact | None], n_stars: int, model: Stream, rng: np.random.Generator) -> Streams:
    fitter = Tracks.of(model, _NODES)
    tracks, spreads = np.empty((2, len(impacts), len(fitter.widths), _NODES))
    for draw, impact in reversed(list(enumerate(impacts))):
        stars = in_window(simulate_array(impact, n_stars, rng, model), model).astype(float)
        tracks[draw], spreads[draw] = fitter.fit(Sample(stars, np.zeros_like(stars)))[:2] * np.c_[[*fitter.widths]]
    return Streams(fitter.nodes, tracks, spreads)


def streams_for(sample: Sample, impacts: Sequence[Impact], model: Stream, rng: np.random.Generator) -> Streams:
    """One for each impact, from more stars than the sample has."""
    return _simulate(impacts, max(_STARS, _CHOICES * sample.values.shape[1]), model, rng)


@cache
def quiet(model: Stream) -> Streams:
    """The one with no impact."""
    return _simulate([None], _QUIET_STARS, model, np.random.default_rng(0))
