"""One subhalo's fly-by: its six parameters, and the orbit that they define."""

from dataclasses import astuple, dataclass
from functools import lru_cache

import astropy.units as u
import numpy as np

from helpers.dynamics.galaxy import orbit
from helpers.dynamics.units import GYR, Array
from helpers.inputs import plain_number
from helpers.stream.model import spray
from helpers.stream.model.grid import prepare, progenitor_today
from helpers.stream.model.streams import Stream

UNITS = {
    "mass": u.Msun,
    "radius": u.kpc,
    "w_perp": u.km / u.s,
    "w_par": u.km / u.s,
    "b": u.kpc,
    "alpha": u.deg,
}

_ANCHOR_STARS, _ANCHOR_WIDTH, _FEWEST_ANCHOR_STARS = 300_000, 0.25, 20


@dataclass(frozen=True)
class Impact:
    """A Plummer subhalo's passage. Give numbers in the units below, or Quantities."""

    #: Msun.
    mass: float
    #: The Plummer radius, kpc.
    radius: float
    #: The velocity across the stream, km/s.
    w_perp: float
    #: The velocity along the stream and relative to it, km/s.
    w_par: float
    #: The impact parameter, kpc.
    b: float
    #: The direction from the stream to the subhalo, deg. It is periodic, and kept in [0, 360).
    alpha: float

    def __post_init__(self) -> None:
        for name, unit in UNITS.items():
            object.__setattr__(self, name, plain_number(name, getattr(self, name), unit))
        object.__setattr__(self, "alpha", self.alpha % 360 % 360)  # twice, since -1e-20 % 360 is 360
        if self.mass < 0:
            raise ValueError(f"mass must not be negative, but is {self.mass:g} Msun")
        if self.radius <= 0:
            raise ValueError(f"radius must be positive, but is {self.radius:g} kpc")
        if self.b < 0:
            raise ValueError(f"b must not be negative, but is {self.b:g} kpc; add 180 deg to alpha for the far side")

    @property
    def theta(self) -> Array:
        """As inference sees it, an array of log10 mass, log10 radius, w_perp, w_par, b and alpha."""
        mass, radius, *rest = astuple(self)
        with np.errstate(divide="ignore"):
            return np.array([np.log10(mass), np.log10(radius), *rest])

    @classmethod
    def from_theta(cls, theta: Array) -> Impact:
        return cls(10 ** theta[0], 10 ** theta[1], *theta[2:])


#: The impact that the paper chose to mimic the real AAU's kink.
MOCK_AAU = Impact(mass=1e7, radius=0.3, w_perp=35, w_par=-10, b=0.1, alpha=250)


def orbital_axes(stream: Stream, time: float) -> Array:
    """As rows: towards the progenitor ``time`` Gyr ago, ahead of it, and along its angular momentum."""
    progenitor = orbit(progenitor_today(stream), 0.0, -time * GYR)[-1]
    outward, pole = progenitor[:3], np.cross(progenitor[:3], progenitor[3:])
    outward, pole = outward / np.linalg.norm(outward), pole / np.linalg.norm(pole)
    return np.array([outward, np.cross(pole, outward), pole])


@lru_cache(maxsize=16)
def anchor(stream: Stream, refinement: float = 1.0) -> tuple[Array, Array]:
    """Where the unperturbed stream is hit: its mean state there, and the encounter's axes as rows.

    z is along the progenitor's angular momentum, x points outward in the orbital plane, and y = z cross x.
    """
    time = -stream.impact_time * GYR
    outward, ahead, pole = orbital_axes(stream, stream.impact_time)
    azimuth = np.radians(stream.impact_azimuth)
    x = np.cos(azimuth) * outward + np.sin(azimuth) * ahead
    axes = np.array([x, np.cross(pole, x), pole])

    stars = spray.spray(prepare(stream, time, refinement), None, _ANCHOR_STARS, np.random.default_rng(0))
    along_x, along_y = axes[:2] @ stars[:3]
    near = np.abs(np.degrees(np.arctan2(along_y, along_x))) < _ANCHOR_WIDTH
    if near.sum() < _FEWEST_ANCHOR_STARS:
        raise ValueError(
            f"impact_azimuth = {stream.impact_azimuth:g} deg is off the end of the stream, "
            f"as it was at impact_time = {stream.impact_time:g} Gyr ago"
        )
    return stars[:, near].mean(axis=1, dtype=float), axes


def encounter(impact: Impact, state: Array, axes: Array, time: float) -> spray.Subhalo:
    """The subhalo at its closest approach, ``time`` Gyr ago, to an `anchor`."""
    cos, sin = np.cos(np.radians(impact.alpha)), np.sin(np.radians(impact.alpha))
    offset = np.array([[impact.b * cos, 0, impact.b * sin], [-impact.w_perp * sin, impact.w_par, impact.w_perp * cos]])
    return spray.Subhalo(impact.mass, impact.radius, state + (offset @ axes).ravel(), -time * GYR)


def subhalo(impact: Impact, stream: Stream, refinement: float = 1.0) -> spray.Subhalo:
    """The `encounter` at the stream's own time and place of impact."""
    return encounter(impact, *anchor(stream, refinement), stream.impact_time)
