"""The paper's ranges, cut to galaxies light enough for the LMC to be on its first infall."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Self

import numpy as np
from scipy.optimize import linprog
from scipy.stats import qmc

from helpers.dynamics.units import Array
from helpers.halo.model import orbit
from helpers.inference.box import Box
from helpers.inference.polynomial import monomials

RANGES = Box((5.0, 7.0, 5.0, 0.5), (20.0, 21.0, 15.0, 1.5), (False,) * 4)
#: Of beta at 60 kpc, and of its slope.
ANISOTROPY = Box((-0.2, -0.15), (0.6, 0.25), (False, False))


def _terms(theta: Array) -> Array:
    return monomials(np.log(theta[..., 1:4] / [14, 10, 1]), 2)


@dataclass(frozen=True)
class Prior(Box):
    """Uniform in `Galaxy.theta`, within a box and under a ceiling on the Milky Way's mass."""

    #: The log of the greatest mass, as a quadratic in the logs of the LMC's mass, concentration and flattening.
    ceiling: tuple[float, ...]

    def __post_init__(self) -> None:
        for name in ("low", "high", "periodic", "ceiling"):
            object.__setattr__(self, name, tuple(getattr(self, name)))

    @classmethod
    def around(cls, theta: Array) -> Self:
        """The paper's ranges, with the lowest ceiling that lies above all the points ``theta`` (n, 4)."""
        terms = _terms(theta)
        fit = linprog(terms.mean(axis=0), -terms, -np.log(theta[:, 0]) - 1e-6, bounds=(None, None))
        if not fit.success:
            raise ValueError(f"{len(theta)} points are too few to outline a prior")
        return cls(RANGES.low, RANGES.high, RANGES.periodic, tuple(fit.x.round(8).tolist()))

    def with_anisotropy(self) -> Self:
        """With two more parameters: beta from -0.2 to 0.6, and its slope from -0.15 to 0.25."""
        low, high = self.low + ANISOTROPY.low, self.high + ANISOTROPY.high
        return replace(self, low=low, high=high, periodic=self.periodic + ANISOTROPY.periodic)

    def _heaviest(self, theta: Array) -> Array:
        return np.exp(_terms(theta.clip(self.low, self.high)) @ self.ceiling)

    def highest(self, theta: Array) -> Array:
        """Each parameter's upper edge, given the others in ``theta``."""
        high = np.full(theta.shape, self.high)
        high[..., 0] = np.minimum(high[..., 0], self._heaviest(theta))
        return high

    def contains(self, theta: Array) -> Array:
        """Whether each of the points ``theta`` is inside the box, and under the ceiling."""
        return super().contains(theta) & (theta[..., 0] <= self._heaviest(theta))

    @cached_property
    def share(self) -> float:
        """Of the box, that lies under the ceiling."""
        return float(self.contains(self.low + self.span * qmc.Sobol(len(self.low), seed=0).random(2**14)).mean())

    @property
    def log_density(self) -> float:
        """Under the ceiling."""
        return super().log_density - float(np.log(self.share))

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...] = ()) -> Array:
        """Draw an array of points, of ``shape`` + (d,), with the generator ``rng``."""
        theta = super().sample(rng, shape)
        while (outside := ~self.contains(theta)).any():
            theta[outside] = super().sample(rng, (int(outside.sum()),))
        return theta


@cache
def first_infall_prior() -> Prior:
    """The paper's ranges of the four parameters, cut to the first infalls of the book's own model."""
    theta = RANGES.low + RANGES.span * qmc.Sobol(4, seed=0).random(2**12)
    return Prior.around(theta[[orbit.first_infall(point) for point in theta]])
