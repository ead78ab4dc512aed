"""What is refused, with which cause or limit, and what is not."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

from helpers import halo
from helpers.halo.checks import edges
from helpers.halo.model.equilibrium import Equilibrium
from helpers.halo.model.simulator import COLUMNS

UNLIKE = runpy.run_path(str(Path(__file__).with_name("faults.py")))
PROFILE = "dark matter's profile|concentration [<>]"


def catalogues(tracers, n_stars, count=1):
    stars = tracers.draw(n_stars * count, np.random.default_rng(n_stars))
    return [Table(list(part), names=list(COLUMNS)) for part in np.hsplit(stars, count)]


# The steepest slope that can be simulated is within two sigma of the edge.
@pytest.mark.parametrize(("name", "value"), [case for case in UNLIKE["OUTSIDE"] if case != ("anisotropy_slope", 0.3)])
def test_a_galaxy_beyond_any_edge_is_refused_with_a_limit_that_holds(estimator, name, value):
    (stars,) = catalogues(UNLIKE["outside"](name, value), 10_000)
    relation = "<" if value < getattr(halo.FIDUCIAL, name) else ">"
    with pytest.raises(ValueError, match=rf"prior's edge.* {name} {relation} ") as refusal:
        estimator.posterior(stars)
    limit = float(str(refusal.value).split(f" {name} {relation} ")[1].split()[0])
    assert min(value, getattr(halo.FIDUCIAL, name)) < limit < max(value, getattr(halo.FIDUCIAL, name))


@pytest.mark.parametrize(("mass", "limit"), [(0, r"< 7e\+10 solMass"), (3e11, r"> 2.1e\+11 solMass")])
def test_no_lmc_and_a_heavy_one_are_refused_with_few_stars(estimator, mass, limit):
    with pytest.raises(ValueError, match=f"lmc_mass {limit}"):
        estimator.posterior(*catalogues(UNLIKE["outside"]("lmc_mass", mass), 1500))


@pytest.mark.parametrize(
    ("name", "value", "relation", "low", "high"),
    [("lmc_mass", 7e10, "<", 7e10, 1e11), ("anisotropy_slope", 0.3, ">", 0.1, 0.25)],
)
def test_a_galaxy_too_near_the_edge_to_refuse_gets_a_limit(estimator, name, value, relation, low, high):
    posterior = estimator.posterior(*catalogues(UNLIKE["outside"](name, value), 10_000))
    (limit,) = (each for each in posterior.limits if each.name == name)
    assert limit.relation == relation
    assert low <= limit.value <= high
    assert str(limit) in posterior.sample(10, 0).meta["LIMITS"]


def test_a_galaxy_well_inside_the_prior_gets_no_limit(estimator, catalogue):
    assert not estimator.posterior(catalogue).limits


def test_limits_measure_from_each_edge_and_from_the_ceiling(estimator):
    prior, widths = estimator.prior, np.array([0.2, 1, 1e-6, 1e-6, 0.01, 0.01])
    ((limit, overshoot),) = edges.limits(prior, np.array([7, 6, 9, 1, 0, 0]), np.diag(widths**2)).items()
    assert (*limit, overshoot) == ("lmc_mass", "<", pytest.approx(8e10), "solMass", pytest.approx(1))
    widths[1] = 1e-6
    ceiling = np.exp(prior.ceiling[0])
    ((limit, overshoot),) = edges.limits(prior, np.array([ceiling + 1, 14, 10, 1, 0, 0]), np.diag(widths**2)).items()
    assert (*limit, overshoot) == ("mw_mass", ">", pytest.approx(1e11 * ceiling), "solMass", pytest.approx(5))


@pytest.mark.parametrize(
    ("fault", "n_stars", "cause"),
    [
        *((fault, n, PROFILE) for fault in ("r^-3.5", "r^-2.5", "broken") for n in (1500, 5000, 10_000)),
        ("steeper by 0.3", 10_000, PROFILE),
        ("shallower by 0.3", 10_000, PROFILE),
        ("NFW halo", 5000, PROFILE),
        ("Plummer LMC", 5000, "lmc_mass >"),
        ("vz high", 5000, "Sun's motion"),
        ("vz low", 5000, "Sun's motion"),
    ],
)
def test_a_fault_that_mimics_another_galaxy_is_refused(estimator, fault, n_stars, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.posterior(*catalogues(UNLIKE["FAULTS"][fault](), n_stars))


@pytest.mark.parametrize("fault", ["r^-3.5", "r^-2.5"])
def test_most_of_the_smallest_catalogues_with_a_wrong_profile_are_refused(estimator, fault):
    stars = UNLIKE["FAULTS"][fault]().draw(12_000, np.random.default_rng(0))
    assert sum(bool(estimator.assess(part)[1]) for part in np.hsplit(stars, 12)) >= 8


def test_one_iteration_from_a_near_fit_gives_the_change_in_f(stars):
    """The scores rest on this. Whole fits, and a change of profile, are the slow way to the same."""
    galaxy, some = halo.FIDUCIAL.radial(), stars[:, :2000] * np.repeat([1, 0.7], 3)[:, None]
    fitted, profile = Equilibrium(galaxy), lambda r: (r / 60) ** -0.01
    slow = Equilibrium(galaxy, profile).log_f(some) - fitted.log_f(some)
    quick = Equilibrium(galaxy, profile, fitted).log_f(some) - Equilibrium(galaxy, near=fitted).log_f(some)
    assert np.std(quick - slow) < 0.05 * np.std(slow)
