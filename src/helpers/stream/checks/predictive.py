"""The posterior predictive check: do streams simulated from the posterior pass through the data?

Each observable is averaged in segments of phi1. The data's misfit is their chi-squared from the nearest stream, which
allows for the errors, the stream's own width, an extra dispersion that is fitted, and `Nuisances`' smooth offsets.
It is set against the misfits of the streams themselves, each given such noise and measured from the others. A plain
chi-squared would not do: a large sample tells apart streams that a wide but honest posterior does not.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander

from helpers.dynamics.units import Array
from helpers.stream.checks.matched_streams import Streams
from helpers.stream.members import offsets_from_track
from helpers.stream.model.streams import Stream
from helpers.survey.nuisances import ORDERS, Nuisances
from helpers.survey.stars import COLUMNS, PHI1, Sample

_SEGMENTS, _REPLICAS = 16, 500
# Multiples of the worst replica's misfit, and of the most dispersion that the estimator allows for.
_POOR_FIT, _TOO_HOT = 1.3, 1.5
_FREEDOM = 8.0  # of the Student's t that discounts interlopers
_DISPERSIONS = np.linspace(0, 3, 61)[:, None]  # those tried, as multiples of the most that is allowed for
_BEST_STREAMS = 0.1  # the quantile of the dispersions that is quoted, since a wrong track inflates them


class FitCheck(NamedTuple):
    """Whether streams from the posterior pass through the stars.

    The observables are phi2, distance, pm1, pm2 and vr, in their own units. One that was not measured has NaN.
    """

    #: The phi1 at which the tracks are given, deg.
    nodes: Array
    #: (streams, observables, nodes): the offset from the unperturbed track, with the fitted smooth offset added.
    tracks: Array
    #: The offsets (6, n) of some of the first stream's stars, shifted likewise; the first row is phi1.
    example: Array
    #: The most extra dispersion that the estimator allows for, in each observable.
    allowed: Array
    #: The extra dispersion that the best streams need.
    dispersions: Array
    #: The chance of a worse fit.
    p_values: Array
    #: The stars' misfit, over the worst of those that the streams have from each other.
    misfits: Array

    def problems(self) -> list[str]:
        """Each way in which the stars are not what the estimator was trained on, in words."""
        poor, hot = self.misfits > _POOR_FIT, self.dispersions > _TOO_HOT * self.allowed
        return [
            *(f"the track in {name} is not reproduced" for name in np.compress(poor, COLUMNS[1:])),
            *(f"the scatter in {name} is more than is allowed for" for name in np.compress(hot, COLUMNS[1:])),
        ]


def _smooth(along: Array, size: float) -> Array:
    """The shapes of an observable's smooth offsets, each at its typical size. ``along`` runs from -1 to 1."""
    return legvander(along, len(ORDERS) - 1) * size * ORDERS


def _fit_flaws(basis: Array, residuals: Array, variances: Array, allowed: float) -> tuple[Array, float, Array]:
    """The coefficients of the smooth offset, the extra dispersion, and each star's weight."""
    trials = _DISPERSIONS * allowed
    weights = 1 / (variances + allowed**2)
    for _ in range(3):
        terms = np.linalg.solve(basis.T * weights @ basis + np.eye(basis.shape[1]), basis.T @ (weights * residuals))
        squares, totals = (residuals - basis @ terms) ** 2, variances + trials**2
        best = np.argmin((np.log(totals) + (_FREEDOM + 1) * np.log1p(squares / totals / _FREEDOM)).sum(axis=1))
        weights = (_FREEDOM + 1) / (_FREEDOM * totals[best] + squares)
    return terms, float(trials[best, 0]), weights


def _test(
    along: Array, residuals: Array, weights: Array, basis: Array, rng: np.random.Generator
) -> tuple[float, float]:
    """From the stars' residuals about each stream, their p-value, and their misfit over the worst replica's."""
    segments = ((along + 1) / 2 * _SEGMENTS).astype(int)
    averaging = (np.unique(segments)[:, None] == segments) * weights
    precisions = averaging.sum(axis=1)
    averaging /= precisions[:, None]
    root = np.linalg.cholesky(np.diag(1 / precisions) + averaging @ basis @ (averaging @ basis).T)
    streams = np.linalg.solve(root, averaging @ residuals.T).T  # in units of the noise, with the data at the origin
    sources = np.arange(_REPLICAS) % len(streams)
    replicas = streams[sources] + rng.standard_normal((_REPLICAS, len(precisions)))
    distances = ((replicas[:, None] - streams) ** 2).sum(axis=2)
    distances[np.arange(_REPLICAS), sources] = np.inf
    ours, theirs = (streams**2).sum(axis=1).min(), distances.min(axis=1)
    return (1 + (theirs >= ours).sum()) / (1 + _REPLICAS), ours / theirs.max()


def check(sample: Sample, streams: Streams, model: Stream, nuisances: Nuisances, rng: np.random.Generator) -> FitCheck:
    """Set two or more streams from the posterior against the sample."""
    seen, phi1 = offsets_from_track(sample.values, model), sample.values[PHI1]
    nodes, tracks, example = streams.nodes, streams.tracks.copy(), streams.example.copy()
    found = np.full((3, len(seen)), np.nan)
    for k in np.flatnonzero(np.isfinite(seen).any(axis=1)).tolist():
        has = np.isfinite(seen[k])
        along = np.interp(phi1[has], model.window, (-1, 1))
        means, widths = streams.at(k, phi1[has])
        basis, allowed = _smooth(along, nuisances.offsets[k]), nuisances.most_dispersion[k]
        residuals, variances = seen[k, has] - means, widths**2 + sample.uncertainties[k + 1, has] ** 2
        fits = [_fit_flaws(basis, *each, allowed) for each in zip(residuals, variances, strict=True)]
        terms, dispersions, weights = map(np.array, zip(*fits, strict=True))
        tested = _test(along, residuals, np.median(weights, axis=0), basis, rng)
        found[:, k] = np.quantile(dispersions, _BEST_STREAMS), *tested
        shifts = terms @ _smooth(np.linspace(-1, 1, len(nodes)), nuisances.offsets[k]).T
        tracks[:, k] += shifts
        example[k + 1] += np.interp(example[PHI1], nodes, shifts[0])
    return FitCheck(nodes, tracks, example, np.array(nuisances.most_dispersion), *found)
