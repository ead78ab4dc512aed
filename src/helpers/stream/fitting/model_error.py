"""Allowing for the fit's own error.

Its responses are those of one Galaxy and one orbit, which were fitted to a stream that had already been hit.
"""

import numpy as np

from helpers.dynamics.units import Array
from helpers.inference.peaks import Landscape
from helpers.stream.fitting.coordinates import ANGLE, PROGENITOR, TIME

_TRUSTED = 30.0  # nats
# How far a fit misses, in each coordinate up to the place; the time's is in its log. A miss in the size takes so much
# from the kick. They are the rms errors of eight fits to gala's streams, which the validation does not use.
_MISSES, _KICK_PER_SIZE = np.array([0.3, 1.0, 4.0, 70.0, 0.15, 0.45, 0.3, 5.0]), 0.4
_WANDERS, _USUALLY_TAKEN = 12, 8  # steps


def discounted(log_ratios: Array) -> Array:
    """Beyond some nats over no impact, each further one counts for less.

    A model's error grows with the mark that it makes, so the stars of a strong mark cannot pin it down in proportion.
    """
    return np.minimum(log_ratios, _TRUSTED) + _TRUSTED * np.log(np.maximum(log_ratios / _TRUSTED, 1))


def undiscounted(logs: Array) -> Array:
    return np.minimum(logs, _TRUSTED) + _TRUSTED * np.expm1(np.maximum(logs / _TRUSTED - 1, 0))


def widened(land: Landscape, points: Array, rng: np.random.Generator) -> Array:
    """A posterior's ``points``, spread by the model's own error. It is a random walk that keeps the prior as it is."""
    points, heights = points.copy(), land.log_prior(points) + np.log(points[:, TIME])
    for _ in range(_WANDERS):
        moves, tried = rng.normal(0, _MISSES / np.sqrt(_USUALLY_TAKEN), (len(points), PROGENITOR)), points.copy()
        moves[:, 0] -= _KICK_PER_SIZE * moves[:, 1]
        moves[:, TIME] = points[:, TIME] * np.expm1(moves[:, TIME])
        tried[:, :PROGENITOR] += moves
        tried[:, ANGLE] %= 360
        reached, inside = np.full(len(tried), -np.inf), land.box.contains(tried)
        reached[inside] = land.log_prior(tried[inside]) + np.log(tried[inside, TIME])
        taken = reached > heights - rng.exponential(size=len(tried))
        points[taken], heights[taken] = tried[taken], reached[taken]
    return points
