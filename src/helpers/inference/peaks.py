"""Finding the narrow peaks of a rugged likelihood: many climbers set out, and ever fewer go on for ever longer.

Each takes its own steps, so a low start on a high peak is not crowded out by the many bumps of a plateau.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from helpers.inference.box import Box

_STAGES = ((240, 40), (96, 80), (40, 160), (16, 300))  # climbers, and the steps of each
_POINTS_PER_REPORT = 2500
_COOL = 0.3  # a climber's temperature; it is one at the end, so that it maps its peak
_NICHE_SHARE, _NICHE_BONUS, _OUTCLASSED = 0.05, 6.0, 12.0  # of the climbers; nats; and nats below the best
_MOVED, _SWITCHED, _ALONG_RIDGE, _MEMORY, _ACCEPTED = 0.25, 0.35, 0.25, 0.85, 0.25


class Landscape(Protocol):
    """Points are (n, d), and the prior may be zero in parts of the box."""

    @property
    def box(self) -> Box: ...

    @property
    def strides(self) -> Sequence[float]:
        """A first step in each coordinate."""

    @property
    def discrete(self) -> Sequence[int]:
        """The coordinates that are rounded down, whose steps never shrink."""

    def log_prior(self, points: np.ndarray) -> np.ndarray: ...

    def niches(self, points: np.ndarray) -> np.ndarray:
        """Small whole numbers. The best climbers in each get a head start."""


class _Climbers(NamedTuple):
    points: np.ndarray
    heights: np.ndarray
    #: Of their steps, in strides; and the way that they have lately come.
    sizes: np.ndarray
    drifts: np.ndarray

    def best(self, n: int, niches: np.ndarray) -> _Climbers:
        order, ahead = (-self.heights).argsort(), self.heights.copy()
        for niche in np.unique(niches):
            ahead[order[niches[order] == niche][: int(np.ceil(_NICHE_SHARE * n))]] += _NICHE_BONUS
        return _Climbers(*(each[(-ahead).argsort()[:n]] for each in self))


def _moves(land: Landscape, climbers: _Climbers, rng: np.random.Generator) -> np.ndarray:
    """In a few coordinates at a time, or along the way that each has come, which follows a ridge."""
    (n, d), chosen = climbers.points.shape, np.isin(range(len(land.strides)), land.discrete)
    moved = (rng.random((n, d)) < _MOVED) | (np.arange(d) == rng.integers(d, size=(n, 1)))
    sizes = np.where(chosen, rng.random((n, 1)) < _SWITCHED, climbers.sizes[:, None] * rng.lognormal(0, 0.7, (n, 1)))
    plain = moved * sizes * rng.normal(0, land.strides, (n, d))
    onward = (0.3 * plain + climbers.drifts * rng.normal(0.5, 0.5, (n, 1))) * ~chosen
    return np.where(rng.random((n, 1)) < _ALONG_RIDGE, onward, plain)


def _step(
    land: Landscape,
    log_likelihood: Callable[[np.ndarray], np.ndarray],
    climbers: _Climbers,
    temperature: float,
    rng: np.random.Generator,
) -> None:
    box, moves = land.box, _moves(land, climbers, rng)
    tried = climbers.points + moves
    tried = np.where(box.periodic, box.low + (tried - box.low) % box.span, tried)
    heights, inside = np.full(len(tried), -np.inf), box.contains(tried)
    heights[inside] = land.log_prior(tried[inside])
    if (possible := np.isfinite(heights)).any():
        heights[possible] += log_likelihood(tried[possible])
    taken = heights > climbers.heights - temperature * rng.exponential(size=len(tried))
    climbers.points[taken], climbers.heights[taken] = tried[taken], heights[taken]
    climbers.drifts[taken] = _MEMORY * (climbers.drifts + moves)[taken]
    np.clip(climbers.sizes * np.exp((taken - _ACCEPTED) / 4), 0.02, 2, out=climbers.sizes)


def climb(
    land: Landscape,
    log_likelihood: Callable[[np.ndarray], np.ndarray],
    starts: np.ndarray,
    their_logs: np.ndarray,
    rng: np.random.Generator,
) -> Iterator[np.ndarray | None]:
    """From the best of some ``starts``. It yields None now and then, and at last some points about the best peaks."""
    heights = their_logs + land.log_prior(starts)
    climbers, trail = _Climbers(starts, heights, np.ones(len(starts)), np.zeros_like(starts)), []
    for stage, (n, steps) in enumerate(_STAGES, 1):
        climbers = climbers.best(n, land.niches(climbers.points))
        for step in range(1, steps + 1):
            mapping = stage == len(_STAGES) and 2 * step > steps
            _step(land, log_likelihood, climbers, 1.0 if mapping else _COOL, rng)
            trail += [climbers.points.copy()] if mapping else []
            if step % (_POINTS_PER_REPORT // n) == 0:
                yield None
    yield np.concatenate(np.array(trail)[:, climbers.heights > climbers.heights.max() - _OUTCLASSED])
