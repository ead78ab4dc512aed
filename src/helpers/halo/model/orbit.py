"""The rigid Milky Way and LMC, and the LMC's orbit about the Milky Way's centre."""

import math

import numpy as np

from helpers.dynamics import spheroid
from helpers.dynamics.compiler import inline, kernel
from helpers.dynamics.forces import chandrasekhar_drag, hernquist_pull, miyamoto_nagai_pulls
from helpers.dynamics.leapfrog import leapfrog
from helpers.dynamics.restricted import Host, Satellite, no_satellite
from helpers.dynamics.units import GYR, Array, G, Vector

# HaloDance's particle counts give the baryons' sum; the split and the sizes are the usual ones.
DISC_MASS, DISC_LENGTH, DISC_HEIGHT = 6.8e10, 3.0, 0.28
BULGE_MASS, BULGE_RADIUS = 0.5e10, 0.5
#: The one constant that was fitted, to the ends of HaloDance's orbits.
COULOMB_LOGARITHM = 1.54
LMC_TODAY = np.array([-1.06, -41.05, -27.83, -57.0, -226.0, 221.0])
#: The length of a run of the halo, in kpc/(km/s).
DURATION = 2.0
STEPS = 1000

_HUBBLE = 0.1  # km/s/kpc
# Passages through the centre and the thin disc that the steps do not resolve would pass for information.
_SOFTENING, _SOFT_DISC_HEIGHT = 3.0, 2.0
_HISTORY, _HISTORY_STEPS = 5 * GYR, 500


def virial_radius(mw_mass: Array | float) -> Array:
    """R200 of the halo and the baryons together."""
    return np.cbrt(G * (mw_mass + DISC_MASS + BULGE_MASS) / (100 * _HUBBLE**2))


def scale_radius(mw_mass: Array | float, concentration: Array | float) -> Array:
    """That of the Hernquist halo with the inner profile of an NFW one, as GalIC builds it."""
    c = concentration
    return virial_radius(mw_mass) / c * np.sqrt(2 * (np.log(1 + c) - c / (1 + c)))


def lmc_radius(lmc_mass: float) -> float:
    """The scale radius that puts the measured 1.7e10 Msun inside 8.7 kpc."""
    return 8.7 * (math.sqrt(lmc_mass / 1.7e10) - 1)


def rough_dispersion(r: Array | float, mw_mass: Array | float, radius: Array | float) -> Array:
    """The halo's velocity dispersion, to about a tenth."""
    enclosed = mw_mass * (r / (r + radius)) ** 2 + DISC_MASS + BULGE_MASS
    return np.sqrt(G * enclosed / r / (1 + 3.5 * r / (r + radius)))


_dispersion, _density = inline(rough_dispersion), inline(spheroid.density)


@inline
def _acceleration(_time: float, position: Vector, velocity: Vector, model: tuple[float, ...]) -> Vector:
    mass, a, q, lmc_mass, lmc_a = model
    (x, y, z), (u, v, w) = position, velocity
    radius2 = x * x + y * y
    r2 = radius2 + z * z
    halo = spheroid.exact_pulls(radius2 / a**2, z / a, q)
    disc = miyamoto_nagai_pulls(radius2, z, G * DISC_MASS, DISC_LENGTH, DISC_HEIGHT)
    # The LMC's pull on the Milky Way's centre adds to the relative acceleration.
    central = hernquist_pull(r2, G * BULGE_MASS, BULGE_RADIUS) + hernquist_pull(r2, G * lmc_mass, lmc_a)
    inward, down = G * mass / a**3 * halo[0] + disc[0] + central, G * mass / a**3 * halo[1] + disc[1] + central
    density, speed = mass / a**3 * _density(radius2 / a**2, z / a, q), math.sqrt(u * u + v * v + w * w)
    drag = chandrasekhar_drag(speed, lmc_mass, density, _dispersion(math.sqrt(r2), mass, a), COULOMB_LOGARITHM)
    return -inward * x - drag * u, -inward * y - drag * v, -down * z - drag * w


@kernel
def _follow(model: tuple[float, ...], start: Array, step: float, n_steps: int) -> Array:
    return leapfrog(_acceleration, model, start, 0.0, step, n_steps, 1)


def follow(theta: Array, start: Array, duration: float, n_steps: int) -> Array:
    """The LMC's offset and relative velocity, (n_steps + 1, 6), from ``start``; backwards if ``duration`` < 0."""
    mass, lmc_mass, concentration, q = theta[0] * 1e11, theta[1] * 1e10, theta[2], theta[3]
    model = tuple(map(float, (mass, scale_radius(mass, concentration), q, lmc_mass, lmc_radius(lmc_mass))))
    return _follow(model, np.ascontiguousarray(start, float), duration / n_steps, n_steps)


def first_infall(theta: Array) -> bool:
    """Whether the last 5 Gyr hold only the recent pericentre, and take the LMC beyond the virial radius."""
    distance = np.linalg.norm(follow(theta, LMC_TODAY, -_HISTORY, _HISTORY_STEPS)[:, :3], axis=1)
    falling = np.diff(distance) < 0
    return bool((falling[:-1] & ~falling[1:]).sum() <= 1 and distance.max() > virial_radius(theta[0] * 1e11))


def host(theta: Array) -> Host:
    """The Milky Way as the tracers feel it."""
    mass = theta[0] * 1e11
    return Host(
        G * mass,
        float(scale_radius(mass, theta[2])),
        G * BULGE_MASS,
        BULGE_RADIUS,
        G * DISC_MASS,
        DISC_LENGTH,
        _SOFT_DISC_HEIGHT,
        _SOFTENING**2,
        spheroid.series(float(theta[3])),
    )


def satellite(theta: Array, n_steps: int) -> Satellite:
    """The LMC as the tracers feel it, from the start of the run until today."""
    if theta[1] == 0:
        return no_satellite(n_steps)
    gm, radius = G * theta[1] * 1e10, lmc_radius(theta[1] * 1e10)
    offsets = follow(theta, LMC_TODAY, -DURATION, n_steps)[::-1, :3]
    softened = np.sqrt((offsets**2).sum(axis=1, keepdims=True) + _SOFTENING**2)
    return Satellite(gm, radius, np.hstack([offsets, gm * offsets / (softened * (softened + radius) ** 2)]))
