"""The Galaxy, the frames and the encounter's geometry. Check values are from the paper's own simulator."""

from dataclasses import replace

import astropy.coordinates as coord
import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from helpers import stream
from helpers.dynamics import integrator
from helpers.dynamics.units import GYR
from helpers.stream.model import grid, routes, sites, spray
from helpers.stream.model.galaxy import gravity, orbit
from helpers.survey import frames

TODAY, GALAXY = grid.progenitor_today(stream.AAU), stream.Galaxy()


def test_circular_speed_at_the_sun():
    assert np.sqrt(-8.22844 * GALAXY.acceleration(np.array([[8.22844, 0, 0]]))[0, 0]) == pytest.approx(233.67, abs=0.02)


def test_forces_match_galpot(reference):
    radius, z, *gradient = np.loadtxt(reference / "galpot_forces.csv", delimiter=",", skiprows=1).T
    ours = -GALAXY.acceleration(np.column_stack([radius, 0 * z, z])).T[[0, 2]]
    assert (np.linalg.norm(ours - gradient, axis=0) / np.linalg.norm(gradient, axis=0)).max() < 1e-4


def test_lmc_orbit():
    expected = [(9.15, 29.83, -63.56), (21.55, 192.85, -51.62), (26.23, 385.91, 58.24)]
    assert gravity(GALAXY)[1].positions(-GYR * np.array([0.25, 1, 3])) == pytest.approx(np.array(expected), abs=0.03)


def test_progenitor_orbit():
    assert pytest.approx([-10.235207, -1.259209, -21.737251, 88.513325, 182.671537, 113.666980], abs=1e-3) == TODAY
    assert orbit(GALAXY, TODAY, 0, -0.25 * GYR)[-1] == pytest.approx(
        [-11.63, -33.03, -19.17, -51.49, 35.18, -94.06], abs=0.02
    )
    long_ago = orbit(GALAXY, TODAY, 0, -3 * GYR)[-1]
    assert long_ago[:3] == pytest.approx([3.78, -7.59, 10.29], abs=0.04)
    assert long_ago[3:] == pytest.approx([-137.95, -265.74, -132.32], abs=0.4)
    radii = np.linalg.norm(orbit(GALAXY, TODAY, 0, -4 * GYR, 4000)[:, :3], axis=1)
    assert spray.pericentres(radii) / 1000 == pytest.approx([0.51, 1.14, 1.76, 2.38, 3.00, 3.62], abs=0.01)


def test_fast_force_retraces_the_true_orbit():
    stage = routes.prepare(stream.AAU)
    fast = integrator.rewind(stage.progenitor, stage.field, integrator.no_bodies(0, len(stage.times)))[:, :6].T.copy()
    fast += grid.unshift(fast, stage.field)
    true = orbit(GALAXY, TODAY, 0, stage.times[0], len(stage.times) - 1)[::-1].T
    assert np.linalg.norm(fast[:3] - true[:3], axis=0).max() < 0.05


def test_anchor():
    state, axes = sites.anchor(stream.AAU)
    assert axes @ state[:3] == pytest.approx([39.13, 0.00, -0.16], abs=0.02)
    assert axes @ state[3:] == pytest.approx([49.9, 112.0, 0.1], abs=0.2)


def test_subhaloes_end_where_the_authors_do(reference):
    for run in Table.read(reference / "simulator_runs" / "parameters.csv"):
        miss = stream.subhaloes_today([stream.Impact(*list(run)[1:7])], stream.AAU)[:, 0] - list(run)[7:]
        assert np.linalg.norm(miss[:3]) < 0.06
        assert np.linalg.norm(miss[3:]) < 0.6


@pytest.mark.parametrize("handedness", [1, -1])
@pytest.mark.parametrize("sun", [frames.SUN, stream.Sun(8.178, (11.1, 245, 7.3))])
def test_observables_match_astropy(sun, handedness):
    rotation = np.diag([1, handedness, 1]) @ stream.AAU.rotation
    states = np.random.default_rng(0).normal(size=(6, 50)) * np.repeat([20, 150], 3)[:, None]
    velocity = coord.CartesianDifferential(states[3:] * u.km / u.s)
    icrs = (
        sun.frame()
        .realize_frame(coord.CartesianRepresentation(states[:3] * u.kpc, differentials=velocity))
        .transform_to(coord.ICRS())
    )
    turned = coord.ICRS(icrs.cartesian.transform(rotation))
    expected = [turned.ra.wrap_at("180d").deg, turned.dec.deg, turned.distance.kpc]
    expected += [
        turned.pm_ra_cosdec.to_value("mas/yr"),
        turned.pm_dec.to_value("mas/yr"),
        turned.radial_velocity.to_value("km/s"),
    ]
    assert frames.to_sky(states, replace(stream.AAU, rotation=rotation), sun) == pytest.approx(
        np.array(expected), rel=1e-5, abs=2e-4
    )


@given(
    st.floats(-179, 179),
    st.floats(-85, 85),
    st.floats(1, 200),
    st.floats(-9, 9),
    st.floats(-9, 9),
    st.floats(-500, 500),
)
def test_sky_round_trip(phi1, phi2, distance, pm1, pm2, vr):
    star = np.array([[phi1, phi2, distance, pm1, pm2, vr]]).T
    assert frames.to_sky(frames.from_sky(star, stream.AAU), stream.AAU) == pytest.approx(star, abs=1e-4)
