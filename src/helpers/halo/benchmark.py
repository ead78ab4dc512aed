"""``make bench``: Part II against gala, side by side on one thread."""

from collections.abc import Callable
from functools import partial

import astropy.units as u
import gala.dynamics as gd
import gala.integrate as gi
import gala.potential as gp
import numpy as np
from gala.potential import scf
from gala.units import galactic

from helpers import halo
from helpers.dynamics.units import MYR, Array
from helpers.halo.model import orbit
from helpers.halo.model.simulator import read_stars
from helpers.halo.model.tracers import Tracers
from helpers.halo.summaries.basis import CHANNELS, nfw_basis
from helpers.timing import milliseconds, one_thread, side_by_side

_N_STARS, _N_TRACERS = 5000, 5120


def _gala_leapfrog(tracers: Tracers, stars: Array) -> Callable[[], object]:
    """The same four components, but with a spherical halo, no softening and no reflex."""
    galaxy, track = tracers.galaxy, tracers.lmc.track
    times = np.linspace(0, orbit.DURATION / MYR, len(track)) * u.Myr
    potential = gp.CCompositePotential(
        halo=gp.HernquistPotential(galaxy.mw_mass, galaxy.scale_radius, units=galactic),
        bulge=gp.HernquistPotential(orbit.BULGE_MASS, orbit.BULGE_RADIUS, units=galactic),
        disc=gp.MiyamotoNagaiPotential(orbit.DISC_MASS, orbit.DISC_LENGTH, orbit.DISC_HEIGHT, units=galactic),
        lmc=gp.TimeInterpolatedPotential(
            gp.HernquistPotential,
            times,
            m=galaxy.lmc_mass,
            c=tracers.lmc.radius,
            origin=track[:, :3] * u.kpc,
            units=galactic,
        ),
    )
    start = gd.PhaseSpacePosition(stars[:3] * u.kpc, stars[3:] * u.km / u.s)
    integrate = gp.Hamiltonian(potential).integrate_orbit
    return partial(integrate, start, t=times, Integrator=gi.LeapfrogIntegrator, save_all=False)


def _tracers() -> None:
    tracers = Tracers(halo.Galaxy(0.7e12, 1.5e11, 9.415, 0.8))
    singles = tracers.initial(_N_TRACERS, np.random.default_rng(0))
    doubles = singles.astype(float)
    calls: list[Callable[[], object]] = [
        _gala_leapfrog(tracers, doubles),
        partial(tracers.run, singles),
        partial(tracers.run, doubles),
    ]
    gala, *ours = 1e6 * side_by_side(calls, 15) / (_N_TRACERS * orbit.STEPS)
    print(f"A tracer's step with a moving LMC, on one thread (medians)\n  gala's leapfrog     {gala:8.2f} ns")
    for name, cost in zip(("float32", "float64"), ours, strict=True):
        print(f"  ours, {name}       {cost:8.2f} ns   {gala / cost:5.1f}x gala")


def _coefficients() -> None:
    stars, basis = read_stars(halo.simulate(halo.FIDUCIAL, _N_STARS, 0)), nfw_basis(5, 30)
    positions, masses = np.ascontiguousarray(stars[:3].T), np.ones(_N_STARS)
    one_channel = partial(scf.compute_coeffs_discrete, positions, masses, nmax=29, lmax=5, r_s=16.0)
    gala, ours = milliseconds(one_channel, 3), milliseconds(partial(basis.coefficients, stars), 50)
    print(f"{_N_STARS:,} stars to coefficients, l <= 5 and 30 radial orders")
    print(f"  gala's SCF, 1 channel{gala:7.1f} ms")
    print(f"  ours, {len(CHANNELS)} channels   {ours:8.1f} ms   {gala / ours:5.0f}x gala's one")


def _interfaces() -> None:
    rng, estimator = np.random.default_rng(0), halo.load_estimator()

    def fresh(anisotropy: float) -> halo.Galaxy:
        return halo.Galaxy(rng.uniform(8e11, 8.1e11), 1.2e11, 8.0, 0.9, anisotropy)

    print("Through tables, a new galaxy each time          isotropic   anisotropic")
    for n in (50, 5000, 500_000):
        stars, repeats = halo.simulate(fresh(0), n, 0), 1 if n > _N_STARS else 5
        for name, call in (
            ("simulate", partial(halo.simulate, n_stars=n)),
            ("log_likelihood", partial(halo.log_likelihood, stars)),
        ):
            times = [milliseconds(lambda: call(fresh(beta)), repeats) for beta in (0, 0.4)]  # noqa: B023 - used at once
            print(f"  {name:<15}{n:>9,} stars           {times[0]:9.0f} ms{times[1]:11.0f} ms")
    stars = halo.simulate(fresh(0.2), _N_STARS, 0)
    print(
        f"  a posterior and 10,000 samples{milliseconds(lambda: estimator.posterior(stars).sample(10_000), 5):20.0f} ms"
    )


def main() -> None:
    with one_thread():
        _tracers()
        _coefficients()
        _interfaces()
