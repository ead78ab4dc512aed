"""Whether an estimator that takes the model for exact can explain a sample's scatter.

Strong impacts heat a stream too, so in a small sample the `guard`'s features of a hot stream look like theirs. Star by
star they do not: some stream from the posterior must be as hot as the stars, and fit them as well as a quiet one
that is hot, or tilted as in another Galaxy.
"""

from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.inference.posterior import Density
from helpers.stream.checks import matched_streams
from helpers.stream.features.offsets import Offsets
from helpers.stream.members import offsets_from_track
from helpers.stream.model.streams import Stream
from helpers.stream.prior import Prior
from helpers.survey.stars import COLUMNS, PHI1, Sample

#: In sigma, over all the observables: how much more the stars may scatter about the quiet stream than its own do.
_TOO_HOT = 4.0
#: The same about the posterior's best stream, which is only near the truth. Stars with no errors resolve that better.
_TOO_FAR, _TOO_FAR_IF_EXACT = 5.5, 10.0
#: The error of the log of a mean distance: for one star, and from the simulated stream's own roughness.
_ERROR, _LEAST_ERROR = 0.9, 0.04
#: Nats that a quiet, hot stream may win by. One that is also tilted is like a distant impact, and may win by more,
#: and more again for each measured value, since a posterior's streams are only near the truth.
_MARGIN, _TILTED_MARGIN, _MARGIN_PER_VALUE = 5.0, 15.0, 0.06
_HEATS = np.r_[0, np.geomspace(0.3, 100, 30)][:, None]  # those tried, in widths
_FREEDOM, _FARTHEST = 8.0, 4.0  # of a Student's t; and sigmas. Both keep a few stray stars from counting.
_MOST_STARS = 1000
_BATCHES = (2, 6, 16, 40)  # of streams; most samples need only the first
#: More, if some stream fits but none is hot enough: of a torn stream's posterior, only one in twenty may be.
_MORE_BATCHES = (64, 128)


class _Match(NamedTuple):
    #: (streams, observables): the excess of scatter in sigma.
    excess: Array
    #: For each stream: the log likelihood, and the same at the best of the extra dispersions that were tried.
    likelihood: Array
    heated: Array

    @property
    def least_excess(self) -> float:
        return float(np.linalg.norm(self.excess, axis=1).min())


def _match(sample: Sample, seen: Array, streams: matched_streams.Streams, heats: Array) -> _Match:
    assert sample.errors is not None
    excess, (likelihood, heated) = np.zeros(streams.tracks.shape[:2]), np.zeros((2, len(streams.tracks)))
    for k in np.flatnonzero(np.isfinite(seen).any(axis=1)).tolist():
        has = np.isfinite(seen[k])
        means, widths = streams.at(k, sample.values[PHI1, has])
        squares, variances = (seen[k, has] - means) ** 2, widths**2 + sample.errors[k + 1, has] ** 2
        distance = np.sqrt(squares / variances).clip(max=_FARTHEST).mean(axis=1) * np.sqrt(np.pi / 2)
        excess[:, k] = np.log(distance.clip(min=1)) / np.hypot(_ERROR / np.sqrt(has.sum()), _LEAST_ERROR)
        totals = variances[:, None] + (np.median(widths) * heats) ** 2
        logs = -(np.log(totals) + (_FREEDOM + 1) * np.log1p(squares[:, None] / totals / _FREEDOM)).sum(axis=2) / 2
        likelihood, heated = likelihood + logs[:, 0], heated + logs.max(axis=1)
    return _Match(excess, likelihood, heated)


def _best_measured(sample: Sample) -> Sample:
    """Of a large sample, those with the most observables, and otherwise an even share."""
    assert sample.errors is not None
    along = sample.values[PHI1].argsort()
    order = along[np.random.default_rng(0).permutation(len(along))]
    kept = order[np.isnan(sample.values[:, order]).sum(axis=0).argsort(stable=True)[:_MOST_STARS]]
    return Sample(sample.values[:, kept], sample.errors[:, kept])


def _untilted(sample: Sample, seen: Array, model: Stream) -> Array:
    """The offsets, each less its best straight line."""
    assert sample.errors is not None
    rest, line = seen.copy(), np.vander(sample.values[PHI1], 2)
    for offsets, errors, width in zip(rest, sample.errors[1:], Offsets.of(model).widths, strict=True):
        has, sigmas = np.isfinite(offsets), np.hypot(errors, width)
        offsets -= line @ np.linalg.lstsq((line / sigmas[:, None])[has], (offsets / sigmas)[has])[0]
    return rest


def unexplained(sample: Sample, density: Density, model: Stream, prior: Prior) -> list[str]:
    """The observables in which the stars leave the unperturbed stream, unless an impact of ``density`` explains it."""
    rng, sample = np.random.default_rng(0), _best_measured(sample)
    seen = offsets_from_track(sample.values, model)
    quiet = _match(sample, seen, matched_streams.quiet(model), _HEATS)
    if quiet.least_excess < _TOO_HOT:
        return []
    tilted = _match(sample, _untilted(sample, seen, model), matched_streams.quiet(model), _HEATS)
    margin = _TILTED_MARGIN + _MARGIN_PER_VALUE * np.isfinite(seen).sum()
    to_beat = max(quiet.heated[0] - _MARGIN, tilted.heated[0] - margin)
    hot_enough = likely = False
    limit = _TOO_FAR if sample.errors is not None and sample.errors.any() else _TOO_FAR_IF_EXACT
    for size in (*_BATCHES, *_MORE_BATCHES):
        if size in _MORE_BATCHES and not likely:
            break
        impacts = [prior.impact(theta) for theta in density.draw(size, rng).theta]
        hit = _match(sample, seen, matched_streams.streams_for(sample, impacts, model, rng), _HEATS[:1])
        hot_enough |= hit.least_excess < limit
        likely |= hit.likelihood.max() > to_beat
        if hot_enough and likely:
            return []
    return np.compress(quiet.excess[0] > quiet.excess[0].max() / 3, COLUMNS[1:]).tolist()
