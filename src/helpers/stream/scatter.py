"""Whether an estimator that takes the model for exact can explain a sample's scatter.

Strong impacts heat a stream too, so in a small sample the `guard`'s features of a hot stream look like theirs. Star by
star they do not: some stream from the posterior must be as hot as the stars, and fit them as well as a quiet, hot one.
"""

from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.inference.posterior import Density
from helpers.stream import mimicry
from helpers.stream.measuring import Sample
from helpers.stream.members import offsets_from_track
from helpers.stream.scenarios import COLUMNS
from helpers.stream.sites import Sites
from helpers.stream.sky import PHI1

#: In sigma, over all the observables: how much more the stars may scatter about the quiet stream than its own do.
_TOO_HOT = 4.0
#: The same about the posterior's best stream, which is only near the truth. Stars with no errors resolve that better.
_TOO_FAR, _TOO_FAR_IF_EXACT = 5.5, 10.0
#: The error of the log of a mean distance: for one star, and from the simulated stream's own roughness.
_ERROR, _LEAST_ERROR = 0.9, 0.04
_MARGIN = 5.0  # nats that a quiet, hot stream may win by
_HEATS = np.r_[0, np.geomspace(0.3, 100, 30)][:, None]  # those tried, in widths
_FREEDOM, _FARTHEST = 8.0, 4.0  # of a Student's t; and sigmas. Both keep a few stray stars from counting.
_MOST_STARS = 1000
_BATCHES = (2, 6, 16, 40)  # of streams; most samples need only the first


class _Match(NamedTuple):
    #: (streams, observables): the excess of scatter in sigma.
    excess: Array
    #: For each stream: the log likelihood, and the same at the best of the extra dispersions that were tried.
    likelihood: Array
    heated: Array

    @property
    def least_excess(self) -> float:
        return float(np.linalg.norm(self.excess, axis=1).min())


def _match(sample: Sample, seen: Array, streams: mimicry.Streams, heats: Array) -> _Match:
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


def unexplained(sample: Sample, density: Density, sites: Sites) -> list[str]:
    """The observables in which the stars leave the unperturbed stream, unless an impact of ``density`` explains it."""
    rng, model, sample = np.random.default_rng(0), sites.model, _best_measured(sample)
    seen = offsets_from_track(sample.values, model)
    quiet = _match(sample, seen, mimicry.quiet(model), _HEATS)
    if quiet.least_excess < _TOO_HOT:
        return []
    hot_enough = likely = False
    limit = _TOO_FAR if sample.errors is not None and sample.errors.any() else _TOO_FAR_IF_EXACT
    for size in _BATCHES:
        subhaloes = [sites.subhalo(theta) for theta in density.draw(size, rng).theta]
        hit = _match(sample, seen, mimicry.streams_for(sample, subhaloes, model, rng), _HEATS[:1])
        hot_enough |= hit.least_excess < limit
        likely |= hit.likelihood.max() > quiet.heated[0] - _MARGIN
        if hot_enough and likely:
            return []
    return np.compress(quiet.excess[0] > quiet.excess[0].max() / 3, COLUMNS[1:]).tolist()
