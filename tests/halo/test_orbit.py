import numpy as np
import pytest

from helpers import halo
from helpers.dynamics.units import GYR
from helpers.halo.model import orbit
from helpers.halo.prior import RANGES, first_infall_prior

# HaloDance's runs 0 and 1 (Sheng, Ting & Xue 2025): the LMC's end, its start, and the parameters.
CITED = np.array(
    [
        [-1.09, -37.17, -29.11, -59.13, -248.36, 183.48, 24.1, 279.81, 87.43, 1.2, -69.17, -80.27, 0.857, 18.827, 10.105, 1.136],  # noqa: E501
        [-0.37, -40.98, -29.81, -57.55, -224.64, 216.29, 62.58, 375.0, -102.95, -21.73, -166.48, -0.72, 0.718, 13.845, 6.008, 0.646],  # noqa: E501
    ]
)  # fmt: skip


def misses(runs):
    ends = [orbit.follow(run[12:] * [10, 1, 1, 1], run[6:12], orbit.DURATION, orbit.STEPS)[-1] for run in runs]
    return np.median(np.linalg.norm((ends - runs[:, :6]).reshape(-1, 2, 3), axis=2), axis=0)


def test_orbits_reach_halodances_end_points(reference):
    runs = np.loadtxt(reference / "halodance" / "isotropic_sim_info.txt", delimiter=",", skiprows=1)[:, 1:]
    assert len(runs) == 1848
    assert (misses(runs) < [4, 12]).all()


def test_orbits_reach_two_cited_end_points():
    assert (misses(CITED) < [6, 18]).all()


def test_the_fiducial_galaxys_sizes():
    assert orbit.virial_radius(0.7e12) == pytest.approx(149.2, abs=0.1)
    assert halo.FIDUCIAL.scale_radius == pytest.approx(26.9, abs=0.1)


def test_the_tracers_lmc_ends_where_the_real_one_is():
    np.testing.assert_allclose(orbit.satellite(halo.FIDUCIAL.theta, 100).track[-1, :3], orbit.LMC_TODAY[:3])


def test_a_galaxy_gives_its_lmcs_past():
    past = halo.FIDUCIAL.lmc_orbit(orbit.DURATION / GYR, 100)
    np.testing.assert_allclose(past[:3, ::-1].T, orbit.satellite(halo.FIDUCIAL.theta, 100).track[:, :3])
    with pytest.raises(ValueError, match="no LMC"):
        halo.Galaxy(1e12, 0, 10, 1).lmc_orbit(1)


def test_a_heavy_milky_way_has_met_the_lmc_before():
    assert halo.FIDUCIAL.first_infall
    assert not halo.Galaxy(1.8e12, 1.5e11, 9.415, 1).first_infall


def test_the_prior_is_the_first_infalls_and_is_normalised():
    prior, theta = first_infall_prior(), RANGES.sample(np.random.default_rng(0), (1500,))
    infalls = np.array([orbit.first_infall(point) for point in theta])
    assert (prior.contains(theta) == infalls).mean() > 0.99
    assert np.exp(prior.log_density - RANGES.log_density) * infalls.mean() == pytest.approx(1, abs=0.06)
    assert prior.with_anisotropy().contains(prior.with_anisotropy().sample(np.random.default_rng(0), (5, 40))).all()


def test_the_splits_are_distinct_first_infalls_of_the_right_kind(run_notebook):
    made = run_notebook("simulation", halo_seed=4, n_stars=100)
    thetas = {split: dataset.read("catalogues", "theta") for split, dataset in made.catalogues.items()}
    assert {split: theta.shape for split, theta in thetas.items()} == {k: (n, 6) for k, n in made.sizes.items()}
    assert all(orbit.first_infall(point) for theta in thetas.values() for point in theta)
    masses = np.concatenate(list(thetas.values()))[:, 0]
    assert len(np.unique(masses)) == len(masses) - made.sizes["example"] + 1
    assert not thetas["test"][:, 4:].any()
    radial = halo.Galaxy.from_theta(thetas["radial"][0])
    r = np.array([30.0, 120.0])
    np.testing.assert_allclose(radial.beta(r), -0.15 + 0.2 * (1 + 3 * r / (r + radial.scale_radius)))
    first, second = made.catalogues["example"].read("catalogues", "stars")
    again = halo.Catalogues(halo.Exact(), thetas["example"], 100, [4, 3, 1])("catalogues", 1)["stars"]
    assert (again == second).all() and (again != first).all()
