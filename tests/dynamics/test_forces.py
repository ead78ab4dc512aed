import gala.potential as gp
import numpy as np
import pytest
from gala.units import DimensionlessUnitSystem
from scipy.integrate import quad
from scipy.special import j1

from helpers.dynamics import fitted, forces, integrator, orbits, poisson
from helpers.dynamics.units import G

RADII = np.geomspace(0.05, 200, 9)
NO_UNITS = DimensionlessUnitSystem()


def gala_pull(potential):
    return potential.gradient(np.array([RADII, 0 * RADII, 0 * RADII])).value[0] / RADII


def test_spheres_match_gala():
    plummer = [forces.plummer_pull(r**2 + 0.3**2, 5.0) for r in RADII]
    hernquist = [forces.hernquist_pull(r**2, 5.0, 17.0) for r in RADII]
    nfw = [forces.nfw_pull(r**2, 1e7, 13.0) for r in RADII]
    assert plummer == pytest.approx(gala_pull(gp.PlummerPotential(m=5, b=0.3, units=NO_UNITS)))
    assert hernquist == pytest.approx(gala_pull(gp.HernquistPotential(m=5, c=17, units=NO_UNITS)))
    assert nfw == pytest.approx(gala_pull(gp.NFWPotential(m=4 * np.pi * G * 1e7 * 13**3, r_s=13, units=NO_UNITS)))


def test_table_matches_a_flattened_density_with_a_known_force():
    known = gp.MiyamotoNagaiPotential(m=1.0, a=2.0, b=3.0, units=NO_UNITS)

    def density(radius, z):
        return known.density(np.array([radius, 0 * radius, z]).reshape(3, -1)).value.reshape(radius.shape) / G

    table = poisson.force_table([], density)
    points = np.random.default_rng(0).normal(scale=12, size=(40, 3))
    ours, theirs = (
        np.array([poisson.tabulated_acceleration(*p, table) for p in points]),
        -known.gradient(points.T).value.T,
    )
    assert (np.linalg.norm(ours - theirs, axis=1) / np.linalg.norm(theirs, axis=1)).max() < 1e-3


@pytest.mark.parametrize(("radius", "z"), [(3.0, 0.0), (8.0, 0.2), (15.0, 4.0)])
def test_thin_disc_matches_its_hankel_transform(radius, z):
    disc = poisson.Disc(7e8, length=2.8, height=0.3)

    def integrand(k):
        vertical = (np.exp(-k * z) - k * disc.height * np.exp(-z / disc.height)) / (1 - (k * disc.height) ** 2)
        return k * j1(k * radius) * disc.length**2 / (1 + (k * disc.length) ** 2) ** 1.5 * vertical

    expected = -2 * np.pi * G * disc.sigma0 * quad(integrand, 0, 100, limit=2000)[0]
    table = poisson.force_table([disc], lambda radius, z: 0 * radius)
    assert poisson.tabulated_acceleration(radius, 0.0, z, table)[0] == pytest.approx(expected, rel=5e-4)


def test_any_fitted_force_has_a_potential():
    """A force with curl would pump energy into a stream, however well it fitted."""
    rng = np.random.default_rng(1)
    fit = fitted.pack(rng.normal(size=fitted.N_TERMS), core=9.0, slab=4.0)
    points = rng.normal(scale=6, size=(3, 200))
    nudges = 1e-5 * np.eye(3)[..., None]
    slopes = np.array(
        [fitted.fitted_accelerations(points + h, fit) - fitted.fitted_accelerations(points - h, fit) for h in nudges]
    )
    assert np.abs(slopes - slopes.swapaxes(0, 1)).max() < 1e-6 * np.abs(slopes).max()


@pytest.mark.parametrize("hernquist", [False, True])
@pytest.mark.parametrize("radius", [0.001, 0.03])
def test_a_fast_body_gives_the_impulse_of_its_profile(radius, hernquist):
    """Stars at rest in empty space, from a tenth of the body's radius to a hundred times it."""
    speed, gm, step, n_nodes = 300.0, 0.5, 0.01, 21
    (body,) = integrator.no_bodies(1, n_nodes)
    body[:, 0] = speed * step * (np.arange(n_nodes) - 10.37)
    body[:, integrator.GM], body[:, integrator.REACH] = gm, speed * step
    body[:, integrator.RADIUS], body[:, integrator.HERNQUIST] = (radius / 8, radius) if hernquist else (radius, 0)
    no_force, no_host = fitted.pack(np.zeros(fitted.N_TERMS), 1.0, 1.0), orbits.Host(np.zeros((1, 1, 2)), 0.0, 1.0)
    field = integrator.Field(step, no_force, np.zeros((n_nodes, 8), np.float32), 1.1, no_host, fitted=True)

    def pull(along, b):
        r = np.hypot(along, b)
        return gm * b / (r * (r + radius) ** 2 if hernquist else (r**2 + radius**2) ** 1.5)

    for b in radius * np.geomspace(0.1, 100, 7):
        star = np.array([[0], [b], [0], [0], [0], [0]], np.float32)
        integrator.advance(star, np.array([0]), field, [body])
        expected = 2 * quad(pull, 0, 30, args=(b,), points=[radius, b])[0] / speed
        assert -star[4, 0] == pytest.approx(expected, rel=0.04)
