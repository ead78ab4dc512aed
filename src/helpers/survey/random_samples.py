"""Samples of any size, footprint and errors, drawn at random, for the estimators that must take them all."""

import math

import numpy as np

from helpers.dynamics.compiler import kernel
from helpers.dynamics.units import Array
from helpers.survey.stars import DISTANCE, PHI1, PM1, PM2, VR

#: No sample is smaller, so that training reaches a little beyond the least that users are promised.
FEWEST = 24

_CELLS = 64  # along phi1
_MOST_TRIES = 20
# The faintest stars' errors are log-normal from sample to sample: a share of the distance, mas/yr, and km/s.
_TYPICAL_ERRORS, _LOG_ERROR_SPREADS, _WORST_ERRORS = (0.08, 0.2, 4.0), (0.7, 1.1, 0.8), (0.3, 5.0, 50.0)
_FINE_SHARE, _FINEST = 0.15, 300.0  # some samples are up to so many times better
_POSITIONS_ONLY, _UNMEASURED = 0.06, 0.12


@kernel
def _log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return low * (high / low) ** rng.random()


@kernel
def _ripples(rng: np.random.Generator) -> Array:
    """A normal variate in each cell, correlated over a random length."""
    memory, values = math.exp(-1 / _log_uniform(1.5, 40.0, rng)), rng.standard_normal(_CELLS)
    for cell in range(1, _CELLS):
        values[cell] = memory * values[cell - 1] + math.sqrt(1 - memory * memory) * values[cell]
    return values


@kernel
def _footprint(rng: np.random.Generator) -> Array:
    """How likely a star in each cell is to be seen, up to a constant: ripples, holes, and ends that are cut off."""
    seen = np.exp(1.3 * rng.random() ** 2 * _ripples(rng))
    if rng.random() < 0.35:
        holes = _ripples(rng)
        seen *= holes >= np.sort(holes)[int(0.75 * _CELLS * rng.random() ** 1.5)]
    if rng.random() < 0.15:
        seen[: int(0.5 * _CELLS * rng.random() ** 2)] = 0
        seen[_CELLS - int(0.5 * _CELLS * rng.random() ** 2) :] = 0
    return seen


@kernel
def _cells(phi1: Array, low: float, high: float) -> Array:
    return np.minimum(((phi1 - low) * (_CELLS / (high - low))).astype(np.int64), _CELLS - 1)


@kernel
def choose(stars: Array, low: float, high: float, fewest: int, rng: np.random.Generator) -> Array:
    """Some of ``stars`` (6, n), all between phi1 = ``low`` and ``high``, through a random footprint."""
    cells = _cells(stars[PHI1], low, high)
    counts = np.bincount(cells, minlength=_CELLS)
    for _ in range(_MOST_TRIES if len(cells) > fewest else 0):
        # Half the samples lose some of the stream's own density too, so that a gap may be hidden as well as made.
        chances = _footprint(rng) / (counts + 3.0) ** max(2 * rng.random() - 1, 0)
        size = _log_uniform(fewest, len(cells), rng)
        for _ in range(3):
            chances = np.minimum(chances * (size / ((chances * counts).sum() + 1e-9)), 1)
        chosen = np.flatnonzero(rng.random(len(cells)) < chances[cells])
        if len(chosen) >= FEWEST:
            return stars[:, chosen]
    return stars.copy()


@kernel
def _measured(cells: Array, faintness: Array, rng: np.random.Generator) -> Array:
    """Which stars have one kind of measurement: none, all, the brightest, or any, perhaps in fields of their own."""
    n, pattern = len(cells), rng.random()
    if pattern < _UNMEASURED + (0.55 if n < 1000 else 0.25):
        return np.full(n, pattern >= _UNMEASURED)
    share = _log_uniform(3 / max(n, 3), 1.0, rng) if rng.random() < 0.7 else rng.random()
    measured = (faintness if rng.random() < 0.5 else rng.random(n)) < share
    return measured & (_footprint(rng)[cells] > 0) if rng.random() < 0.5 else measured


@kernel
def degrade(stars: Array, low: float, high: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """The values, NaN where unmeasured, and the errors of a random survey of ``stars`` (6, n)."""
    n, cells = stars.shape[1], _cells(stars[PHI1], low, high)
    values, errors, faintness = stars.copy(), np.zeros_like(stars), 1 - rng.random((n,))
    values[DISTANCE:] = np.nan
    if rng.random() < _POSITIONS_ONLY:
        return values, errors
    fine = rng.random() < _FINE_SHARE
    for kind, row in enumerate((DISTANCE, PM1, VR)):
        worst = min(_TYPICAL_ERRORS[kind] * math.exp(_LOG_ERROR_SPREADS[kind] * rng.normal()), _WORST_ERRORS[kind])
        worst /= _log_uniform(1.0, _FINEST, rng) if fine else 1.0
        alike = row != PM1 and rng.random() < 0.4
        slope, scatter = (0.0, 0.0) if alike else (rng.random(), 0.5 * rng.random() ** 2)
        # Catalogues differ in whether a distance's error is normal, and in which distance it is a share of.
        logarithmic, from_truth = rng.random() < 0.4, rng.random() < 0.2
        ratio, correlation = math.exp(0.15 * rng.normal()), 0.8 * rng.random() - 0.4
        for i in np.flatnonzero(_measured(cells, faintness, rng)):
            error, noise = worst * math.exp(slope * math.log(faintness[i]) + scatter * rng.normal()), rng.normal()
            if row == DISTANCE:
                values[row, i] = stars[row, i] * (math.exp(error * noise) if logarithmic else 1 + error * noise)
                errors[row, i] = error * abs(stars[row, i] if from_truth else values[row, i])
            else:
                values[row, i], errors[row, i] = stars[row, i] + error * noise, error
            if row == PM1:
                noise = correlation * noise + math.sqrt(1 - correlation * correlation) * rng.normal()
                values[PM2, i], errors[PM2, i] = stars[PM2, i] + ratio * error * noise, ratio * error
    return values, errors
