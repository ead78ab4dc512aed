"""The paper's ranges, cut to galaxies light enough for the LMC to be on its first infall."""

from dataclasses import dataclass
from functools import cache, cached_property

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
    def around(cls, theta: Array) -> Prior:
        """With the lowest ceiling that lies above all of these points."""
        terms = _terms(theta)
        fit = linprog(terms.mean(axis=0), -terms, -np.log(theta[:, 0]) - 1e-6, bounds=(None, None))
        if not fit.success:
            raise ValueError(f"{len(theta)} points are too few to outline a prior")
        return cls(RANGES.low, RANGES.high, RANGES.periodic, tuple(fit.x.round(8).tolist()))

    def with_anisotropy(self) -> Prior:
        more = ANISOTROPY
        return Prior(self.low + more.low, self.high + more.high, self.periodic + more.periodic, self.ceiling)

    def _heaviest(self, theta: Array) -> Array:
        return np.exp(_terms(theta.clip(self.low, self.high)) @ self.ceiling)

    def highest(self, theta: Array) -> Array:
        """Each parameter's upper edge, given the others."""
        high = np.full(theta.shape, self.high)
        high[..., 0] = np.minimum(high[..., 0], self._heaviest(theta))
        return high

    def contains(self, theta: Array) -> Array:
        return super().contains(theta) & (theta[..., 0] <= self._heaviest(theta))

    @cached_property
    def share(self) -> float:
        """Of the box, that lies under the ceiling."""
        return float(self.contains(self.low + self.span * qmc.Sobol(len(self.low), seed=0).random(2**14)).mean())

    @property
    def log_density(self) -> float:
        return super().log_density - float(np.log(self.share))

    def sample(self, rng: np.random.Generator, shape: tuple[int, ...] = ()) -> Array:
        theta = super().sample(rng, shape)
        while (outside := ~self.contains(theta)).any():
            theta[outside] = super().sample(rng, (int(outside.sum()),))
        return theta


@cache
def first_infall_prior() -> Prior:
    """The prior of the book's own model."""
    theta = RANGES.low + RANGES.span * qmc.Sobol(4, seed=0).random(2**12)
    return Prior.around(theta[[orbit.first_infall(point) for point in theta]])
