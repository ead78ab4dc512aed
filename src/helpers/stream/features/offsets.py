"""What the networks read: a fixed-size summary of a sample of stars."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np

from helpers.dynamics.units import Array, single
from helpers.records import Recorded
from helpers.stream.features.arc_bins import bin_along_track
from helpers.stream.features.nodes import node_moments, node_shapes, node_tracks
from helpers.stream.model.simulator import simulate_array
from helpers.stream.model.streams import Stream
from helpers.survey.models import Survey, SurveyModel
from helpers.survey.stars import COLUMNS, DISTANCE, PHI1, PHI2, PM1, VR, Sample, in_window

_NEAR_PROGENITOR = 2.0  # deg
_MANY_STARS = 2000  # enough to show finer detail, and the shape of the stream's cross-section


class Features(Recorded, ABC):
    """Reduces a sample to an array of one size. Make your own as a frozen dataclass that derives from this."""

    #: Whether the first channel says which bins have stars, for a network that leaves out the rest.
    masked: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, sample: Sample, survey: Any) -> Array:
        """Shape (draws, bins, channels), for a ``sample`` that the ``survey`` took."""


@dataclass(frozen=True)
class Offsets(Features):
    """The default: each observable's offset from the unperturbed track, and its spread, at fixed nodes in phi1.

    Both are in units of the unperturbed width, through asinh and log, since kicks span decades.
    A node with few stars leans on its neighbours, so a gap is bridged and never flagged.
    """

    #: The range of phi1, deg.
    window: tuple[float, ...]
    #: For each of phi2, distance, pm1, pm2 and vr: its unperturbed value at every node.
    track: tuple[tuple[float, ...], ...]
    #: The unperturbed stream's width in each of those.
    widths: tuple[float, ...]
    #: Whether to add the skew and the peakedness of phi2.
    shapes: bool = False

    @classmethod
    @cache
    def of(cls, model: Stream, n_nodes: int = 40, shapes: bool = False) -> Self:
        """For the stream ``model``, with ``n_nodes`` across its window, and with phi2's ``shapes`` or not."""
        stars = in_window(simulate_array(None, 100_000, np.random.default_rng(0), model), model).astype(float)
        if stars.shape[1] < 100:
            raise ValueError(f"the unperturbed stream hardly enters the window {model.window}")
        fits = [np.polynomial.Legendre.fit(stars[PHI1], row, 6) for row in stars[1:]]
        nodes = np.linspace(model.window[0], model.window[1], n_nodes).clip(stars[PHI1].min(), stars[PHI1].max())
        widths = [float(np.std(row - fit(stars[PHI1]))) for row, fit in zip(stars[1:], fits, strict=True)]
        return cls(model.window, tuple(tuple(fit(nodes).tolist()) for fit in fits), tuple(widths), shapes)

    @cached_property
    def nodes(self) -> Array:
        """Their phi1, deg."""
        return np.linspace(self.window[0], self.window[1], len(self.track[0]))

    @cached_property
    def _track(self) -> Array:
        return np.array(self.track)

    def subtract_track(self, name: str, phi1: Array, values: Array) -> Array:
        """The ``values`` of the observable ``name``, less its unperturbed value at each ``phi1``."""
        return values - np.interp(phi1, self.nodes, self._track[COLUMNS.index(name) - 1])

    def guarded(self, features: Array) -> Array:
        """Those channels of some ``features`` that describe the stream, and not the survey."""
        return features

    def anchored(self, features: Array, survey: Any, model: Stream) -> Array:
        """Which nodes and observables of ``features`` the ``survey`` measures near the ``model``'s progenitor."""
        near = np.abs(self.nodes - model.progenitor[PHI1]) < _NEAR_PROGENITOR
        return np.outer(near, np.ones(len(survey.columns) - 1, bool))

    def _place(self, phi1: Array) -> Array:
        return (phi1 - self.window[0]) * ((len(self.nodes) - 1) / (self.window[1] - self.window[0]))

    def _shapes(self, sample: Sample, mean: Array, spread: Array) -> Array:
        """Those of phi2, from its mean and spread (draws, nodes) in widths."""
        shapes, width = np.empty((*mean.shape, 2)), self.widths[0]
        place, phi2 = self._place(sample.values[PHI1]), sample.values[PHI2]
        node_shapes(place, phi2, self._track[0] + width * mean, width * spread, shapes)
        return shapes

    def __call__(self, sample: Sample, survey: Any) -> Array:
        """Shape (draws, nodes, channels): a ``sample``'s offsets in the ``survey``'s columns, spreads, and shapes."""
        if not isinstance(survey, Survey):
            raise ValueError(f"Offsets take no missing values, which {survey.name} has: give it Tracks")
        place = self._place(sample.values[PHI1])
        rows = [COLUMNS.index(name) for name in survey.columns[1:]]
        moments = np.empty((len(rows), sample.draws, len(self.nodes), 2))
        for row, out in zip(rows, moments, strict=True):
            errors = place[:0] if sample.errors is None else sample.errors[row]
            node_moments(place, sample.values[row], errors, self._track[row - 1], self.widths[row - 1], out)
        mean = moments[..., 0]
        variance = np.maximum(moments[..., 1] - mean**2, 0).astype(single) + single(0.05)
        size = np.abs(mean).astype(single)
        asinh = np.copysign(
            np.log(size + np.sqrt(size * size + 1)), mean, dtype=single
        )  # numpy's own is not vectorised
        channels = np.moveaxis(np.concatenate([asinh, np.log(variance) / 2]), 0, -1)
        if self.shapes:
            channels = np.concatenate([channels, self._shapes(sample, mean[0], np.sqrt(variance[0]))], axis=-1)
        return channels.astype(np.float16, order="C")


@dataclass(frozen=True)
class Tracks(Offsets):
    """For samples of any size and errors: offsets that are smoothed as far as their noise requires.

    So one impact looks much the same through every survey, and what was not measured looks unperturbed. Further
    channels say how well each node is measured.
    """

    def guarded(self, features: Array) -> Array:
        """The offsets and the spreads among some ``features``."""
        return features[..., : 2 * len(self.widths)]

    def anchored(self, features: Array, survey: Any, model: Stream) -> Array:
        """As for `Offsets`, given ``features``, ``survey`` and ``model``; but only phi2, at nodes that have stars."""
        has_stars = features[:, 2 * len(self.widths)] > 0
        return super().anchored(features, survey, model) & np.outer(has_stars, np.array(COLUMNS[1:]) == "phi2")

    def fit(self, sample: Sample) -> Array:
        """A ``sample``'s offsets, spreads, counts and weights; shape (4, observables, nodes)."""
        place, errors = self._place(sample.values[PHI1]), sample.uncertainties.copy()
        # An error that is a share of the measured distance would give the most weight to stars scattered nearer.
        expected = np.interp(sample.values[PHI1], self.nodes, self._track[DISTANCE - 1])
        errors[DISTANCE] *= expected / np.maximum(sample.values[DISTANCE], expected / 2)
        return node_tracks(place, sample.values[1:], errors[1:], self._track, np.array(self.widths))

    def __call__(self, sample: Sample, survey: Any) -> Array:
        """A random ``survey``'s ``sample`` as (1, nodes, channels): offsets, spreads, counts, weights and shapes."""
        if isinstance(survey, Survey):
            raise ValueError(f"Tracks are for a RandomSurvey, and {survey.name} has one size: give it Offsets")
        offsets, spreads, counts, weights = self.fit(sample)
        amounts = counts[[PHI2 - 1, VR - 1]] + 0.3, weights[[DISTANCE - 1, PM1 - 1, VR - 1]] + 0.001
        shapes = self._shapes(sample, offsets[:1], spreads[:1])[0].T
        channels = np.concatenate([np.arcsinh(offsets), np.log(np.concatenate([spreads, *amounts])), shapes])
        return channels.T[None].astype(np.float16, order="C")


@dataclass(frozen=True)
class ArcBins(Features):
    """The paper's: means and standard deviations in equal bins of arc length, along a spline through the stars."""

    masked: ClassVar[bool] = True

    #: How many.
    n_bins: int = 50

    def __call__(self, sample: Sample, survey: Any) -> Array:
        """A ``survey``'s ``sample`` as (draws, bins, channels): whether a bin has stars, its means, its deviations."""
        if not isinstance(survey, Survey):
            raise ValueError(f"the paper's features take no errors and no missing values, which {survey.name} has")
        stars = sample.values[[COLUMNS.index(name) for name in survey.columns]]
        binned = (
            bin_along_track(np.ascontiguousarray(part), self.n_bins) for part in np.split(stars, sample.draws, axis=1)
        )
        return np.array([np.column_stack([bins.filled, bins.means, bins.deviations]) for bins in binned], single)


def features_for(survey: SurveyModel, model: Stream) -> Offsets:
    """The default features for a ``survey`` of the stream ``model``."""
    if not isinstance(survey, Survey):
        return Tracks.of(model, 48, True)
    return Offsets.of(model, 64, True) if (survey.n_stars or _MANY_STARS) >= _MANY_STARS else Offsets.of(model)
