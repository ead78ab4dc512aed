"""What a model gets wrong about a real stream, drawn at random so that an estimator marginalises over it."""

import math
from dataclasses import dataclass

import numpy as np

from helpers.dynamics.compiler import inline, kernel
from helpers.dynamics.units import Array
from helpers.records import Recorded
from helpers.survey.stars import PHI1, VR, Patch

#: The relative sizes of the Legendre coefficients of an offset.
ORDERS = np.array([1.0, 1.0, 0.7, 0.4])
_LOG_RIPPLE = 0.35  # the size of the coefficients of a dispersion's logarithm


@inline
def _legendre(x: float, terms: Array) -> float:
    return terms[0] + terms[1] * x + terms[2] * (1.5 * x * x - 0.5) + terms[3] * (2.5 * x * x - 1.5) * x


@kernel
def _spoil(stars: Array, low: float, high: float, sizes: Array, most_share: float, rng: np.random.Generator) -> Array:
    spoilt, n = stars.copy(), stars.shape[1]
    along = (2 * stars[PHI1] - (low + high)) / (high - low)
    share, size, reach = most_share * rng.random(), 1.5 * rng.random(), 2 ** (2 * rng.random() - 1)
    foreign = rng.random((n,)) < share
    # One draw sets every dispersion of a stream that is close to the model, which is otherwise a rare corner.
    heat = rng.random() if rng.random() < 0.2 else 1.0
    for k in range(5):
        most_dispersion, typical_offset, interloper_scatter = sizes[:, k]
        offset = size * typical_offset * ORDERS * rng.standard_normal(4)
        dispersion, ripple = heat * most_dispersion * rng.random(), _LOG_RIPPLE * rng.standard_normal(4)
        ripple[0] = 0
        for i in range(n):
            wild = foreign[i] or (k + 1 == VR and rng.random() < share)
            scatter = reach * interloper_scatter if wild else dispersion * math.exp(_legendre(along[i], ripple))
            spoilt[k + 1, i] += _legendre(along[i], offset) + scatter * rng.normal()
    return spoilt


@dataclass(frozen=True)
class Nuisances(Recorded):
    """Extra scatter, smooth errors in the track, interlopers and binaries.

    Each tuple is for phi2 (deg), distance (kpc), pm1, pm2 (mas/yr) and vr (km/s). The defaults cover the AAU of Li et
    al. (2021), which is about 0.3 deg and 4 km/s wide, where the model is 0.13 deg and 0.6 km/s.
    """

    #: Each extra dispersion is uniform from zero to this, and varies smoothly along the stream.
    most_dispersion: tuple[float, ...] = (0.5, 1.2, 0.1, 0.1, 7.0)
    #: Each track is shifted by a cubic in phi1, whose Legendre coefficients are normal and of about this size, times
    #: a factor that all the tracks share and that is uniform from 0 to 1.5.
    offsets: tuple[float, ...] = (0.2, 0.8, 0.06, 0.06, 3.5)
    #: Interlopers have passed the cuts for membership, so they scatter about the track by this, within a factor of two.
    interloper_scatter: tuple[float, ...] = (1.0, 3.0, 0.4, 0.4, 18.0)
    #: The share of interlopers is uniform from zero to this. As many members have a wrong velocity, as binaries do.
    most_interlopers: float = 0.08

    def __post_init__(self) -> None:
        for name in ("most_dispersion", "offsets", "interloper_scatter"):
            sizes = np.asarray(getattr(self, name), float)
            if sizes.shape != (5,) or not (np.isfinite(sizes) & (sizes >= 0)).all():
                raise ValueError(f"{name} must be five numbers that are not negative, not {getattr(self, name)!r}")
            object.__setattr__(self, name, tuple(sizes.tolist()))
        if not 0 <= self.most_interlopers <= 1:
            raise ValueError(f"most_interlopers is a share, from 0 to 1, not {self.most_interlopers}")

    def spoil(self, stars: Array, patch: Patch, rng: np.random.Generator) -> Array:
        """True ``stars`` (6, n) in the window of ``patch``, with one draw of the nuisances from ``rng``."""
        sizes = np.array([self.most_dispersion, self.offsets, self.interloper_scatter])
        return _spoil(np.ascontiguousarray(stars), *patch.window, sizes, float(self.most_interlopers), rng)
