from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import cumulative_trapezoid

from helpers import halo
from helpers.halo.model import frame
from helpers.halo.model.simulator import read_stars
from helpers.halo.model.tracers import Tracers
from helpers.halo.summaries.scores import Exact, Scored
from helpers.inference.fisher import widths

OBLATE_RADIAL = halo.Galaxy(1e12, 1e11, 7, 0.6).radial()


@pytest.fixture(scope="module")
def simulation(functions_of):
    return functions_of("simulation")


@settings(max_examples=10)
@given(st.floats(5, 20), st.floats(5, 15), st.floats(0.5, 1.5), st.floats(-0.2, 0.6), st.integers(1, 700))
def test_any_galaxy_gives_exactly_the_stars_asked_for(mass, concentration, q, beta, n):
    table = halo.simulate(halo.Galaxy(mass * 1e11, 2e11, concentration, q, beta), n, seed=0)
    assert table.colnames == ["x", "y", "z", "vx", "vy", "vz"]
    assert (table["z"].unit, table["vz"].unit) == (u.kpc, u.km / u.s)
    assert frame.within(read_stars(table)).shape == (6, n)


def test_a_seed_fixes_the_stars(catalogue):
    assert (halo.simulate(halo.FIDUCIAL, 5000, seed=3) == catalogue).all()
    assert not (halo.simulate(halo.FIDUCIAL, 5000, seed=4) == catalogue).any()


@given(st.lists(st.floats(-200, 200), min_size=3, max_size=3), st.floats(-0.999, 0.999), st.floats(-3, 3))
def test_spherical_velocities_come_back(velocity, sin_b, longitude):
    star = frame.from_spherical(np.array([50.0]), np.array([sin_b]), np.array([longitude]), np.array(velocity)[:, None])
    np.testing.assert_allclose(frame.spherical_velocities(star)[:, 0], velocity, atol=1e-9)


def test_north_and_east_point_the_usual_way():
    np.testing.assert_allclose(frame.spherical_velocities(np.array([[50.0, 0, 0, 1, 2, 3]]).T)[:, 0], [1, 3, 2])


def test_the_wake_is_as_strong_as_the_papers(stars, simulation):
    np.testing.assert_allclose(simulation.velocity_rms(stars), halo.PAPER["sky_rms"], rtol=0.2)


@pytest.mark.parametrize("q", [0.5, 1, 1.5])
@pytest.mark.parametrize("radial", [False, True])
def test_with_no_lmc_a_halo_is_stationary_and_as_asked(q, radial, simulation):
    galaxy = replace(halo.FIDUCIAL, flattening=q)
    galaxy = galaxy.radial() if radial else galaxy
    start, end = simulation.in_isolation(galaxy, 400_000, 0)
    assert np.abs(end / start - 1).max() < 0.03
    np.testing.assert_allclose(1 - (start[:, 3] / start[:, 2]) ** 2, galaxy.beta(np.array([43, 73, 103])), atol=0.08)
    np.testing.assert_allclose(start[:, 1], q, rtol=0.2 if radial else 0.07)


def test_an_anisotropic_halo_needs_its_settling(simulation):
    tracers = Tracers(replace(halo.FIDUCIAL, flattening=1.5, lmc_mass=0).radial())
    raw = tracers.sampler.sample(200_000, np.random.default_rng(0))
    assert np.abs(simulation.structure(tracers.run(raw)) / simulation.structure(raw) - 1).max() > 0.05


@pytest.mark.parametrize("beta", [0, 0.4])
def test_a_round_halo_follows_the_dark_matter_and_obeys_the_jeans_equation(beta, simulation):
    tracers = Tracers(replace(halo.FIDUCIAL, anisotropy=beta))
    counts, _, sigma_r, *_ = simulation.structure(tracers.sampler.sample(500_000, np.random.default_rng(0))).T

    r = np.geomspace(1e4, 25, 4000)
    density = 1 / (r * (r + tracers.galaxy.scale_radius) ** 3)
    depth = tracers.equilibrium.depth(r[:, None], np.linspace(0.05, 0.95, 10)).mean(axis=1)
    pressure = cumulative_trapezoid(density * r ** (2 * beta), depth, initial=0) / r ** (2 * beta)
    shells = np.array([(low < r) & (r < low + 30) for low in frame.EDGES[:3]]) * r**3
    np.testing.assert_allclose(counts / counts.sum(), shells @ density / (shells @ density).sum(), rtol=0.02)
    np.testing.assert_allclose(sigma_r, np.sqrt(shells @ pressure / (shells @ density)), rtol=0.012)


@pytest.mark.parametrize("galaxy", [halo.FIDUCIAL, OBLATE_RADIAL])
def test_the_normaliser_is_the_share_that_ends_in_the_shell(galaxy):
    tracers, rng = Tracers(galaxy), np.random.default_rng(0)
    chances, _ = tracers.sampler.propose(400_000, rng)
    assert np.maximum(chances - 1, 0).sum() < 1e-3 * chances.sum()
    share = frame.within(tracers.run(tracers.initial(100_000, rng))).shape[1] / 100_000
    everywhere = tracers.sampler.propose(400_000, rng)[0].mean() * tracers.sampler._ceilings.mean()
    assert np.exp(tracers.log_normaliser) / everywhere == pytest.approx(share, rel=0.015)


@pytest.mark.parametrize(
    ("truth", "other"),
    [
        (halo.FIDUCIAL, halo.Galaxy(0.68e12, 1.1e11, 10, 0.95)),
        (OBLATE_RADIAL, replace(OBLATE_RADIAL, anisotropy=0.35, flattening=0.64, mw_mass=0.97e12)),
    ],
)
def test_the_likelihood_is_the_density_that_the_stars_are_drawn_from(truth, other):
    """Only then is the mean ratio of any other density to it one."""
    drawn = Tracers(truth).draw(20_000, np.random.default_rng(0))
    ratios = np.exp(Tracers(other).log_density(drawn) - Tracers(truth).log_density(drawn))
    assert ratios.mean() == pytest.approx(1, abs=0.01)
    assert np.log(ratios[ratios > 0]).mean() < -0.005


def test_the_likelihood_is_smooth_and_peaks_at_the_truth(catalogue):
    masses = np.linspace(6.85, 7.15, 6)
    values = [halo.log_likelihood(catalogue, replace(halo.FIDUCIAL, mw_mass=1e11 * mass)) for mass in masses]
    fit = np.polynomial.Polynomial.fit(masses, values, 2).convert()
    assert np.abs(fit(masses) - values).max() < 0.1
    assert abs(fit.deriv().roots()[0] - 7) < 3 / np.sqrt(-2 * fit.coef[2])


def test_the_likelihood_sums_over_stars_in_any_units(catalogue):
    whole, metres = halo.log_likelihood(catalogue, halo.FIDUCIAL), catalogue[2000:].copy()
    metres["vx"] = metres["vx"].to("m/s")
    assert sum(halo.log_likelihood(part, halo.FIDUCIAL) for part in (catalogue[:2000], metres)) == pytest.approx(whole)
    metres["vx"][0] = 2e6
    assert halo.log_likelihood(metres, halo.FIDUCIAL) == -np.inf


def test_the_exact_fisher_widths_do_not_depend_on_the_numerical_steps(stars):
    some, theta = stars[:, :12_000].astype(float), halo.FIDUCIAL.theta[:4]
    found = [
        widths(Scored.of(Exact(refinement), some, theta, step).fisher(5000))
        for refinement, step in ((1, 1e-3), (2, 1e-3), (1, 1e-5), (1, 1e-2))
    ]
    np.testing.assert_allclose(found[1:], [found[0]] * 3, rtol=0.05)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mw_mass": 0.7}, "mw_mass must lie between 3e.11 and 3e.12 solMass"),
        ({"lmc_mass": -1}, "lmc_mass"),
        ({"lmc_mass": 3 * u.kpc}, "lmc_mass must be one number"),
        ({"flattening": np.nan}, "flattening must be finite"),
        ({"anisotropy": "radial"}, "anisotropy must be one number"),
    ],
)
def test_a_bad_galaxy_is_refused_by_name(change, message):
    with pytest.raises(ValueError, match=message):
        replace(halo.FIDUCIAL, **change)


def test_a_users_kind_of_galaxy_is_drawn_as_it_is():
    class Radial(halo.Galaxy):
        isotropic = False

        def beta(self, r):
            return np.full_like(r, 0.5)

    stars = Exact(like=Radial(1e12, 1e11, 10, 1)).draw(halo.FIDUCIAL.theta, 5000, np.random.default_rng(0))
    sigma_r, sigma_b, _ = frame.spherical_velocities(stars).std(axis=1)
    assert 1 - (sigma_b / sigma_r) ** 2 == pytest.approx(0.5, abs=0.1)


def test_bad_calls_are_refused(catalogue):
    assert halo.Galaxy((0.7e12 * u.Msun).to("kg"), 1.5e11, 9.415, 1).mw_mass == pytest.approx(0.7e12)
    for n in (0, 2.5, 10**8):
        with pytest.raises(ValueError, match="n_stars"):
            halo.simulate(halo.FIDUCIAL, n)
    with pytest.raises(ValueError, match="no halo in equilibrium"):
        halo.simulate(halo.Galaxy(3e11, 1e11, 20, 0.45, 0.7, 0.3, 0.3))
    with pytest.raises(TypeError, match="Galaxy"):
        halo.log_likelihood(halo.FIDUCIAL, catalogue)
    with pytest.raises(ValueError, match="no column 'vz'"):
        halo.log_likelihood(catalogue["x", "y", "z", "vx", "vy"], halo.FIDUCIAL)
    far = catalogue.copy()
    far["x"][:3] = 500
    with pytest.raises(ValueError, match="3 of the 5,000 stars are not 30 to 120 kpc"):
        halo.log_likelihood(far, halo.FIDUCIAL)
