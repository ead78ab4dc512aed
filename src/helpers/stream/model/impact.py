"""One subhalo's fly-by: its six parameters, and the orbit that they define."""

from dataclasses import dataclass
from typing import Any, Self

import astropy.units as u
import numpy as np

from helpers.dynamics.units import GYR, Array
from helpers.inputs import plain_number
from helpers.records import Recorded

UNITS = {
    "mass": u.Msun,
    "radius": u.kpc,
    "w_perp": u.km / u.s,
    "w_par": u.km / u.s,
    "b": u.kpc,
    "alpha": u.deg,
}

PROFILES = ("plummer", "hernquist")
LEAST_RADIUS = 0.001  # kpc


@dataclass(frozen=True)
class Impact(Recorded):
    """A subhalo's passage. Give numbers in the units below, or Quantities."""

    #: Msun.
    mass: float
    #: The profile's scale radius, kpc; at least 0.001.
    radius: float
    #: The velocity across the stream, km/s.
    w_perp: float
    #: The velocity along the stream and relative to it, km/s.
    w_par: float
    #: The impact parameter, kpc, from the middle of the unperturbed stream.
    b: float
    #: The direction from the stream to the subhalo, deg. It is periodic, and kept in [0, 360).
    alpha: float
    #: The time of closest approach, Gyr ago. None is the stream's ``impact_time``.
    time: float | None = None
    #: Where the stretch that was hit would lie today, had it not been, deg. None is the stretch that the stream's
    #: ``impact_time`` and ``impact_azimuth`` pick out, at `place_of`, whatever this impact's own time.
    phi1: float | None = None
    #: "plummer" or "hernquist".
    profile: str = "plummer"

    def __post_init__(self) -> None:
        for name, unit in UNITS.items():
            object.__setattr__(self, name, plain_number(name, getattr(self, name), unit))
        object.__setattr__(self, "alpha", self.alpha % 360 % 360)  # twice, since -1e-20 % 360 is 360
        for name, unit in (("time", u.Gyr), ("phi1", u.deg)):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, plain_number(name, getattr(self, name), unit))
        if self.time is not None and self.time <= 0:
            raise ValueError(f"time is in Gyr ago and must be positive, but is {self.time:g}")
        if self.profile not in PROFILES:
            raise ValueError(f"profile must be one of {', '.join(PROFILES)}, not {self.profile!r}")
        if self.mass < 0:
            raise ValueError(f"mass must not be negative, but is {self.mass:g} Msun")
        if self.radius < LEAST_RADIUS * (1 - 1e-6):
            raise ValueError(f"radius must be at least {LEAST_RADIUS:g} kpc, but is {self.radius:g} kpc")
        if self.b < 0:
            raise ValueError(f"b must not be negative, but is {self.b:g} kpc; add 180 deg to alpha for the far side")

    @property
    def theta(self) -> Array:
        """As inference sees it, an array of log10 mass, log10 radius, w_perp, w_par, b and alpha."""
        with np.errstate(divide="ignore"):
            return np.array([np.log10(self.mass), np.log10(self.radius), self.w_perp, self.w_par, self.b, self.alpha])

    @classmethod
    def from_theta(cls, theta: Array, **others: Any) -> Self:
        """The inverse of `theta`.

        Args:
            theta: The six numbers.
            **others: Any of ``time``, ``phi1`` and ``profile``.
        """
        log_mass, log_radius, w_perp, w_par, b, alpha = theta
        return cls(10**log_mass, 10**log_radius, w_perp, w_par, b, alpha, **others)


#: The impact that the paper chose to mimic the real AAU's kink.
MOCK_AAU = Impact(mass=1e7, radius=0.3, w_perp=35, w_par=-10, b=0.1, alpha=250)


@dataclass(frozen=True)
class Subhalo:
    """A rigid sphere on a test particle's orbit."""

    #: Msun.
    mass: float
    #: The profile's scale radius, kpc.
    radius: float
    #: Its Galactocentric position (kpc) and velocity (km/s) at ``time``, shape (6,).
    state: Array
    #: In kpc / (km/s), which is 1 / `dynamics.GYR` Gyr; negative in the past.
    time: float
    #: "plummer" or "hernquist".
    profile: str = "plummer"


def encounter(impact: Impact, state: Array, axes: Array, time: float) -> Subhalo:
    """Aim a subhalo at a stretch of any stream, such as one that gala made.

    Args:
        impact: The fly-by. Its own time and phi1 are not used.
        state: The stretch's mean Galactocentric position (kpc) and velocity (km/s) at the time, shape (6,).
        axes: Unit vectors as rows: x outward in the orbital plane, y = z cross x, and z along the angular momentum.
        time: Of the closest approach, Gyr ago.

    Returns:
        The subhalo at that time.
    """
    cos, sin = np.cos(np.radians(impact.alpha)), np.sin(np.radians(impact.alpha))
    offset = np.array([[impact.b * cos, 0, impact.b * sin], [-impact.w_perp * sin, impact.w_par, impact.w_perp * cos]])
    return Subhalo(impact.mass, impact.radius, state + (offset @ axes).ravel(), -time * GYR, impact.profile)
