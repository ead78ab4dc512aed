"""One Milky Way and its LMC."""

from dataclasses import dataclass, replace
from typing import Self

import astropy.units as u
import numpy as np

from helpers.dynamics.units import GYR, Array
from helpers.halo.model import orbit
from helpers.inputs import plain_number
from helpers.records import Recorded

#: The unit of each entry of `Galaxy.theta`, in those of the fields.
SCALES = {"mw_mass": 1e11, "lmc_mass": 1e10} | dict.fromkeys(
    ("concentration", "flattening", "anisotropy", "anisotropy_slope"), 1.0
)
UNITS = dict.fromkeys(SCALES, u.one) | {"mw_mass": u.Msun, "lmc_mass": u.Msun}

_QUOTED_AT = 60.0  # kpc
_MOST_BETA = 0.75
_LIMITS = {
    "mw_mass": (3e11, 3e12),
    "lmc_mass": (2e10, 3e11),
    "concentration": (3, 20),
    "flattening": (0.45, 1.6),
    "anisotropy": (-0.5, 0.7),
    "anisotropy_slope": (-0.3, 0.3),
    "anisotropy_peak": (-0.3, 0.3),
}


def fields_of(theta: Array) -> dict[str, float]:
    return {name: value * SCALES[name] for name, value in zip(list(SCALES)[: len(theta)], theta, strict=True)}


@dataclass(frozen=True)
class Galaxy(Recorded):
    """A Milky Way, its LMC, and the orbits of its halo stars. Masses are in Msun, or are Quantities."""

    #: The dark halo's mass, 3e11 to 3e12. The disc and the bulge add 7.3e10.
    mw_mass: float
    #: 2e10 to 3e11, or 0 for no LMC.
    lmc_mass: float
    #: That of the NFW halo with the same inner profile, 3 to 20.
    concentration: float
    #: The density's polar axis over its equatorial one, 0.45 to 1.6.
    flattening: float
    #: The stars' beta = 1 - sigma_b^2 / sigma_r^2 at 60 kpc, -0.5 to 0.7.
    anisotropy: float = 0.0
    #: d beta / d ln r there, -0.3 to 0.3. At zero, beta is the same at every radius.
    anisotropy_slope: float = 0.0
    #: How much further beta has fallen at 30 and at 120 kpc, -0.3 to 0.3. No estimator is trained on this.
    anisotropy_peak: float = 0.0

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            value = plain_number(name, getattr(self, name), unit := UNITS.get(name, u.one))
            if not (low <= value <= high or (name, value) == ("lmc_mass", 0)):
                raise ValueError(f"{name} must lie between {low:g} and {high:g} {unit}".strip() + f", not {value:g}")
            object.__setattr__(self, name, value)

    @property
    def theta(self) -> Array:
        """As inference sees it, an array of the first six fields, with mw_mass / 1e11 and lmc_mass / 1e10."""
        return np.array([getattr(self, name) / scale for name, scale in SCALES.items()])

    @classmethod
    def from_theta(cls, theta: Array) -> Self:
        """From a ``theta`` of four entries, for an isotropic halo, or of six."""
        return cls(**fields_of(theta))

    @property
    def isotropic(self) -> bool:
        """Whether beta is zero at every radius."""
        return not (self.anisotropy or self.anisotropy_slope or self.anisotropy_peak)

    @property
    def scale_radius(self) -> float:
        """The Hernquist halo's, in kpc."""
        return float(orbit.scale_radius(self.mw_mass, self.concentration))

    @property
    def first_infall(self) -> bool:
        """Whether the LMC has passed only once in 5 Gyr. The model leaves out any earlier passage."""
        return self.lmc_mass == 0 or orbit.first_infall(self.theta)

    def lmc_orbit(self, duration: float, n_steps: int = 500) -> Array:
        """The LMC's past, from today backwards: shape (6, n_steps + 1), in kpc and km/s from the Milky Way.

        Args:
            duration: How far back, in Gyr.
            n_steps: Equal steps in time.
        """
        if self.lmc_mass == 0:
            raise ValueError("this galaxy has no LMC")
        return orbit.follow(self.theta, orbit.LMC_TODAY, -duration * GYR, n_steps).T

    def beta(self, r: Array) -> Array:
        """The anisotropy that the stars are drawn with, at radii ``r`` in kpc. Its slope follows the density's."""
        steepening, quoted = (radius / (radius + self.scale_radius) for radius in (r, _QUOTED_AT))
        rise, octaves2 = (steepening - quoted) / (quoted * (1 - quoted)), np.log2(r / _QUOTED_AT) ** 2
        beta = self.anisotropy + self.anisotropy_slope * rise - self.anisotropy_peak * 2 * octaves2 / (1 + octaves2)
        return np.minimum(beta, _MOST_BETA)

    def radial(self) -> Self:
        """The same galaxy with the paper's anisotropy, beta = -0.15 - 0.2 d ln(density) / d ln r."""
        x = _QUOTED_AT / (_QUOTED_AT + self.scale_radius)
        return replace(self, anisotropy=0.05 + 0.6 * x, anisotropy_slope=0.6 * x * (1 - x), anisotropy_peak=0)


#: The paper's fiducial point.
FIDUCIAL = Galaxy(mw_mass=0.7e12, lmc_mass=1.5e11, concentration=9.415, flattening=1.0)
