"""What every model of a stream may change to suit the stars: its orbit, track, widths and share of hot stars.

Each is a smooth field along phi1 with a Gaussian prior. Their best values are found by Fisher scoring, and they are
integrated out in Laplace's approximation, so a model pays for the freedom that it uses.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from helpers.dynamics.compiler import hot_kernel, kernel
from helpers.dynamics.units import Array, single
from helpers.stream.fitting.likelihood import HOT, N_FIELDS, WIDTHS, Observed, score

NODES = 49
# As shares of the window: the length of another Galaxy's bends, and of a spray's feathers. And the terms of each.
_BEND, _FEATHER, _N_BENDS, _N_FEATHERS = 0.3, 0.05, 7, 17
#: A field has so many terms of its own. Then come the orbit's, which all fields share; and spare ones.
OWN, _TERMS = 30, 40
_FEATHER_OFFSET = 0.3  # in widths
_NEAR_PROGENITOR, _RESHAPING, _RESIZING = 1.25 * np.arange(-2, 3), 0.5, 0.5  # nodes; and shares of its step
_WIDTH_SIZES = 0.8, 0.3, 0.2, 0.3  # of the log of a width: overall, in bends, in feathers, and at the progenitor
_COOLING = 0.15  # in the log of a width: a stream may have been heated, but is hardly colder than its spray
_HOT_ODDS, _HOT_SIZE = -2.5, 1.2  # log odds
_OPENING = (8.0, 4.0, 2.0)  # a first fit begins with so many times the widths, so as to find the stars
_OPTIMISM = 3.0  # how many times its forecast a fit may go on to gain
_LONGEST_STEP = 0.7  # in the log of a width
_UNINFORMED = 0.1  # a width whose information is less than this share of its prior's needs no matrix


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


def prior_about(widths: Array, bends: Array, orbit: Array, steps: Array, progenitor: float) -> Prior:
    """For a model with these ``widths``, which another Galaxy may move by ``bends``; both are (5, nodes).

    The ``orbit`` is `Track.slopes`. At the ``progenitor``'s node the track has ``steps`` (5,), which another spray may
    shift and reshape.
    """
    bend, feather, away = _shapes(_BEND, _N_BENDS), _shapes(_FEATHER, _N_FEATHERS), np.arange(NODES) - progenitor
    local = np.maximum(1 - np.abs(away[:, None] - _NEAR_PROGENITOR) / np.diff(_NEAR_PROGENITOR)[0], 0)
    step = np.column_stack([_RESHAPING * local, _RESIZING * np.tanh(away) / 2])
    offsets = bends[..., None] * bend, _FEATHER_OFFSET * widths[..., None] * feather, steps[:, None, None] * step
    overall, in_bends, in_feathers, at_progenitor = _WIDTH_SIZES
    of_widths = np.full(NODES, overall), in_bends * bend, in_feathers * feather, at_progenitor * local
    means, shapes = np.zeros((N_FIELDS, NODES)), np.zeros((N_FIELDS, NODES, _TERMS))
    shapes[:WIDTHS, :, : OWN + orbit.shape[2]] = np.dstack([*offsets, orbit])
    shapes[WIDTHS:HOT, :, :OWN], shapes[HOT, :, 0] = np.column_stack(of_widths), _HOT_SIZE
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


@hot_kernel
def _eliminate(rows: Array, first: int, last: int, end: int) -> tuple[float, float]:
    """Gauss's elimination of some terms, with their prior, from the rows up to the ``end``. The last column is slopes.

    Returns the nats that they should gain, and their log determinant.
    """
    gain, determinant = 0.0, 1.0
    for k in range(first, last):
        rows[k, k] += 1
        gain, determinant = gain + rows[k, -1] ** 2 / rows[k, k] / 2, determinant * rows[k, k]
        for i in range(k + 1, end):
            share, row, pivot = rows[k, i] / rows[k, k], rows[i], rows[k]
            for j in range(len(row)):
                row[j] -= share * pivot[j]
    return gain, np.log(determinant)


@hot_kernel
def _substitute(rows: Array, first: int, last: int, step: Array) -> None:
    for k in range(last - 1, first - 1, -1):
        rest = rows[k, -1]
        for j in range(k + 1, _TERMS - 1):
            rest -= rows[k, j] * step[j]
        step[k] = rest / rows[k, k]


@kernel
def _step(prior: Prior, terms: Array, slopes: Array, information: Array) -> tuple[Array, float, float]:
    """Fisher scoring's, the nats that it should gain, and Occam's penalty.

    The fields are solved one by one. What is left of the offsets' equations then gives the orbit, which couples them.
    """
    step, gain, penalty = np.zeros_like(terms), 0.0, 0.0
    rows, weighted = np.empty((N_FIELDS, _TERMS, _TERMS)), np.empty((NODES, _TERMS))
    orbit = np.zeros((_TERMS, _TERMS))
    for f in range(N_FIELDS):
        shapes = prior.shapes[f]
        for node in range(NODES):
            for j in range(shapes.shape[1]):
                weighted[node, j] = shapes[node, j] * information[f, node]
            weighted[node, -1] = slopes[f, node]
        trace = np.vdot(weighted.ravel(), shapes.ravel())
        if f == HOT or (f >= WIDTHS and trace < _UNINFORMED):  # the first has one term
            step[f] = (slopes[f] @ shapes - terms[f]) / (1 + trace)
            gained, log_determinant = (1 + trace) * (step[f] @ step[f]) / 2, np.log1p(trace)
        else:
            np.dot(shapes.T, weighted, rows[f])
            rows[f, :OWN, -1] -= terms[f, :OWN]
            gained, log_determinant = _eliminate(rows[f], 0, OWN, _TERMS - 1 if f < WIDTHS else OWN)
            if f >= WIDTHS:
                _substitute(rows[f], 0, OWN, step[f])
        if f < WIDTHS:
            orbit[OWN:] += rows[f, OWN:]
        else:
            shrink = max(np.abs(shapes @ step[f]).max() / _LONGEST_STEP, 1)
            step[f] /= shrink
            gained *= (2 - 1 / shrink) / shrink
        gain, penalty = gain + gained, penalty + log_determinant / 2
    orbit[OWN:, -1] -= terms[0, OWN:]
    gained, log_determinant = _eliminate(orbit, OWN, _TERMS - 1, _TERMS - 1)
    _substitute(orbit, OWN, _TERMS - 1, step[0])
    for f in range(WIDTHS):
        step[f, OWN:] = step[0, OWN:]
        _substitute(rows[f], 0, OWN, step[f])
    return step, gain + gained, penalty + log_determinant / 2


@kernel
def _too_cold(prior: Prior, fields: Array, information: Array) -> float:
    """The nats that it costs to be narrower than the spray. A width that the stars hardly measure costs little."""
    cost = 0.0
    for f in range(WIDTHS, HOT):
        variance = 1 / (information[f].sum() + 1e-9)
        change = information[f] @ (fields[f] - prior.means[f]) * variance
        cost += min(change, 0) ** 2 / (_COOLING**2 + variance) / 2
    return cost


def absorption(prior: Prior, information: Array) -> Array:
    """(5 * terms, 5 * nodes): those with which the orbit and the offsets would follow a change in the stars' track."""
    offsets = prior.shapes[:WIDTHS]
    shapes = np.hstack([block_diag(*offsets[..., :OWN]), np.concatenate(offsets[..., OWN:])])
    weighted = shapes.T * information[:WIDTHS].ravel()
    found = np.linalg.solve(weighted @ shapes + np.eye(len(weighted)), weighted)
    *own, orbit = np.split(found, OWN * np.arange(1, 6))
    return np.vstack([part for each in own for part in (each, orbit)]).astype(single)


def opening(stars: Observed, tracers: Array, mean: Array, prior: Prior) -> Array:
    """Terms to start from, whose track passes through the stars."""
    terms = np.zeros((N_FIELDS, _TERMS))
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
        reached = logs.sum() - ((trial[:, :OWN] ** 2).sum() + (trial[0, OWN:] ** 2).sum()) / 2
        if attempt and not reached > height:
            step /= 3
            continue
        step, gain, penalty = _step(prior, trial, slopes, information)
        terms, height = trial, reached
        penalty += _too_cold(prior, fields, information)
        best = Solution(reached + min(gain, enough) - penalty, trial, fields, logs, kinds, information)
        if gain < enough or reached + _OPTIMISM * gain - penalty < hopeless:
            break
    return best
