"""A stream as data: its progenitor, frame, window and Galaxy."""

import tomllib
from dataclasses import MISSING, dataclass, field, fields
from pathlib import Path

import astropy.units as u
import numpy as np

from helpers.dynamics.orbits import HISTORY
from helpers.dynamics.units import GYR
from helpers.inputs import plain_number
from helpers.records import Recorded
from helpers.stream.model.galaxy import Galaxy

_UNITS = {
    "mass": u.Msun,
    "radius": u.kpc,
    "age": u.Gyr,
    "release_spread": u.Gyr,
    "distance_modulus": u.mag,
    "impact_time": u.Gyr,
    "impact_azimuth": u.deg,
    "final_mass": u.Msun,
    "dissolved": u.Gyr,
}
_OPTIONAL = ("impact_time", "impact_azimuth")
_SHAPES = {"rotation": (3, 3), "progenitor": (6,), "window": (2,)}


def _numbers(name: str, value: object, shape: tuple[int, ...]) -> tuple:
    problem = f"{name} must be finite numbers of shape {shape}, not {value!r}"
    try:
        array = np.asarray(value, float)
    except (TypeError, ValueError) as error:
        raise ValueError(problem) from error
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(problem)
    return tuple(map(tuple, array.tolist())) if array.ndim == 2 else tuple(array.tolist())


@dataclass(frozen=True)
class Stream(Recorded):
    """Everything that sets one stream apart. Vary one of `STREAMS` with `dataclasses.replace`."""

    #: The rotation from ICRS to stream coordinates, by rows. It may be left-handed, as AAU's is.
    rotation: tuple[tuple[float, ...], ...]
    #: Today's phi1, phi2 (deg), distance (kpc), pm1, pm2 (mas/yr) and vr (km/s).
    progenitor: tuple[float, ...]
    #: The observed range of phi1, deg.
    window: tuple[float, ...]
    #: The progenitor's first mass, Msun. It falls linearly with time, to ``final_mass``.
    mass: float
    #: The progenitor's Plummer radius, kpc.
    radius: float
    #: When the progenitor began to lose stars, Gyr ago.
    age: float
    #: The standard deviation of release times about each pericentre, Gyr.
    release_spread: float
    #: Sets the stars' apparent magnitudes.
    distance_modulus: float
    #: T_a, Gyr ago: the time of an `Impact` that gives none. It may be left out.
    impact_time: float | None = None
    #: phi_a, the Galactocentric azimuth from the progenitor at ``impact_time``, deg; negative is trailing. It picks
    #: out the stretch for an `Impact` that gives no phi1. It may be left out.
    impact_azimuth: float | None = None
    #: The mass today of a progenitor that survives, Msun.
    final_mass: float = 0.0
    #: When the progenitor's mass reached zero, Gyr ago. ``progenitor`` is then where it would be today.
    dissolved: float = 0.0
    #: What it orbits in.
    galaxy: Galaxy = field(default_factory=Galaxy)

    def __post_init__(self) -> None:
        for name, unit in _UNITS.items():
            if getattr(self, name) is not None or name not in _OPTIONAL:
                object.__setattr__(self, name, plain_number(name, getattr(self, name), unit))
        for name, shape in _SHAPES.items():
            object.__setattr__(self, name, _numbers(name, getattr(self, name), shape))
        if not isinstance(self.galaxy, Galaxy):
            raise TypeError(f"galaxy must be a stream.Galaxy(potential=...), not a {type(self.galaxy).__name__}")
        self._check_ranges()

    def _check_ranges(self) -> None:
        for name in ("mass", "radius", "release_spread"):
            if getattr(self, name) <= 0:
                raise ValueError(f"{name} must be positive, not {getattr(self, name)}")
        if not 0 <= self.dissolved < self.age <= HISTORY / GYR:
            raise ValueError(
                f"need 0 <= dissolved < age <= {HISTORY / GYR:g} Gyr, "
                f"not dissolved = {self.dissolved} and age = {self.age}"
            )
        if self.impact_time is not None and not 0 < self.impact_time < self.age:
            raise ValueError(f"impact_time must be between 0 and the age of {self.age} Gyr, not {self.impact_time}")
        if self.impact_time is None and self.impact_azimuth is not None:
            raise ValueError("impact_azimuth needs an impact_time, at which it is measured")
        if not 0 <= self.final_mass <= self.mass:
            raise ValueError(f"final_mass must be from 0 to the first mass of {self.mass:g}, not {self.final_mass:g}")
        if self.final_mass > 0 and self.dissolved > 0:
            raise ValueError("a progenitor that has dissolved has no final_mass; give one or the other")
        if self.progenitor[2] <= 0:
            raise ValueError(f"the progenitor's distance must be positive, not {self.progenitor[2]}")
        if not -180 <= self.window[0] < self.window[1] <= 180:
            raise ValueError(f"window must be a rising range of phi1 within -180..180 deg, not {self.window}")
        rotation = np.array(self.rotation)
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-4):
            raise ValueError(f"the rows of rotation must be orthonormal, and these are not: {self.rotation}")


def _from_table(table: object) -> Stream:
    if not isinstance(table, dict):
        raise ValueError("each stream's keys must follow a line with its [name]")
    known = {each.name: each.default is MISSING for each in fields(Stream) if each.name != "galaxy"}
    if unknown := table.keys() - known:
        raise ValueError(f"it has the unknown key {', '.join(sorted(unknown))}; the keys are {', '.join(known)}")
    if missing := [key for key, needed in known.items() if needed and key not in table]:
        raise ValueError(f"it lacks {', '.join(missing)}")
    return Stream(**table)


def read_streams(path: str | Path) -> dict[str, Stream]:
    """Read streams from a TOML file. They orbit in the paper's `Galaxy` until they are given another.

    Args:
        path: A file with a table for each stream, whose keys are the fields of `Stream`, in its units.

    Returns:
        The streams, by the names of their tables.
    """
    try:
        tables = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not a TOML file: {error}") from error
    if not tables:
        raise ValueError(f"{path} holds no stream")
    streams = {}
    for name, table in tables.items():
        try:
            streams[name] = _from_table(table)
        except ValueError as error:
            raise ValueError(f"cannot read the stream {name!r} of {path}: {error}") from error
    return streams


#: The streams that come with the package, by name: "aau", "gd1" and "pal5". `read_streams` reads others.
STREAMS = read_streams(Path(__file__).with_suffix(".toml"))
#: The ATLAS-Aliqa Uma stream.
AAU = STREAMS["aau"]
