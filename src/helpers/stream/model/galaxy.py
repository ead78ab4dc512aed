"""The Galaxy that a stream orbits: the Milky Way's potential, and the LMC."""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import astropy.units as u
import numpy as np

from helpers.dynamics import orbits, potentials
from helpers.dynamics.milky_way import milky_way
from helpers.dynamics.units import MYR, Array
from helpers.inputs import plain_number
from helpers.records import Recorded


@dataclass(frozen=True)
class LMC(Recorded):
    """The Large Magellanic Cloud: a rigid Hernquist sphere, slowed by friction. The defaults are the paper's."""

    #: Msun.
    mass: float = 1.5e11
    #: The Hernquist radius, kpc.
    radius: float = 17.134855
    #: Its Galactocentric position (kpc) and velocity (km/s) today.
    today: tuple[float, ...] = (-0.606661, -41.263290, -27.133932, -43.04408, -227.77356, 229.96018)
    #: kpc. At a distance r from the Milky Way's centre, the friction's Coulomb logarithm is ln(r / softening).
    softening: float = 23.70

    def __post_init__(self) -> None:
        for name, unit in (("mass", u.Msun), ("radius", u.kpc), ("softening", u.kpc)):
            object.__setattr__(self, name, plain_number(name, getattr(self, name), unit))
            if getattr(self, name) <= 0:
                raise ValueError(f"the LMC's {name} must be positive, not {getattr(self, name):g}; lmc=None omits it")
        if len(self.today) != 6:
            raise ValueError(f"today must be a position and a velocity, six numbers in all, not {self.today!r}")
        units = 3 * [u.kpc] + 3 * [u.km / u.s]
        today = tuple(plain_number("today", value, unit) for value, unit in zip(self.today, units, strict=True))
        object.__setattr__(self, "today", today)


@dataclass(frozen=True)
class Galaxy(Recorded):
    """What a stream orbits in. ``Galaxy()`` is the paper's. Two are equal if their parameters are."""

    #: The Milky Way, as a static, axisymmetric gala potential with units. None is McMillan's (2017) model, at the
    #: draw of Shipp et al. (2021). It is rigid, and falls freely towards the LMC. The Galaxy keeps a flat copy of it.
    potential: Any = field(default=None, compare=False)
    #: The `LMC`, or None to leave it out.
    lmc: LMC | None = LMC()
    # Stands for the potential, which gala neither hashes nor keeps from changing.
    _description: str = field(default="null", init=False, repr=False)

    def __post_init__(self) -> None:
        if not (self.lmc is None or isinstance(self.lmc, LMC)):
            raise TypeError(f"lmc must be a stream.LMC or None, not {type(self.lmc).__name__}")
        if self.potential is not None:
            description = potentials.describe(self.potential)
            object.__setattr__(self, "_description", json.dumps(description))
            object.__setattr__(self, "potential", potentials.build(description))

    def as_fields(self) -> dict[str, Any]:
        return super().as_fields() | {"potential": json.loads(self._description)}

    @classmethod
    def from_fields(cls, **values: Any) -> Self:
        description = values.pop("potential", None)
        return cls(None if description is None else potentials.build(description), **values)

    def acceleration(self, positions: Array) -> Array:
        """The Milky Way's own acceleration, (km/s)^2 / kpc, without the LMC's.

        Args:
            positions: Galactocentric, kpc, of shape (n, 3). The result has the same shape.
        """
        positions = np.ascontiguousarray(positions, float)
        if positions.shape[1:] != (3,):
            raise ValueError(f"positions must have the shape (n, 3), not {positions.shape}")
        return orbits.host_accelerations(positions, gravity(self)[0])


@lru_cache(maxsize=16)
def _host(description: str) -> orbits.Host:
    parts = json.loads(description)
    return milky_way() if parts is None else potentials.tabulate(potentials.build(parts))


@lru_cache(maxsize=16)
def gravity(galaxy: Galaxy) -> tuple[orbits.Host, orbits.Satellite]:
    """The tables that the kernels read."""
    host, lmc = _host(galaxy._description), galaxy.lmc
    if lmc is None:
        return host, orbits.NO_SATELLITE
    track = orbits.satellite_track(host, np.array(lmc.today), lmc.mass, lmc.radius, lmc.softening)
    return host, orbits.Satellite(lmc.mass, lmc.radius, track)


def orbit(galaxy: Galaxy, start: Array, time: float, end: float, n_rows: int = 1, max_step: float = MYR / 4) -> Array:
    """A test particle's state at ``n_rows + 1`` evenly spaced times from ``time`` to ``end``."""
    return orbits.orbit(*gravity(galaxy), np.array(start, float), float(time), float(end), n_rows, max_step)


def carry(galaxy: Galaxy, states: Array, times: Array | float, ends: Array | float, max_step: float) -> Array:
    """Test particles (n, 6), each taken from its time to its end."""
    zeros = np.zeros(len(states))
    return orbits.carry(*gravity(galaxy), np.ascontiguousarray(states, float), times + zeros, ends + zeros, max_step)
