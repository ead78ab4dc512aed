"""Kernels that reduce stars to values at evenly spaced nodes. A star's ``place`` is its phi1, counted in nodes."""

import math

import numpy as np

from helpers.dynamics.compiler import kernel
from helpers.dynamics.units import Array

_NEIGHBOURS = 0.3  # the weight, in typical stars, that a node gives to the stream on either side of it
_FADE = 0.6  # how much less each farther node counts in that
_NORMAL_PEAKEDNESS, _NORMAL_STARS = 0.656, 0.3

_STIFFNESS = 5.0  # of the first, rough track, in typical stars
_SPREAD_NEIGHBOURS = 2.0
_MEAN_SIZE = math.sqrt(2 / math.pi)  # of a normal variate
_FREEDOM = 5.0  # of the Student's t that discounts outliers
_AMPLITUDES = 0.5 * 3.0 ** np.arange(7)  # in widths: what a kick may do to the tracks
_CORRELATION_LENGTH = 0.3  # as a share of the window


@kernel
def _with_neighbours(sums: Array, nearby: Array) -> None:
    """Fill ``nearby`` with ``sums`` (nodes, k), each node's added to by the others', less with distance."""
    for k in range(sums.shape[1]):
        from_left = from_right = 0.0
        for node in range(len(sums)):
            from_left = _FADE * from_left + sums[node, k]
            nearby[node, k] = from_left
        for node in range(len(sums) - 1, -1, -1):
            nearby[node, k] += _FADE * from_right
            from_right = _FADE * from_right + sums[node, k]


@kernel
def node_moments(place: Array, values: Array, errors: Array, track: Array, width: float, moments: Array) -> None:
    """Fill ``moments`` (draws, nodes, 2) with the mean and mean square of one observable's offset, in widths."""
    draws, nodes, _ = moments.shape
    size = len(place) // draws
    sums, nearby = np.empty((nodes, 3)), np.empty((nodes, 3))
    for draw in range(draws):
        sums[:] = 0
        # Each star is shared between the two nodes about it, and weighted by its inverse variance.
        for i in range(draw * size, (draw + 1) * size):
            left = min(max(int(place[i]), 0), nodes - 2)
            right_share = place[i] - left
            offset = (values[i] - track[left] - right_share * (track[left + 1] - track[left])) / width
            weight = 1 / (1 + (errors[i] / width) ** 2) if len(errors) else 1.0
            for node, share in ((left, weight * (1 - right_share)), (left + 1, weight * right_share)):
                sums[node, 0] += share
                sums[node, 1] += share * offset
                sums[node, 2] += share * offset * offset
        _with_neighbours(sums, nearby)
        borrowed = _NEIGHBOURS * sums[:, 0].sum() / size
        for node in range(nodes):
            for k in range(2):
                local = nearby[node, k + 1] / nearby[node, 0]
                moments[draw, node, k] = (sums[node, k + 1] + borrowed * local) / (sums[node, 0] + borrowed)


@kernel
def node_shapes(place: Array, values: Array, centre: Array, spread: Array, shapes: Array) -> None:
    """Fill ``shapes`` (draws, nodes, 2) with the means of z / (1 + z^2) and 1 / (1 + z^2), for standardised z.

    They measure skew and peakedness, as higher moments would, but no one star can sway them.
    """
    draws, nodes, _ = shapes.shape
    size = len(place) // draws
    for draw in range(draws):
        # Every node starts with a little of a normal distribution, so that an empty one looks ordinary.
        shapes[draw, :, 0], shapes[draw, :, 1] = 0, _NORMAL_PEAKEDNESS * _NORMAL_STARS
        counts = np.full((nodes, 1), _NORMAL_STARS)
        for i in range(draw * size, (draw + 1) * size):
            left = min(max(int(place[i]), 0), nodes - 2)
            right_share = place[i] - left
            z = values[i] - centre[draw, left] * (1 - right_share) - centre[draw, left + 1] * right_share
            z /= spread[draw, left] * (1 - right_share) + spread[draw, left + 1] * right_share
            for node, share in ((left, 1 - right_share), (left + 1, right_share)):
                counts[node, 0] += share
                shapes[draw, node, 0] += share * z / (1 + z * z)
                shapes[draw, node, 1] += share / (1 + z * z)
        shapes[draw] /= counts


@kernel
def _normal_equations(left: Array, share: Array, offsets: Array, weights: Array, nodes: int) -> Array:
    """Those of a broken line through the nodes. The rows are the diagonal, the next diagonal, and the right side."""
    system = np.zeros((3, nodes))
    for i in range(len(left)):
        node, on_left, on_right = left[i], weights[i] * (1 - share[i]), weights[i] * share[i]
        system[0, node] += on_left * (1 - share[i])
        system[0, node + 1] += on_right * share[i]
        system[1, node] += on_left * share[i]
        system[2, node] += on_left * offsets[i]
        system[2, node + 1] += on_right * offsets[i]
    return system


@kernel
def _solve(system: Array, stiffness: float, memory: float, track: Array) -> float:
    """Fill ``track`` with its posterior mean, and return the log evidence up to a constant.

    A priori each node is ``memory`` times the last, plus a normal step of variance 1 / ``stiffness``.
    """
    nodes = len(track)
    ratios = np.empty(nodes)
    coupling = ratio = carried = fit = log_determinant = 0.0
    product = 1.0
    for node in range(nodes):
        own = 1 + memory * memory if 0 < node < nodes - 1 else 1.0
        pivot = system[0, node] + stiffness * own - coupling * ratio
        carried = system[2, node] - ratio * carried
        coupling, track[node] = system[1, node] - stiffness * memory, carried / pivot
        ratios[node] = ratio = coupling / pivot
        fit, product = fit + carried * track[node], product * pivot / stiffness
        if node % 16 == 15:  # a logarithm for each node would take most of the time
            log_determinant, product = log_determinant + math.log(product), 1.0
    for node in range(nodes - 2, -1, -1):
        track[node] -= ratios[node] * track[node + 1]
    return (fit - log_determinant - math.log(product)) / 2


@kernel
def _between(values: Array, left: Array, share: Array) -> Array:
    found = np.empty(len(left))
    for i in range(len(left)):
        found[i] = values[left[i]] + share[i] * (values[left[i] + 1] - values[left[i]])
    return found


@kernel
def _weigh(place: Array, values: Array, errors: Array, track: Array, width: float, facts: Array) -> Array:
    """One observable's normal equations, with outliers discounted. Fills ``facts`` (3, nodes) for `node_tracks`."""
    nodes, measured = len(track), np.flatnonzero(np.isfinite(values))
    facts[0], facts[1:] = 1, 0
    if len(measured) == 0:
        return np.zeros((3, nodes))
    left = np.minimum(place[measured].astype(np.int64), nodes - 2)
    share, noise = place[measured].astype(np.float64) - left, (errors[measured] / width) ** 2
    offsets, weights = (values[measured] - _between(track, left, share)) / width, 1 / (1 + noise)

    rough, typical = np.empty(nodes), weights.mean()
    _solve(_normal_equations(left, share, offsets, weights, nodes), _STIFFNESS * typical, 1.0, rough)
    residuals, sums, nearby = offsets - _between(rough, left, share), np.zeros((nodes, 3)), np.empty((nodes, 3))
    for i in range(len(left)):
        size = abs(residuals[i]) * math.sqrt(weights[i]) / _MEAN_SIZE
        for node, part in ((left[i], 1 - share[i]), (left[i] + 1, share[i])):
            sums[node, 0] += part
            sums[node, 1] += part * size
            sums[node, 2] += part * weights[i]
    _with_neighbours(sums, nearby)
    overall = (sums[:, 1].sum() + 1) / (len(left) + 1)
    local = (nearby[:, 1] + _SPREAD_NEIGHBOURS * overall) / (nearby[:, 0] + _SPREAD_NEIGHBOURS)
    facts[0] = (sums[:, 1] + _SPREAD_NEIGHBOURS * local) / (sums[:, 0] + _SPREAD_NEIGHBOURS)
    facts[1], facts[2] = sums[:, 0], sums[:, 2]

    variances = 1 + noise + np.maximum(_between(local, left, share) ** 2 - 1, 0) / typical
    return _normal_equations(left, share, offsets, (_FREEDOM + 1) / (_FREEDOM * variances + residuals**2), nodes)


@kernel
def node_tracks(place: Array, values: Array, errors: Array, tracks: Array, widths: Array) -> Array:
    """What stars with any errors and any missing values say at each node; shape (4, observables, nodes).

    First each offset from ``tracks``, in ``widths``, as the posterior mean of a Gaussian process whose amplitude is
    marginalised over. Then the scatter about it, as a multiple of what the errors and an unperturbed stream would
    give; the number of stars; and the number of error-free stars that they are worth.
    """
    count, nodes = tracks.shape
    found, fits = np.zeros((4, count, nodes)), np.zeros((len(_AMPLITUDES), count, nodes))
    evidence, memory = np.zeros(len(_AMPLITUDES)), math.exp(-1 / (_CORRELATION_LENGTH * nodes))
    for k in range(count):
        system = _weigh(place, values[k], errors[k], tracks[k], widths[k], found[1:, k])
        for which, amplitude in enumerate(_AMPLITUDES):
            evidence[which] += _solve(system, 1 / (amplitude**2 * (1 - memory**2)), memory, fits[which, k])
    odds = np.exp(evidence - evidence.max())
    for which in range(len(odds)):
        found[0] += odds[which] / odds.sum() * fits[which]
    return found
