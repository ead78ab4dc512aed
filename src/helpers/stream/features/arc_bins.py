"""The paper's features: a spline track, and means and standard deviations in bins along it (its section 3.1)."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline

from helpers.dynamics.compiler import kernel
from helpers.dynamics.units import Array
from helpers.survey.stars import PHI1, PHI2

_VERTICES = 256


@kernel
def _bin_moments(values: Array, bins: Array, n_bins: int) -> tuple[Array, Array, Array]:
    """Counts, and each row's means and standard deviations, shape (n_bins, rows)."""
    counts, sums, squares = np.zeros(n_bins), np.zeros((n_bins, len(values))), np.zeros((n_bins, len(values)))
    for i, b in enumerate(bins):
        counts[b] += 1
        for row in range(len(values)):
            value = float(values[row, i])
            sums[b, row] += value
            squares[b, row] += value * value
    divisor = np.maximum(counts, 1).reshape(-1, 1)
    means = sums / divisor
    return counts, means, np.sqrt(np.maximum(squares / divisor - means**2, 0))


def _even_bins(place: Array, n_bins: int) -> Array:
    low, span = place.min(), np.ptp(place)
    return np.minimum(((place - low) * (n_bins / span if span > 1e-9 else 0)).astype(np.intp), n_bins - 1)


def fit_track(stars: Array, n_bins: int) -> Array:
    """Points (2, m) along a cubic spline through the mean position in each phi1 bin that has two stars."""
    counts, means, _ = _bin_moments(stars[:2], _even_bins(stars[PHI1], n_bins), n_bins)
    knots = means[counts >= 2]
    if len(knots) < 2:
        knots = means[counts >= 1]
    phi1 = np.linspace(stars[PHI1].min(), stars[PHI1].max(), _VERTICES, dtype=float)
    if len(knots) < 2:
        return np.array([phi1, np.full_like(phi1, knots[0, PHI2])])
    # Between and beyond sparse knots a cubic can swing by degrees: hold it within the stars' own range.
    phi2 = CubicSpline(knots[:, PHI1], knots[:, PHI2], bc_type="natural")(phi1.clip(*knots[[0, -1], PHI1]))
    return np.array([phi1, phi2.clip(stars[PHI2].min(), stars[PHI2].max())])


@kernel
def _arc_lengths(stars: Array, track: Array) -> Array:
    """How far along the track, whose points are even in phi1, each star's nearest point lies."""
    n = track.shape[1]
    spacing = max((track[0, -1] - track[0, 0]) / (n - 1), 1e-9)
    rises = np.diff(track[1])
    lengths = np.sqrt(spacing**2 + rises**2)
    starts, slopes = np.cumsum(lengths) - lengths, rises / lengths**2
    runs = spacing / lengths**2
    result = np.empty(stars.shape[1])
    for i in range(len(result)):
        x, y = stars[0, i] - track[0, 0], stars[1, i]
        # No segment can be nearer than the track straight below the star, so look no farther to the sides.
        below = min(max(int(x / spacing), 0), n - 2)
        reach = abs(y - track[1, below] - rises[below] * (x / spacing - below))
        best = np.inf
        first, last = int((x - reach) / spacing), int((x + reach) / spacing)
        for k in range(max(min(first, below), 0), min(max(last, below), n - 2) + 1):
            dx, dy = x - k * spacing, y - track[1, k]
            part = min(max(dx * runs[k] + dy * slopes[k], 0.0), 1.0)
            miss = (dx - part * spacing) ** 2 + (dy - part * rises[k]) ** 2
            result[i] = starts[k] + part * lengths[k] if miss < best else result[i]
            best = min(best, miss)
    return result


@dataclass(frozen=True)
class Bins:
    """Means and standard deviations, shape (n_bins, rows), in equal bins of arc length. There are no counts."""

    means: Array
    deviations: Array
    filled: Array
    track: Array


def bin_along_track(stars: Array, n_bins: int = 50) -> Bins:
    """Put ``stars`` (rows, n), whose first two rows are phi1 and phi2, in ``n_bins``, as `ArcBins` does.

    The result has ``means`` and ``deviations`` of shape (n_bins, rows), and says which bins are ``filled``.
    """
    track = fit_track(stars, n_bins)
    counts, means, deviations = _bin_moments(stars, _even_bins(_arc_lengths(stars, track), n_bins), n_bins)
    return Bins(means, deviations, counts > 0, track)
