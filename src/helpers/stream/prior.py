"""The prior over impacts, and the coordinates that the networks see."""

from dataclasses import dataclass, field, replace

import astropy.units as u
import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.inference.box import Box
from helpers.inputs import plain_number
from helpers.stream.model.impact import MOCK_AAU, UNITS, Impact

type Range = tuple[float, float]

NAMES = tuple(UNITS)
#: Those that a timed prior adds, as a posterior's columns call them.
SITE_NAMES = ("impact_time", "impact_phi1")
MASS, RADIUS, W_PERP, W_PAR, B, ALPHA, TIME, PLACE = range(8)

# Where and when first, then direction and speed, and the mass last but one: given those, the kick's size fixes it.
_ORDER = [PLACE, TIME, ALPHA, W_PAR, B, W_PERP, MASS, RADIUS]
_UNITS = {name: UNITS[name] for name in NAMES[:ALPHA]} | {"time": u.Gyr, "phi1": u.deg}


def _range(name: str, ends: Range) -> Range:
    if np.shape(np.array(ends, object)) != (2,):
        raise ValueError(f"the prior's {name} must be a range of two numbers, not {ends!r}")
    low, high = (plain_number(name, end, _UNITS[name]) for end in ends)
    if not low < high:
        raise ValueError(f"the prior's range of {name} is empty")
    if low <= 0 and name in ("mass", "radius", "time"):
        raise ValueError(f"the prior's {name} must be positive")
    return low, high


@dataclass(frozen=True)
class Prior(Box):
    """Uniform in log10 mass, log10 radius, w_perp, w_par, b and all of alpha. The defaults are the paper's Table 1.

    A point ``theta`` has those six, and then the time and the place if both are ranges.

    (b, alpha, w_perp) and (b, alpha + 180, -w_perp) are one velocity, passing on opposite sides of the
    stream, and they often fit alike. So the networks see the size of w_perp and a signed b, in which those two
    modes lie side by side.
    """

    low: tuple[float, ...] = field(init=False, repr=False)
    high: tuple[float, ...] = field(init=False, repr=False)
    periodic: tuple[bool, ...] = field(init=False, repr=False)

    #: Msun.
    mass: Range = (1e6, 1e8)
    #: kpc.
    radius: Range = (0.1, 1.0)
    #: km/s; symmetric about zero.
    w_perp: Range = (-100.0, 100.0)
    #: km/s.
    w_par: Range = (-100.0, 100.0)
    #: kpc; from zero.
    b: Range = (0.0, 3.0)
    #: Gyr ago: a range to infer it, a number to fix it, or None for the stream's own.
    time: Range | float | None = None
    #: Where the stretch that was hit lies today, deg; likewise. Keep a range 2 deg inside the window.
    phi1: Range | float | None = None
    #: "plummer" or "hernquist".
    profile: str = "plummer"

    def __post_init__(self) -> None:
        if len({np.ndim(np.array(each, object)) for each in (self.time, self.phi1)}) > 1:
            raise ValueError("the prior's time and phi1 must both be ranges, or neither")
        for name, unit in _UNITS.items():
            if (value := getattr(self, name)) is not None or name in NAMES:
                ranged = name in NAMES or np.ndim(np.array(value, object))
                object.__setattr__(self, name, _range(name, value) if ranged else plain_number(name, value, unit))
        if self.w_perp[0] != -self.w_perp[1] or self.b[0] != 0:
            raise ValueError("the prior must be symmetric in w_perp, and start at b = 0")
        replace(MOCK_AAU, profile=self.profile)  # which refuses an unknown one
        sides = [np.log10(self.mass), np.log10(self.radius), self.w_perp, self.w_par, self.b, (0, 360)]
        low, high = np.array([*sides, *([self.time, self.phi1] if self.timed else [])], float).T.tolist()
        for name, values in (("low", low), ("high", high), ("periodic", (k == ALPHA for k in range(len(low))))):
            object.__setattr__(self, name, tuple(values))

    @property
    def timed(self) -> bool:
        """Whether the time and the place are inferred."""
        return isinstance(self.time, tuple)

    @property
    def names(self) -> tuple[str, ...]:
        """Of the parameters in a point."""
        return NAMES + SITE_NAMES * self.timed

    def impact(self, theta: Array) -> Impact:
        """The impact at a point ``theta``."""
        time, phi1 = theta[TIME:] if self.timed else (self.time, self.phi1)
        return Impact.from_theta(theta[:TIME], time=time, phi1=phi1, profile=self.profile)

    def thetas(self, samples: Table) -> Array:
        """A posterior's ``samples`` as points (n, d). Alpha is unwrapped about its mean, so that no mode is cut."""
        theta = np.column_stack([np.asarray(samples[name], float) for name in self.names])
        theta[:, :W_PERP] = np.log10(theta[:, :W_PERP])
        return self.unwrap(theta, self.centre(theta))

    @property
    def _order(self) -> list[int]:
        return [k for k in _ORDER if k < len(self.low)]

    @property
    def cube_periodic(self) -> tuple[bool, ...]:
        """Whether each of the cube's coordinates wraps around."""
        return tuple(self.periodic[k] for k in self._order)

    @property
    def cube_origins(self) -> tuple[float | None, ...]:
        """Where in the cube the speeds and the impact parameter are zero."""
        w_par = -(self.low[W_PAR] + self.high[W_PAR]) / float(self.span[W_PAR])
        return tuple({W_PAR: w_par, B: 0.0, W_PERP: -1.0}.get(k) for k in self._order)

    def to_cube(self, theta: Array) -> Array:
        """Points ``theta`` as the networks see them."""
        cube = super().to_cube(theta)
        far_side = cube[..., W_PERP] < 0
        cube[..., ALPHA] = (cube[..., ALPHA] + far_side + 1) % 2 - 1
        cube[..., B] = np.where(far_side, -1, 1) * (cube[..., B] + 1) / 2
        cube[..., W_PERP] = 2 * np.abs(cube[..., W_PERP]) - 1
        return cube[..., self._order]

    def from_cube(self, cube: Array) -> Array:
        """The parameters at points of the ``cube``."""
        cube = cube[..., np.argsort(self._order)]
        far_side = np.signbit(cube[..., B])
        cube[..., ALPHA] = (cube[..., ALPHA] + far_side + 1) % 2 - 1
        cube[..., W_PERP] = np.where(far_side, -1, 1) * (cube[..., W_PERP] + 1) / 2
        cube[..., B] = 2 * np.abs(cube[..., B]) - 1
        return super().from_cube(cube)


def require_uniform(prior: Box, purpose: str) -> None:
    """What divides a posterior by its prior takes that prior for uniform, so a subclass must not reshape it."""
    if type(prior).sample is not Box.sample:
        raise ValueError(f"{purpose} needs a uniform prior, and {type(prior).__name__} draws its own way")


#: The paper's.
PRIOR = Prior()
