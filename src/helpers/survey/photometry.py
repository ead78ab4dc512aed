"""Magnitudes of an old, metal-poor population, and the measurement errors that follow from them."""

import numpy as np
from pygaia.errors.astrometric import proper_motion_uncertainty
from scipy.special import ndtr

from helpers.dynamics.units import Array

#: Rows of absolute r, log10 of the relative number of brighter stars, and g - r, in DECam's bands. They are
#: `summarise_isochrone` of a Dartmouth isochrone (Dotter et al. 2008) at 12.5 Gyr and [Fe/H] = -2.25.
POPULATION = np.array([
    (-3.00, -2.881, 1.020), (-2.50, -2.168, 0.891), (-2.00, -1.846, 0.793), (-1.00, -1.401, 0.656),
    (0.00, -0.999, 0.566), (1.00, -0.673, 0.507), (2.00, -0.335, 0.465), (2.50, -0.178, 0.441),
    (2.75, -0.102, 0.408), (3.00, 0.000, 0.330), (3.25, 0.127, 0.240), (3.50, 0.269, 0.201),
    (3.75, 0.418, 0.192), (4.00, 0.564, 0.203), (4.50, 0.815, 0.239), (5.00, 1.027, 0.300),
    (5.50, 1.209, 0.372), (6.00, 1.361, 0.463), (6.50, 1.487, 0.567), (7.00, 1.594, 0.686),
    (7.50, 1.690, 0.813), (8.00, 1.788, 0.929), (8.50, 1.894, 1.030), (9.00, 2.026, 1.112),
    (9.50, 2.161, 1.187), (10.00, 2.265, 1.262), (11.00, 2.412, 1.424), (12.00, 2.504, 1.554),
])  # fmt: skip

#: km/s. The S5 polynomial is negative for bright stars; this is the least error in Li et al.'s (2021) AAU sample.
S5_FLOOR = 0.68
#: The faintest r at which Gaia gives a proper motion.
GAIA_LIMIT = 21.0


def summarise_isochrone(mass: Array, g: Array, r: Array, knots: Array) -> Array:
    """Rows like `POPULATION`'s at absolute magnitudes ``knots``, for Chabrier's (2003) log-normal mass function."""
    order = np.argsort(r)
    lighter = ndtr(np.log10(mass[order] / 0.079) / 0.69)
    brighter = np.interp([3.0, *knots], r[order], lighter[0] - lighter)
    return np.column_stack([knots, np.log10(brighter[1:] / brighter[0]), np.interp(knots, r[order], (g - r)[order])])


def number_brighter(r: Array | float, distance_modulus: float) -> Array:
    """The relative number of stars brighter than apparent magnitude r."""
    return 10 ** np.interp(np.subtract(r, distance_modulus), POPULATION[:, 0], POPULATION[:, 1])


def colour(r: Array | float, distance_modulus: float) -> Array:
    """g - r at apparent magnitude r."""
    return np.interp(np.subtract(r, distance_modulus), POPULATION[:, 0], POPULATION[:, 2])


def magnitudes(quantiles: Array, r_limit: float, distance_modulus: float) -> tuple[Array, Array]:
    """g and r at ``quantiles`` of the stars brighter than ``r_limit``."""
    counts = np.log10(quantiles * number_brighter(r_limit, distance_modulus))
    r = np.interp(counts, POPULATION[:, 1], POPULATION[:, 0]) + distance_modulus
    return r + colour(r, distance_modulus), r


def gaia_dr3_errors(g: Array, r: Array) -> Array:
    """Proper-motion errors along RA and Dec, in mas/yr. G comes from the paper's Eq. 5.2, with its missing g."""
    gaia_g = g - 0.091 - 0.705 * (g - r) - 0.127 * (g - r) ** 2
    return np.array(proper_motion_uncertainty(gaia_g, release="dr3")) / 1000


def s5_errors(g: Array, r: Array) -> Array:
    """Radial-velocity errors in km/s (the paper's section 5.1.3)."""
    return np.maximum(10.3317 - 1.8028 * r + 0.0741 * r**2, S5_FLOOR)


def fourmost_errors(g: Array, r: Array) -> Array:
    """Radial-velocity errors in km/s (the paper's Eqs. 5.5 and 5.6)."""
    v = g - 0.01 - 0.59 * (g - r)
    return 1.98 + 211.5 / (1 + np.exp(-1.17 * (v - 24.3)))


SPECTROGRAPHS = {"S5": s5_errors, "4MOST": fourmost_errors}
