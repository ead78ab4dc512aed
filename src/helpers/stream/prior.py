"""The prior over impacts (the paper's Table 1), and the coordinates that the networks see."""

from dataclasses import dataclass

import numpy as np

from helpers.dynamics.units import Array
from helpers.inference.box import Box

NAMES = ("mass", "radius", "w_perp", "w_par", "b", "alpha")
#: Those that a timed prior adds.
SITE_NAMES = ("impact_time", "impact_phi1")
MASS, RADIUS, W_PERP, W_PAR, B, ALPHA, TIME, PLACE = range(8)

# Where and when first, then direction and speed, and the mass last but one: given those, the kick's size fixes it.
_ORDER = [PLACE, TIME, ALPHA, W_PAR, B, W_PERP, MASS, RADIUS]
_TIMES, _MARGIN = (0.05, 0.6), 2.0  # Gyr ago; and deg, so that both sides of a kink are seen


@dataclass(frozen=True)
class Prior(Box):
    """Uniform in log10 mass, log10 radius, w_perp, w_par, b and alpha.

    (b, alpha, w_perp) and (b, alpha + 180, -w_perp) are one velocity, passing on opposite sides of the
    stream, and they often fit alike. So the networks see the size of w_perp and a signed b, in which those two
    modes lie side by side.

    A *timed* prior has two more sides: T_a in Gyr ago, and the phi1 at which the stretch that was hit lies today.
    """

    low: tuple[float, ...] = (6.0, -1.0, -100.0, -100.0, 0.0, 0.0)
    high: tuple[float, ...] = (8.0, 0.0, 100.0, 100.0, 3.0, 360.0)
    periodic: tuple[bool, ...] = (False, False, False, False, False, True)

    def __post_init__(self) -> None:
        for name in ("low", "high", "periodic"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
        if (self.span <= 0).any():
            raise ValueError(f"the prior's range of {self.names[int(self.span.argmin())]} is empty")
        if (self.low[W_PERP], self.low[B], self.low[ALPHA], self.high[ALPHA]) != (
            -self.high[W_PERP],
            0,
            0,
            360,
        ):
            raise ValueError("the prior must be symmetric in w_perp, start at b = 0, and cover all of alpha")

    @property
    def timed(self) -> bool:
        return len(self.low) > TIME

    @property
    def names(self) -> tuple[str, ...]:
        return NAMES + SITE_NAMES * self.timed

    @property
    def _order(self) -> list[int]:
        return [k for k in _ORDER if k < len(self.low)]

    def with_sites(self, window: tuple[float, ...]) -> Prior:
        """The timed prior whose impacts lie within ``window``."""
        low, high = (_TIMES[0], window[0] + _MARGIN), (_TIMES[1], window[1] - _MARGIN)
        return Prior(self.low[:TIME] + low, self.high[:TIME] + high, (*self.periodic[:TIME], False, False))

    @property
    def cube_periodic(self) -> tuple[bool, ...]:
        return tuple(self.periodic[k] for k in self._order)

    @property
    def cube_origins(self) -> tuple[float | None, ...]:
        """Where the speeds and the impact parameter are zero."""
        w_par = -(self.low[W_PAR] + self.high[W_PAR]) / float(self.span[W_PAR])
        return tuple({W_PAR: w_par, B: 0.0, W_PERP: -1.0}.get(k) for k in self._order)

    def to_cube(self, theta: Array) -> Array:
        cube = super().to_cube(theta)
        far_side = cube[..., W_PERP] < 0
        cube[..., ALPHA] = (cube[..., ALPHA] + far_side + 1) % 2 - 1
        cube[..., B] = np.where(far_side, -1, 1) * (cube[..., B] + 1) / 2
        cube[..., W_PERP] = 2 * np.abs(cube[..., W_PERP]) - 1
        return cube[..., self._order]

    def from_cube(self, cube: Array) -> Array:
        cube = cube[..., np.argsort(self._order)]
        far_side = np.signbit(cube[..., B])
        cube[..., ALPHA] = (cube[..., ALPHA] + far_side + 1) % 2 - 1
        cube[..., W_PERP] = np.where(far_side, -1, 1) * (cube[..., W_PERP] + 1) / 2
        cube[..., B] = 2 * np.abs(cube[..., B]) - 1
        return super().from_cube(cube)


PRIOR = Prior()
