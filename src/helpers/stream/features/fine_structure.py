"""Features of a stream's fine structure, for stars with no errors.

The stars that left at each pericentre lie on a thin sheet in phase space, and the stream's width is mostly the gaps
between those sheets. So a shift far smaller than the width shows, if each star is set against the sheet that it is on.
That is what the slope of the log density does, and its mean over stars is the best measure of a small shift.
The density is a mixture fitted to one simulated stream, so it serves only for impacts near that one.
"""

import numpy as np
from scipy.special import softmax

from helpers.dynamics.compiler import kernel
from helpers.dynamics.units import Array, single
from helpers.inference.mixture import FREEDOM, Mixture
from helpers.stream.features.offsets import Features
from helpers.survey.models import Survey
from helpers.survey.stars import COLUMNS, PHI1, Sample

_SEGMENTS, _COMPONENTS, _ITERATIONS = 24, 16, 20


@kernel
def _slopes(points: Array, whiteners: Array, heights: Array, slopes: Array) -> None:
    """Fill ``slopes`` (d, n), up to a factor, for ``points`` (d, n) and one segment's mixture."""
    d, n = points.shape
    z, base, total = np.empty((d, n), single), np.empty(n, single), np.full(n, single(1e-25))
    slopes[:] = 0
    for k in range(len(heights)):
        base[:] = 1
        for row in range(d):
            z[row] = whiteners[k, row, d]
            for column in range(row + 1):
                factor = whiteners[k, row, column]
                for i in range(n):
                    z[row, i] += factor * points[column, i]
            for i in range(n):
                base[i] += z[row, i] * z[row, i]
        for i in range(n):
            inverse = single(1) / base[i]
            cube = inverse * inverse * inverse
            density = heights[k] * cube * cube
            total[i] += density
            base[i] = density * inverse
        for row in range(d):
            for column in range(row + 1):
                factor = whiteners[k, row, column]
                for i in range(n):
                    slopes[column, i] += factor * z[row, i] * base[i]
    for row in range(d):
        for i in range(n):
            slopes[row, i] /= total[i]


class _Segment:
    """A short stretch of the reference stream, from its stars (d, n), phi1 first."""

    def __init__(self, stars: Array, rng: np.random.Generator) -> None:
        self.centre = stars.mean(axis=1, keepdims=True)
        moved = (stars - self.centre).astype(float)
        self.track = np.polynomial.polynomial.polyfit(moved[0], moved.T, 2).T.astype(single)
        self.track[0] = 0
        scales = self._offsets(stars).std(axis=1)
        mixture = Mixture.fit(self._offsets(stars).T / scales, _COMPONENTS, _ITERATIONS, rng)
        self.whiteners = (mixture.whiteners / np.append(scales, 1) / FREEDOM**0.5).astype(single)
        self.heights = softmax(mixture.log_heights).astype(single)
        # One direction is far the steepest, and would drown the others.
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(self._slopes(stars) * scales[1:, None])))
        self.balance = (axes / np.sqrt(variances)).T * scales[1:]

    def _offsets(self, stars: Array) -> Array:
        moved = stars - self.centre
        return moved - self.track @ np.array([np.ones_like(moved[0]), moved[0], moved[0] ** 2])

    def _slopes(self, stars: Array) -> Array:
        """Across the stream only. The slope along it would read density."""
        slopes = np.empty_like(stars, order="C")
        _slopes(np.ascontiguousarray(self._offsets(stars)), self.whiteners, self.heights, slopes)
        return slopes[1:]

    def __call__(self, stars: Array) -> Array:
        return self.balance @ self._slopes(stars).sum(axis=1) / (stars.shape[1] + 1)


class Sheets(Features):
    """The usual ``features``, flattened, and then the mean slopes in each segment of a ``reference`` stream (6, n)."""

    def __init__(self, features: Features, survey: Survey, reference: Array, rng: np.random.Generator) -> None:
        self.features, self.rows = features, [COLUMNS.index(name) for name in survey.columns]
        self.edges = np.quantile(reference[PHI1], np.arange(1, _SEGMENTS) / _SEGMENTS)
        self.segments = [_Segment(stars, rng) for stars in self._split(reference)]

    def _split(self, stars: Array) -> list[Array]:
        ordered = stars[self.rows].astype(single).take(stars[PHI1].argsort(), axis=1)
        return np.split(ordered, np.searchsorted(ordered[PHI1], self.edges), axis=1)

    def __call__(self, sample: Sample, survey: Survey) -> Array:
        """Shape (1, features), for one draw."""
        slopes = [segment(stars) for segment, stars in zip(self.segments, self._split(sample.values), strict=True)]
        return np.concatenate([self.features(sample, survey).ravel(), *slopes], dtype=single)[None]
