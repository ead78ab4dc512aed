"""The likelihood of each star's other observables, given its phi1.

A model is a set of tracers along the stream, so it may have two tracks at one place. A star is one of three kinds:

- cold: it lies about any tracer near it in phi1, by the stream's width and its own errors. Its velocity may be a
  binary's;
- hot: it lies about the stream's mean track, several times as widely;
- foreign: it has the far wider spread of an interloper. Where the model has no stars, every star must be foreign.

No selection in phi1 changes this likelihood. What the stream's density says is in `selection`.
"""

import math
from typing import NamedTuple

import numpy as np

from helpers.dynamics.compiler import inline, kernel, summing_kernel
from helpers.dynamics.units import Array, single

#: The rows of a model's smooth fields: five offsets, the logs of five widths, and the log odds of being hot.
WIDTHS, HOT, N_FIELDS = 5, 10, 11
#: The hot stars' width, over the cold ones'.
HOT_WIDTH = 3.5
_BINARIES, _BINARY_SPEED = 0.04, 8.0  # their share, and the half width of their velocities in km/s
#: Tracers must be in order of these bins along the stream.
BINS_PER_NODE = 4
_VR, _LANES = 4, 8


class Observed(NamedTuple):
    """The stars, as offsets from a reference line."""

    #: phi1, counted in nodes.
    place: Array
    #: (n, 5). A value that was not measured has an offset of zero, and a variance of minus one.
    offsets: Array
    variances: Array
    #: Of the two proper motions' errors.
    covariance: Array
    #: The chance of being foreign, where the stream has its mean density; and the likelihood if so.
    foreign_share: Array
    if_foreign: Array


@inline
def _bell(chi2: float) -> float:
    """exp(-chi2 / 2) as a power, which the compiler vectorises. It is 1% too high at chi2 = 4.5."""
    value = single(1) / (single(1) + single(1 / 512) * min(chi2, single(150)))
    for _ in range(8):
        value *= value
    return value


@inline
def _precisions(stars: Observed, i: int, widths2: Array, scale2: float, out: Array) -> tuple[float, float, float]:
    """Fill the inverse covariance's diagonal. Returns its one other entry, and the peaks of vr and of the rest."""
    peak2 = 1.0
    for k in range(5):
        out[k] = 1 / (scale2 * widths2[k] + stars.variances[i, k]) if stars.variances[i, k] >= 0 else 0
        peak2 *= out[k] / math.tau if out[k] > 0 and k < _VR else 1
    cross = stars.covariance[i] * out[2] * out[3]
    growth = 1 / (1 - stars.covariance[i] * cross)
    out[2], out[3] = out[2] * growth, out[3] * growth
    return -cross * growth, math.sqrt(out[_VR] / math.tau) if out[_VR] > 0 else 1.0, math.sqrt(peak2 * growth)


@summing_kernel
def _sum_over_tracers(near: tuple, star: tuple, precisions: tuple, mix: tuple, sums: Array) -> tuple[float, float]:
    """The density and the likelihood. Fills ``sums`` (3, 5) with each observable's weight, pull and squared pull."""
    tracers, first, last = near
    places, weights, z0, z1, z2, z3, z4 = (
        tracers[0], tracers[1], tracers[2], tracers[3], tracers[4], tracers[5], tracers[6]
    )  # fmt: skip
    (at, y0, y1, y2, y3, y4), (p0, p1, p2, p3, p4, cross), (alone, binary) = star, precisions, mix
    density = total = total4 = a0 = a1 = a2 = a3 = a4 = b0 = b1 = b2 = b3 = b4 = single(0)
    for j in range(np.uint64(first), np.uint64(last)):
        weight = weights[j] * max(single(1) - abs(places[j] - at), single(0))
        r0, r1, r2, r3, r4 = y0 - z0[j], y1 - z1[j], y2 - z2[j], y3 - z3[j], y4 - z4[j]
        u0, u1, u2, u3, u4 = p0 * r0, p1 * r1, p2 * r2 + cross * r3, p3 * r3 + cross * r2, p4 * r4
        chi2 = r0 * u0 + r1 * u1 + r2 * u2 + r3 * u3
        w4 = weight * alone * _bell(chi2 + r4 * u4)
        w = w4 + weight * binary * _bell(chi2)
        density, total, total4 = density + weight, total + w, total4 + w4
        a0, a1, a2, a3, a4 = a0 + w * u0, a1 + w * u1, a2 + w * u2, a3 + w * u3, a4 + w4 * u4
        b0, b1, b2, b3, b4 = b0 + w * u0 * u0, b1 + w * u1 * u1, b2 + w * u2 * u2, b3 + w * u3 * u3, b4 + w4 * u4 * u4
    for k, moments in enumerate(((total, a0, b0), (total, a1, b1), (total, a2, b2), (total, a3, b3), (total4, a4, b4))):
        sums[0, k], sums[1, k], sums[2, k] = moments
    return density, total


@kernel
def score(stars: Observed, tracers: Array, mean: Array, fields: Array) -> tuple[Array, Array, Array, Array]:
    """Each star's log likelihood and its chances of being cold and hot; and the slopes and information of the fields.

    ``tracers`` (7, m) are float32 rows of place, of weight, and of five offsets. Weights sum to one for each node, on
    average. ``mean`` (5, nodes) is their mean track, and ``fields`` is (`N_FIELDS`, nodes).
    """
    n, nodes = len(stars.place), fields.shape[1]
    found = np.empty(n), np.empty((2, n)), np.zeros_like(fields), np.zeros_like(fields)
    edges = np.searchsorted(tracers[0], np.arange((nodes + 2) * BINS_PER_NODE) / BINS_PER_NODE - 1)
    _score(stars, (tracers, edges, mean, fields, np.exp(fields[WIDTHS:])), np.empty((10, N_FIELDS)), found)
    return found


@summing_kernel
def _score(stars: Observed, model: tuple, scratch: Array, found: tuple) -> None:
    (tracers, edges, mean, fields, powers), (logs, kinds, slopes, information) = model, found
    widths2, cold, hot, y, pulls = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    sums, own, n, nodes = scratch[5:8], scratch[8:], len(logs), fields.shape[1]
    for i in range(n):
        left = min(int(stars.place[i]), nodes - 2)
        right = stars.place[i] - left
        for k in range(5):
            y[k] = stars.offsets[i, k] - fields[k, left] - right * (fields[k, left + 1] - fields[k, left])
            widths2[k] = (powers[k, left] + right * (powers[k, left + 1] - powers[k, left])) ** 2
            pulls[k] = y[k] - mean[k, left] - right * (mean[k, left + 1] - mean[k, left])
        hot_share = 1 - 1 / (1 + powers[5, left])

        cross, vr_peak, peak = _precisions(stars, i, widths2, 1.0, cold)
        reach2 = _BINARY_SPEED**2 + stars.variances[i, _VR]
        binary = _BINARIES * math.sqrt(reach2) / (math.pi * (reach2 + pulls[_VR] ** 2)) if cold[_VR] > 0 else _BINARIES
        its_bin = int(stars.place[i] * BINS_PER_NODE)
        first, last = edges[its_bin], edges[its_bin + 2 * BINS_PER_NODE + 1]
        last = min(last + (first - last) % _LANES, tracers.shape[1])  # those beyond have no weight
        density, if_cold = _sum_over_tracers(
            (tracers, first, last),
            (single(stars.place[i]), single(y[0]), single(y[1]), single(y[2]), single(y[3]), single(y[4])),
            (single(cold[0]), single(cold[1]), single(cold[2]), single(cold[3]), single(cold[4]), single(cross)),
            (single((1 - _BINARIES) * vr_peak), single(binary)),
            sums,
        )
        cross, hot_vr_peak, hot_peak = _precisions(stars, i, widths2, HOT_WIDTH**2, hot)
        chi2 = 2 * cross * pulls[2] * pulls[3]
        for k in range(5):
            chi2 += hot[k] * pulls[k] ** 2

        member = 1 - stars.foreign_share[i]
        per_cold = member * (1 - hot_share) * peak
        as_hot = member * hot_share * density * hot_vr_peak * hot_peak * math.exp(-chi2 / 2)
        total = per_cold * if_cold + as_hot + stars.foreign_share[i] * stars.if_foreign[i]
        logs[i] = math.log(total / (member * density + stars.foreign_share[i]))
        per_cold, as_hot = per_cold / total, as_hot / total
        kinds[0, i], kinds[1, i] = per_cold * if_cold, as_hot

        for k in range(5):
            pull = hot[k] * pulls[k] + (cross * pulls[5 - k] if 2 <= k <= 3 else 0)
            weight, square, wide2 = per_cold * sums[0, k], per_cold * sums[2, k], HOT_WIDTH**2 * widths2[k]
            own[0, k], own[1, k] = per_cold * sums[1, k] + as_hot * pull, weight * cold[k] + as_hot * hot[k]
            own[0, WIDTHS + k] = widths2[k] * (square - weight * cold[k]) + as_hot * wide2 * (pull * pull - hot[k])
            own[1, WIDTHS + k] = 2 * (weight * (widths2[k] * cold[k]) ** 2 + as_hot * (wide2 * hot[k]) ** 2)
        members = kinds[0, i] + as_hot
        own[0, HOT], own[1, HOT] = as_hot - hot_share * members, hot_share * (1 - hot_share) * members
        for f in range(N_FIELDS):
            for node, share in ((left, 1 - right), (left + 1, right)):
                slopes[f, node] += share * own[0, f]
                information[f, node] += share * own[1, f]
