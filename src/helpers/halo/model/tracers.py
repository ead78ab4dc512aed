"""The restricted N-body model: tracers run forwards to be drawn, and backwards for their exact density.

An anisotropic f is not stationary in a flattened galaxy. So before the LMC comes, each tracer orbits for one
of `SETTLING_CHANCES`' times, chosen at random. That averages f along orbits, which makes it stationary.
For an isotropic f it would change nothing, and is skipped.

By Liouville's theorem, a star's density today is f at the start of its orbit, averaged over those times,
and divided by the integral of the same over the shell.
"""

from functools import cached_property, lru_cache

import numpy as np
from scipy.special import logsumexp, ndtri
from scipy.stats import qmc

from helpers.dynamics.restricted import carry, no_satellite
from helpers.dynamics.units import Array
from helpers.halo.model import frame, orbit
from helpers.halo.model.equilibrium import Equilibrium
from helpers.halo.model.galaxy import Galaxy
from helpers.halo.model.sampling import Sampler

#: The chance of settling for 1, 2, 3, ... spells.
SETTLING_CHANCES = np.sin(np.pi * np.arange(1, 18) / 18) ** 2 / 9
SPELL = 0.4  # kpc/(km/s)
_SPELL_STEPS = 100
_LARGEST_BATCH = 500_000
_NORMALISING_POINTS = 2**16


@lru_cache(maxsize=1)
def _fixed_points() -> tuple[Array, Array]:
    """The same points for every galaxy make the integral smooth in the parameters."""
    points = qmc.Sobol(6, seed=0).random(_NORMALISING_POINTS).T
    return points[:3], ndtri(points[3:])


class Tracers:
    """One galaxy's halo stars, as arrays (6, n) in kpc and km/s.

    Args:
        galaxy: The Milky Way and its LMC.
        refinement: Divides the time steps.
    """

    def __init__(self, galaxy: Galaxy, refinement: int = 1) -> None:
        self.galaxy, self.refinement, self.equilibrium = galaxy, refinement, Equilibrium(galaxy)
        #: The Milky Way that they feel: each component's G M in kpc (km/s)^2, and its sizes in kpc.
        self.host = self.equilibrium.host
        #: The LMC's ``gm`` and ``radius``, and its ``track``, whose rows begin with its position at each step.
        self.lmc = orbit.satellite(galaxy.theta, orbit.STEPS * refinement)

    @cached_property
    def sampler(self) -> Sampler:
        """Draws from the equilibrium, before any settling."""
        return Sampler(self.equilibrium)

    def run(self, stars: Array, direction: int = 1) -> Array:
        """Carry ``stars`` from the start of the run until today, or back if ``direction`` is -1."""
        return carry(stars, self.host, self.lmc, direction * orbit.DURATION / (len(self.lmc.track) - 1))

    def _settle(self, stars: Array, direction: int) -> Array:
        n_steps = _SPELL_STEPS * self.refinement
        return carry(stars, self.host, no_satellite(n_steps), direction * SPELL / n_steps)

    def initial(self, n: int, rng: np.random.Generator) -> Array:
        """``n`` tracers at every radius, at the start of the run, drawn with ``rng``."""
        stars = self.sampler.sample(n, rng)
        if self.galaxy.isotropic:
            return stars
        for moving in np.cumsum(rng.multinomial(n, SETTLING_CHANCES)[::-1]):
            stars[:, :moving] = self._settle(stars[:, :moving], 1)
        return rng.permutation(stars, axis=1)

    def draw(self, n: int, rng: np.random.Generator) -> Array:
        """``n`` independent stars in the shell today, in float32, drawn with ``rng``."""
        kept, found, tried = [], 0, 0
        while found < n:
            size = min(int((n - found) * (tried + 20) / (found + 10)) + 200, _LARGEST_BATCH)
            kept.append(frame.within(self.run(self.initial(size, rng))))
            found, tried = found + kept[-1].shape[1], tried + size
        return np.concatenate(kept, axis=1)[:, :n]

    def log_f(self, stars: Array) -> Array:
        """`log_density` plus `log_normaliser`. Orbits keep the precision of the ``stars``."""
        stars = self.run(stars, -1)
        if self.galaxy.isotropic:
            return self.equilibrium.log_f(stars)
        total = np.full(stars.shape[1], -np.inf)
        for chance in SETTLING_CHANCES:
            stars = self._settle(stars, -1)
            total = np.logaddexp(total, np.log(chance) + self.equilibrium.log_f(stars))
        return total

    def quadrature(self, n: int = _NORMALISING_POINTS) -> tuple[Array, Array]:
        """``n`` quasi-random stars that fill the shell today, and the log of the density that they were drawn from."""
        (out, up, around), normals = (each[:, :n] for each in _fixed_points())
        span = np.log(frame.OUTER / frame.INNER)
        r, sin_b = frame.INNER * np.exp(span * out), 2 * up - 1
        # A little wider than the stars are, which the LMC has also set moving.
        across = np.sqrt(1 - self.galaxy.anisotropy / 2)
        shape = np.array([[1], [across], [across / self.galaxy.flattening**0.7]])
        sigma = 0.36 * np.sqrt(2 * self.equilibrium.depth(r, sin_b)) * shape / np.sqrt(np.mean(shape**2))
        log_proposal = -np.log(4 * np.pi * span * r**3) - (normals**2 / 2 + np.log(np.sqrt(2 * np.pi) * sigma)).sum(0)
        return frame.from_spherical(r, sin_b, 2 * np.pi * around, sigma * normals).astype(np.float32), log_proposal

    @cached_property
    def log_normaliser(self) -> float:
        """The log of f's integral over the shell today, by importance sampling."""
        stars, log_proposal = self.quadrature()
        return float(logsumexp(self.log_f(stars) - log_proposal) - np.log(len(log_proposal)))

    def log_density(self, stars: Array) -> Array:
        """Of each of the ``stars`` in the shell today, per kpc^3 and (km/s)^3."""
        return self.log_f(stars.astype(float)) - self.log_normaliser


#: Fitting a galaxy and normalising it take longer than a small catalogue does.
tracers_of = lru_cache(maxsize=32)(Tracers)
