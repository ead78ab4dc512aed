"""What the model gets wrong about a real stream, drawn at random so that an estimator marginalises over it.

Each array is for phi2 (deg), distance (kpc), pm1, pm2 (mas/yr) and vr (km/s). The ranges cover the AAU of Li et al.
(2021), which is about 0.3 deg and 4 km/s wide, where the model is 0.13 deg and 0.6 km/s.
"""

import math

import numpy as np

from helpers.dynamics.compiler import inline, kernel
from helpers.dynamics.units import Array
from helpers.survey.stars import PHI1, VR

#: Each extra dispersion is uniform from zero to this, and varies smoothly along the stream.
MOST_DISPERSION = np.array([0.5, 1.2, 0.1, 0.1, 7.0])
#: Each track is shifted by a cubic in phi1. Its Legendre coefficients are normal, of this size times `ORDERS`,
#: times a factor that all the tracks share and that is uniform from 0 to 1.5.
OFFSETS, ORDERS = np.array([0.2, 0.8, 0.06, 0.06, 3.5]), np.array([1.0, 1.0, 0.7, 0.4])
#: The share of interlopers is uniform from zero to this. As many members again have a wrong velocity, as binaries do.
MOST_INTERLOPERS = 0.08
#: Interlopers have passed the cuts for membership, so they scatter about the track, by this within a factor of two.
INTERLOPER_SCATTER = np.array([1.0, 3.0, 0.4, 0.4, 18.0])
_LOG_RIPPLE = 0.35  # the size of the coefficients of a dispersion's logarithm


@inline
def _legendre(x: float, terms: Array) -> float:
    return terms[0] + terms[1] * x + terms[2] * (1.5 * x * x - 0.5) + terms[3] * (2.5 * x * x - 1.5) * x


@kernel
def spoil(stars: Array, low: float, high: float, rng: np.random.Generator) -> Array:
    """True ``stars`` (6, n), between phi1 = ``low`` and ``high``, with one draw of the flaws."""
    spoilt, n = stars.copy(), stars.shape[1]
    along = (2 * stars[PHI1] - (low + high)) / (high - low)
    share, size, reach = MOST_INTERLOPERS * rng.random(), 1.5 * rng.random(), 2 ** (2 * rng.random() - 1)
    foreign = rng.random((n,)) < share
    # One draw sets every dispersion of a stream that is close to the model, which is otherwise a rare corner.
    heat = rng.random() if rng.random() < 0.2 else 1.0
    for k in range(5):
        offset = size * OFFSETS[k] * ORDERS * rng.standard_normal(4)
        dispersion, ripple = heat * MOST_DISPERSION[k] * rng.random(), _LOG_RIPPLE * rng.standard_normal(4)
        ripple[0] = 0
        for i in range(n):
            wild = foreign[i] or (k + 1 == VR and rng.random() < share)
            scatter = reach * INTERLOPER_SCATTER[k] if wild else dispersion * math.exp(_legendre(along[i], ripple))
            spoilt[k + 1, i] += _legendre(along[i], offset) + scatter * rng.normal()
    return spoilt
