"""Streams like AAU that our simulator had no part in: gala's sprays, in other Galaxies and from other progenitors."""

from functools import partial

import astropy.units as u
import gala.dynamics as gd
import gala.potential as gp
import numpy as np
from gala.units import galactic

from helpers.dynamics.units import Array
from helpers.stream.model.impact import Impact, encounter
from helpers.stream.model.streams import AAU
from helpers.survey import frames
from helpers.survey.stars import PHI1, in_window

_STEP = 2.0  # Myr
_SPRAYS = (gd.ChenStreamDF, partial(gd.FardalStreamDF, gala_modified=False))
_PROFILES = {"plummer": gp.PlummerPotential, "hernquist": gp.HernquistPotential}
_PROGENITOR_SCATTER = np.array([0, 0.1, 0.5, 0.03, 0.03, 2.0])  # about AAU's, in each observable


def _position(states: Array) -> gd.PhaseSpacePosition:
    return gd.PhaseSpacePosition(states[:3] * u.kpc, states[3:] * u.km / u.s)


def _states(position: gd.PhaseSpacePosition) -> Array:
    return np.concatenate([position.xyz.to_value(u.kpc), position.v_xyz.to_value(u.km / u.s)])


def _orbit(galaxy: gp.Hamiltonian, state: Array, myr: float) -> Array:
    """States (6, n) at about every Myr, over so many forwards or backwards."""
    return _states(galaxy.integrate_orbit(_position(state), t=np.linspace(0, myr, 2 + round(abs(myr)))))


def _galaxy(rng: np.random.Generator) -> gp.Hamiltonian:
    """None has an LMC."""
    halo = {"m": 5.5e11 * rng.uniform(0.8, 1.4), "c": rng.uniform(0.85, 1.15)}
    version = rng.choice(["v1", "v2", "Bovy"])
    return gp.Hamiltonian(
        gp.BovyMWPotential2014() if version == "Bovy" else gp.MilkyWayPotential(version=str(version), halo=halo)
    )


def _subhalo(galaxy: gp.Hamiltonian, quiet: Array, impact: Impact) -> gd.DirectNBody:
    """Aimed at the stars of the ``quiet`` stream that lie nearest to the impact's phi1."""
    if impact.time is None or impact.phi1 is None:
        raise ValueError("an impact on one of gala's streams needs its own time and phi1")
    nearest = np.abs(frames.to_sky(quiet, AAU)[PHI1] - impact.phi1).argsort()[:40]
    then = _orbit(galaxy, quiet[:, nearest].mean(axis=1), -1000 * impact.time)[:, -1]
    outward, pole = (each / np.linalg.norm(each) for each in (then[:3], np.cross(then[:3], then[3:])))
    passing = encounter(impact, then, np.array([outward, np.cross(pole, outward), pole]), impact.time)
    today = _orbit(galaxy, passing.state, 1000 * impact.time)[:, -1]
    body = _PROFILES[impact.profile](passing.mass, passing.radius, units=galactic)
    return gd.DirectNBody(_position(today), [body], external_potential=galaxy.potential, units=galactic)


def gala_stream(rng: np.random.Generator, n_stars: int = 4000, impact: Impact | None = None) -> Array:
    """A stream like AAU from one of gala's sprays, in a random Galaxy with no LMC, to test an estimator on.

    The progenitor weighs 10,000 to 200,000 Msun, lies anywhere along the window, and has shed stars for 3 to 6 Gyr.

    Args:
        rng: Sets the Galaxy, the progenitor, the spray and the stars.
        n_stars: About how many to release.
        impact: A fly-by with its own time and phi1, or None.

    Returns:
        The observables (6, n) of the stars in AAU's window, in random order.
    """
    galaxy = _galaxy(rng)
    middle = frames.from_sky(rng.normal(AAU.progenitor, _PROGENITOR_SCATTER)[:, None], AAU)[:, 0]
    arc = np.hstack([_orbit(galaxy, middle, myr) for myr in (-60, 60)])
    progenitor = arc[:, np.abs(frames.to_sky(arc, AAU)[PHI1] - rng.uniform(-16, 8)).argmin()]
    mass, n_steps = 1e4 * 20 ** rng.random(), round(rng.uniform(3000, 6000) / _STEP)
    kind, seed = _SPRAYS[rng.integers(len(_SPRAYS))], rng.integers(2**32)
    cluster = gp.PlummerPotential(m=mass, b=0.01, units=galactic)
    released = np.bincount(rng.integers(n_steps + 1, size=n_stars // 2), minlength=n_steps + 1)

    def spray(others: gd.DirectNBody | None, share: int = 1) -> Array:
        generator = gd.MockStreamGenerator(kind(random_state=np.random.default_rng(seed)), galaxy, cluster)
        counts = np.maximum(released * (np.arange(n_steps + 1) % share == 0), np.arange(n_steps + 1) == 0)
        options = {"n_particles": counts, "Integrator": "leapfrog", "dt": -_STEP, "n_steps": n_steps}
        return _states(generator.run(_position(progenitor), mass * u.Msun, others, **options)[0])

    states = spray(impact and _subhalo(galaxy, spray(None, share=4), impact))
    return rng.permutation(in_window(frames.to_sky(states, AAU), AAU), axis=1)
