"""The prior over the fly-bys that a real stream may have met."""

from dataclasses import dataclass

import numpy as np

from helpers.dynamics.units import Array, G
from helpers.records import Recorded
from helpers.stream.model.impact import LEAST_RADIUS

#: Gyr ago: as far back as a fit can look.
OLDEST = 2.0


def cold_radius(mass: Array) -> Array:
    """The Plummer radius in kpc of a cold dark matter subhalo of a ``mass`` in Msun (Erkal et al. 2016)."""
    return 1.62 * np.sqrt(mass / 1e8)


@dataclass(frozen=True)
class FlyBys(Recorded):
    """Plummer spheres from a halo with Maxwellian velocities, as often as each crosses the stream.

    The logs of the mass and of the radius are uniform, and so are the impact parameter, the time and the place.
    """

    #: Msun.
    mass: tuple[float, float] = (1e5, 1e9)
    #: Radii run from 1 pc to so many times cold dark matter's, which is 1.62 kpc for 1e8 Msun and goes as its root.
    widest: float = 2.0
    #: Impact parameters run from zero to so many times that radius.
    farthest: float = 2.0
    #: Of the subhaloes' velocities along each axis, km/s.
    dispersion: float = 180.0
    #: Times run back to so many Gyr ago, from 0.1 to 2; or for as long as there was a stream to hit.
    oldest: float = OLDEST

    def __post_init__(self) -> None:
        if not 0 < self.mass[0] < self.mass[1] < np.inf:
            raise ValueError(f"mass must be a rising range of positive numbers, not {self.mass!r}")
        for name in ("widest", "farthest", "dispersion"):
            if not 0 < getattr(self, name) < np.inf:
                raise ValueError(f"{name} must be positive, not {getattr(self, name)!r}")
        if not 0.1 <= self.oldest <= OLDEST:
            raise ValueError(f"oldest must be from 0.1 to {OLDEST:g} Gyr, not {self.oldest!r}")
        if self.widest * cold_radius(np.array(self.mass[0])) <= LEAST_RADIUS:
            raise ValueError("the lightest subhaloes' radii must reach above 1 pc; raise the mass, or widest")

    def draw(self, n: int, speed: float, rng: np.random.Generator) -> Array:
        """``n`` rows of `Impact`'s first six fields, from ``rng``, for a stream that moves at ``speed`` km/s."""
        mass = self.mass[0] * (self.mass[1] / self.mass[0]) ** rng.random(n)
        radius = LEAST_RADIUS * (self.widest * cold_radius(mass) / LEAST_RADIUS) ** rng.random(n)
        # Weighting by the flux through the stream turns the speed across it from Rayleigh's to Maxwell's.
        w_perp = self.dispersion * np.sqrt(rng.chisquare(3, n)) * rng.choice([-1, 1], n)
        b = self.farthest * cold_radius(mass) * rng.random(n)
        return np.column_stack([mass, radius, w_perp, rng.normal(-speed, self.dispersion, n), b, 360 * rng.random(n)])

    @staticmethod
    def kicks(subhaloes: Array) -> Array:
        """2 G mass / (speed sqrt(b^2 + radius^2)) in km/s, of ``subhaloes`` such as `draw` gives."""
        mass, radius, w_perp, w_par, b = subhaloes.T[:5]
        return 2 * G * mass / (np.hypot(w_perp, w_par) * np.hypot(b, radius))

    def weights(self, mass: Array, slope: float = -1.9) -> Array:
        """For samples of each ``mass``, what turns this prior into fly-bys of subhaloes with dN/dM ~ M^``slope``.

        A heavier one counts from farther off, since its impact parameters reach farther. The weights' mean is one.
        """
        weights = np.asarray(mass) ** (slope + 1) * cold_radius(np.asarray(mass))
        return weights / weights.mean()

    def log_density(self, subhaloes: Array, speed: float) -> Array:
        """Of `draw`'s ``subhaloes`` at that ``speed``: per ln mass and ln radius, and per unit of the other four."""
        mass, radius, w_perp, w_par, b, _ = subhaloes.T
        cold = cold_radius(mass.clip(*self.mass))
        inside = (self.mass[0] <= mass) & (mass <= self.mass[1]) & (b <= self.farthest * cold)
        inside &= (radius >= LEAST_RADIUS) & (radius <= self.widest * cold)
        volume = np.log(self.mass[1] / self.mass[0]) * np.log(self.widest * cold / LEAST_RADIUS) * self.farthest * cold
        speeds = 2 * np.log(np.abs(w_perp)) - (w_perp**2 + (w_par + speed) ** 2) / (2 * self.dispersion**2)
        return np.where(inside, speeds - np.log(360 * volume * 2 * np.pi * self.dispersion**4), -np.inf)
