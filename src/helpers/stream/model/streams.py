"""A stream as data: its progenitor, frame and window, and when and where it was hit."""

import tomllib
from dataclasses import dataclass, fields
from importlib.resources import files
from typing import Any

import astropy.units as u
import numpy as np

from helpers.dynamics.galaxy import HISTORY
from helpers.dynamics.units import GYR
from helpers.inputs import plain_number

_UNITS = {
    "mass": u.Msun,
    "radius": u.kpc,
    "age": u.Gyr,
    "release_spread": u.Gyr,
    "distance_modulus": u.mag,
    "impact_time": u.Gyr,
    "impact_azimuth": u.deg,
}
_SHAPES = {"rotation": (3, 3), "progenitor": (6,), "window": (2,)}


@dataclass(frozen=True)
class Stream:
    """Everything that sets one stream apart. Vary `AAU` with `dataclasses.replace`."""

    #: The rotation from ICRS to stream coordinates, by rows. It may be left-handed, as AAU's is.
    rotation: tuple[tuple[float, ...], ...]
    #: Today's phi1, phi2 (deg), distance (kpc), pm1, pm2 (mas/yr) and vr (km/s).
    progenitor: tuple[float, ...]
    #: The observed range of phi1, deg.
    window: tuple[float, ...]
    #: The progenitor's first mass, Msun. It falls linearly to zero today.
    mass: float
    #: The progenitor's Plummer radius, kpc.
    radius: float
    #: How long the progenitor has been losing stars, Gyr.
    age: float
    #: The standard deviation of release times about each pericentre, Gyr.
    release_spread: float
    #: Sets the stars' apparent magnitudes.
    distance_modulus: float
    #: T_a, Gyr ago.
    impact_time: float
    #: phi_a, the impact's Galactocentric azimuth from the progenitor, deg. Negative is trailing.
    impact_azimuth: float

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            value: Any = getattr(self, name)
            if name in _UNITS:
                value = plain_number(name, value, _UNITS[name])
            else:
                array = np.asarray(value, float)
                if array.shape != _SHAPES[name] or not np.isfinite(array).all():
                    raise ValueError(f"{name} must be finite numbers of shape {_SHAPES[name]}, not {value!r}")
                value = tuple(map(tuple, array.tolist())) if array.ndim == 2 else tuple(array.tolist())
            object.__setattr__(self, name, value)

        for name in ("mass", "radius", "release_spread"):
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be positive, not {getattr(self, name)}")
        if not 0 < self.impact_time < self.age <= HISTORY / GYR:
            raise ValueError(
                f"need 0 < impact_time < age <= {HISTORY / GYR:g} Gyr, "
                f"not impact_time = {self.impact_time} and age = {self.age}"
            )
        if not -180 <= self.window[0] < self.window[1] <= 180:
            raise ValueError(f"window must be a rising range of phi1 within -180..180 deg, not {self.window}")
        rotation = np.array(self.rotation)
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-4):
            raise ValueError(f"the rows of rotation must be orthonormal, and these are not: {self.rotation}")


STREAMS = {
    name: Stream(**table) for name, table in tomllib.loads((files(__package__) / "streams.toml").read_text()).items()
}
#: The ATLAS-Aliqa Uma stream.
AAU = STREAMS["aau"]
