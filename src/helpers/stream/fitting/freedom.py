"""What every model of a stream may change to suit the stars: its track, its widths and its share of hot stars.

Each is a smooth field along phi1 with a Gaussian prior. Their best values are found by Fisher scoring, and they are
integrated out in Laplace's approximation, so a model pays for the freedom that it uses.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from helpers.dynamics.compiler import kernel, summing_kernel
from helpers.dynamics.units import Array
from helpers.stream.fitting.likelihood import HOT, N_FIELDS, WIDTHS, Observed, score

NODES = 49
# As shares of the window: the length of another Galaxy's bends, and of a spray's feathers. And the terms of each.
_BEND, _FEATHER, _N_BENDS, _N_FEATHERS = 0.3, 0.05, 7, 17
_FEATHER_OFFSET = 0.3  # in widths
_NEAR_PROGENITOR, _RESHAPING, _RESIZING = 1.25 * np.arange(-2, 3), 0.5, 0.5  # nodes; and shares of its step
_WIDTH_SIZES = 0.8, 0.3, 0.2, 0.3  # of the log of a width: overall, in bends, in feathers, and at the progenitor
_HOT_ODDS, _HOT_SIZE = -2.5, 1.2  # log odds
_OPENING = (8.0, 4.0, 2.0)  # a first fit begins with so many times the widths, so as to find the stars
_OPTIMISM = 3.0  # how many times its forecast a fit may go on to gain
_LONGEST_STEP = 0.7  # in the log of a width
_UNINFORMED = 0.05  # a field whose information is less than this share of its prior's needs no matrix


@cache
def _shapes(length: float, count: int) -> Array:
    """(nodes, count): those of a Gaussian process of unit variance."""
    along = np.linspace(0, 1, NODES)
    variances, vectors = np.linalg.eigh(np.exp(-((along[:, None] - along) ** 2) / (2 * length**2)))
    return vectors[:, -count:] * np.sqrt(variances[-count:])


class Prior(NamedTuple):
    """The fields are ``means`` (fields, nodes), plus ``shapes`` (fields, nodes, terms) times standard normals."""

    means: Array
    shapes: Array


def prior_about(widths: Array, bends: Array, steps: Array, progenitor: float) -> Prior:
    """For a model with these ``widths``, which another Galaxy may move by ``bends``; both are (5, nodes).

    At the ``progenitor``'s node its track has ``steps`` (5,), which another spray may shift and reshape.
    """
    bend, feather, away = _shapes(_BEND, _N_BENDS), _shapes(_FEATHER, _N_FEATHERS), np.arange(NODES) - progenitor
    local = np.maximum(1 - np.abs(away[:, None] - _NEAR_PROGENITOR) / np.diff(_NEAR_PROGENITOR)[0], 0)
    step = np.column_stack([_RESHAPING * local, _RESIZING * np.tanh(away) / 2])
    offsets = bends[..., None] * bend, _FEATHER_OFFSET * widths[..., None] * feather, steps[:, None, None] * step
    overall, in_bends, in_feathers, at_progenitor = _WIDTH_SIZES
    of_widths = np.full(NODES, overall), in_bends * bend, in_feathers * feather, at_progenitor * local
    means, shapes = np.zeros((N_FIELDS, NODES)), np.zeros((N_FIELDS, NODES, sum(each.shape[-1] for each in offsets)))
    shapes[:WIDTHS], shapes[WIDTHS:HOT], shapes[HOT, :, 0] = np.dstack(offsets), np.column_stack(of_widths), _HOT_SIZE
    means[WIDTHS:HOT], means[HOT] = np.log(widths), _HOT_ODDS
    return Prior(means, shapes)


class Solution(NamedTuple):
    log_evidence: float
    terms: Array
    fields: Array
    #: Each star's log likelihood, and its chances (2, n) of being cold and hot.
    logs: Array
    kinds: Array
    #: What the stars say of each field at each node, as an inverse variance.
    information: Array


@kernel
def _fields(prior: Prior, terms: Array) -> Array:
    fields = prior.means.copy()
    for f in range(N_FIELDS):
        fields[f] += prior.shapes[f] @ terms[f]
    return fields


@summing_kernel
def _solve_in_place(matrix: Array, vector: Array) -> float:
    """Divide by the identity plus ``matrix``, and return half its log determinant. At this size LAPACK is slower."""
    determinant = 1.0
    for k in range(len(vector)):
        row = matrix[k]
        for j in range(k + 1):
            other, rest = matrix[j], row[j] + (j == k)
            for i in range(j):
                rest -= row[i] * other[i]
            row[j] = rest * other[j] if j < k else 1 / np.sqrt(rest)  # the diagonal holds its inverses
        for j in range(k):
            vector[k] -= row[j] * vector[j]
        vector[k], determinant = vector[k] * row[k], determinant / row[k]
    for k in range(len(vector) - 1, -1, -1):
        vector[k] *= matrix[k, k]
        for j in range(k):
            vector[j] -= matrix[k, j] * vector[k]
    return np.log(determinant)


@kernel
def _step(prior: Prior, terms: Array, slopes: Array, information: Array) -> tuple[Array, float, float]:
    """Fisher scoring's, the nats that it should gain, and Occam's penalty."""
    step, gain, penalty = np.empty_like(terms), 0.0, 0.0
    for f in range(N_FIELDS):
        shapes = prior.shapes[f]
        slope, weighted = slopes[f] @ shapes - terms[f], shapes * information[f].reshape(-1, 1)
        trace = np.vdot(weighted.ravel(), shapes.ravel())
        if trace < _UNINFORMED or f == HOT:  # which has one term
            step[f], log_root = slope / (1 + trace), np.log1p(trace) / 2
        else:
            step[f] = slope
            log_root = _solve_in_place(shapes.T @ weighted, step[f])
        shrink = max(np.abs(shapes @ step[f]).max() / _LONGEST_STEP, 1) if f >= WIDTHS else 1
        step[f] /= shrink
        gain, penalty = gain + (slope @ step[f]) * (1 - 0.5 / shrink), penalty + log_root
    return step, gain, penalty


def absorption(prior: Prior, information: Array) -> Array:
    """(5, terms, nodes): the terms with which the offsets would follow a change in the stars' track."""
    shapes = prior.shapes[:WIDTHS]
    weighted = shapes.mT * information[:WIDTHS, None]
    return np.linalg.solve(weighted @ shapes + np.eye(shapes.shape[-1]), weighted)


def opening(stars: Observed, tracers: Array, mean: Array, prior: Prior) -> Array:
    """Terms to start from, whose track passes through the stars."""
    terms = np.zeros(prior.shapes.shape[::2])
    for factor in _OPENING:
        fields = _fields(prior, terms)
        fields[WIDTHS:HOT] += np.log(factor)
        terms[:WIDTHS] += _step(prior, terms, *score(stars, tracers, mean, fields)[2:])[0][:WIDTHS]
    return terms


@kernel
def solve(
    stars: Observed, tracers: Array, mean: Array, prior: Prior, terms: Array, enough: float, hopeless: float, most: int
) -> Solution:
    """The best fields from these ``terms`` on, in at ``most`` so many passes over the stars.

    It stops when under ``enough`` nats are left to gain, or when its log evidence cannot rise above ``hopeless``.
    """
    height, step = -np.inf, np.zeros_like(terms)
    for attempt in range(most):
        trial = terms + step
        fields = _fields(prior, trial)
        logs, kinds, slopes, information = score(stars, tracers, mean, fields)
        reached = logs.sum() - (trial**2).sum() / 2
        if attempt and not reached > height:
            step /= 3
            continue
        step, gain, penalty = _step(prior, trial, slopes, information)
        terms, height = trial, reached
        best = Solution(reached + min(gain, enough) - penalty, trial, fields, logs, kinds, information)
        if gain < enough or reached + _OPTIMISM * gain - penalty < hopeless:
            break
    return best
