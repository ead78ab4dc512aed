"""A uniform prior on a box, some of whose sides may wrap around."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from helpers.records import Recorded


@dataclass(frozen=True)
class Box(Recorded):
    """A uniform prior. Parameters are arrays of shape (..., d).

    Networks see them in the cube [-1, 1]^d. A subclass may reorder or fold the map to the cube, to suit
    the degeneracies that it knows about, so long as the prior stays uniform there.
    """

    #: The lower edge of each parameter.
    low: tuple[float, ...]
    #: The upper edge.
    high: tuple[float, ...]
    #: Whether each wraps around.
    periodic: tuple[bool, ...]

    @cached_property
    def span(self) -> np.ndarray:
        """The length of each side."""
        return np.subtract(self.high, self.low)

    @property
    def log_density(self) -> float:
        """Inside the box."""
        return -float(np.log(self.span).sum())

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...] = ()) -> np.ndarray:
        """Draw an array of points, of ``shape`` + (d,), with the generator ``rng``."""
        return self.low + self.span * rng.random((*shape, len(self.low)))

    def wrap(self, theta: np.ndarray) -> np.ndarray:
        """Points ``theta`` with each periodic parameter brought within its side."""
        return np.where(self.periodic, (theta - self.low) % self.span + self.low, theta)

    def contains(self, theta: np.ndarray) -> np.ndarray:
        """Whether each of the points ``theta`` is inside."""
        return np.asarray((self.periodic | ((self.low <= theta) & (theta <= self.high))).all(axis=-1))

    def unwrap(self, theta: np.ndarray, around: np.ndarray) -> np.ndarray:
        """Move each periodic parameter of ``theta`` by whole turns, to within half a turn of ``around``."""
        theta = np.array(theta, float)
        for k in np.flatnonzero(self.periodic):
            theta[..., k] -= self.span[k] * np.round((theta[..., k] - around[..., k]) / self.span[k])
        return theta

    def centre(self, samples: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """What to `unwrap` ``samples`` (n, ..., d) around: each periodic parameter's mean, with ``weights``."""
        centre = np.zeros(samples.shape[1:])
        for k in np.flatnonzero(self.periodic):
            angles = 2 * np.pi * (samples[..., k] - self.low[k]) / self.span[k]
            direction = np.arctan2((weights * np.sin(angles)).sum(axis=0), (weights * np.cos(angles)).sum(axis=0))
            centre[..., k] = self.low[k] + direction / (2 * np.pi) % 1 * self.span[k]
        return centre

    @property
    def cube_periodic(self) -> tuple[bool, ...]:
        """Whether each of the cube's coordinates wraps around."""
        return self.periodic

    @property
    def cube_origins(self) -> tuple[float | None, ...]:
        """Where in the cube each coordinate is physically zero, if that is known."""
        return ()

    def to_cube(self, theta: np.ndarray) -> np.ndarray:
        """Points ``theta`` as the networks see them."""
        return 2 * (self.wrap(theta) - self.low) / self.span - 1

    def from_cube(self, cube: np.ndarray) -> np.ndarray:
        """The parameters at points of the ``cube``."""
        return self.low + (cube + 1) / 2 * self.span
