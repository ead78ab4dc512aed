"""The estimators that come with the package."""

import shutil
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import torch
from astropy.table import Table

from helpers import stream
from helpers.inference.ranks import coverage, ranks_of
from helpers.stream import real_catalogs
from helpers.stream.checks import edges
from helpers.stream.checks.gala_streams import gala_stream
from helpers.stream.scenarios import PAPER_SCENARIOS, SURVEYS
from helpers.stream.shipped import shipped_path, shipped_scenarios
from helpers.survey.stars import COLUMNS

load = cache(stream.load_estimator)
TIMED = stream.Prior(time=(0.05, 0.6), phi1=(-18, 10))


def test_every_scenario_has_one_and_it_is_small():
    assert shipped_scenarios() == list(stream.SCENARIOS)
    assert all(shipped_path(name).stat().st_size <= 5e6 for name in stream.SCENARIOS)
    with pytest.raises(ValueError, match=r"no estimator comes for 'futur_6d'.*future_6d"):
        stream.load_estimator("futur_6d")


@pytest.fixture(scope="module")
def fresh():
    campaigns = {prior: stream.Campaign(prior=prior, seed=77) for prior in (stream.PRIOR, TIMED)}
    observers = [
        stream.Observer(campaigns[load(name).prior], survey, load(name).members[0].features)
        for name, survey in SURVEYS.items()
    ]
    rows = zip(*([observer("test", index) for observer in observers] for index in range(600)), strict=True)
    return {
        name: {column: np.array([row[column] for row in its_own]) for column in its_own[0]}
        for name, its_own in zip(SURVEYS, rows, strict=True)
    }


@torch.no_grad()
def faults(member, features, theta):
    """Chance moves the gain by about 0.16 nat here, and a coverage of 68% by 1.9 points."""
    densities, prior = member.network(torch.as_tensor(features)), load(member.survey.name).prior
    gain = float(densities.gain(torch.as_tensor(prior.to_cube(theta)).float()).mean())
    torch.manual_seed(0)
    samples = prior.from_cube(densities.sample(30).numpy())
    ranks = ranks_of(theta, samples, prior, np.random.default_rng(0))
    checks = {
        "gain": gain > max(member.history["validation"]) - 0.5,
        "68%": np.abs(coverage(ranks, 0.68) - 0.68).max() < 0.07,
        "95%": coverage(ranks, 0.95).min() > 0.91,
        "bias": np.abs(ranks.mean(axis=0) - 0.5).max() < 0.05,
    }
    return [name for name, passed in checks.items() if not passed]


@pytest.mark.parametrize("name", SURVEYS)
def test_it_suits_todays_simulator_and_features(fresh, name):
    """Fails if they change under it."""
    (member,), made = load(name).members, fresh[name]
    prior = TIMED if name == "real_stream" else stream.PRIOR
    assert (load(name).model, load(name).prior, member.survey) == (stream.AAU, prior, SURVEYS[name])
    assert faults(member, made["features"][:, 0], made["theta"]) == []
    assert (
        sum(
            bool(member.problems(*row, stream.AAU)) for row in zip(made["features"][:, 0], made["n_stars"], strict=True)
        )
        <= 2
    )


@pytest.mark.parametrize("name", ["ideal_6d", "future_6d"])
def test_that_test_would_notice_a_change_of_a_fifth_in_mass(fresh, name):
    made = fresh[name]
    heavier = made["theta"].copy()
    heavier[:, 0] = np.minimum(heavier[:, 0] + np.log10(1.2), 8)
    assert "bias" in faults(load(name).members[0], made["features"][:, 0], heavier)


def observed(stars, name):
    return stream.observe(stars, name if name in PAPER_SCENARIOS else "future_6d", seed=0)


@pytest.mark.parametrize("name", stream.SCENARIOS)
def test_it_weighs_the_mock(mock_stars, name):
    mass = load(name).posterior(observed(mock_stars, name)).sample(1000, seed=0)["mass"]
    low, high = np.percentile(mass, [0.5, 99.5])
    assert low < stream.MOCK_AAU.mass < high
    assert np.log10(mass).std() < 0.4  # the prior's is 0.58


SPOILERS = {
    "a track three degrees off": ("phi2", lambda seen: seen["phi2"] + 3),
    "stars from all over the field": ("phi2", lambda seen: np.random.default_rng(0).uniform(-20, 20, len(seen))),
    "distances in parsecs": ("distance", lambda seen: seen["distance"] * 1000),
    "velocities with the Sun's taken out": ("vr", lambda seen: seen["vr"] - 100),
}


@pytest.mark.parametrize(
    ("name", "spoiler"),
    [(name, key) for name, survey in SURVEYS.items() for key in SPOILERS if SPOILERS[key][0] in survey.columns],
)
def test_a_track_unlike_any_simulation_is_refused(mock_stars, name, spoiler):
    seen, (column, spoil) = observed(mock_stars, name), SPOILERS[spoiler]
    seen[column][:] = spoil(seen)
    with pytest.raises(ValueError, match=r"unlike the simulations(?s:.*)any simulat"):
        load(name).posterior(seen)


@pytest.mark.parametrize("name", [name for name in stream.SCENARIOS if name != "real_stream"])
def test_a_hot_stream_with_no_impact_is_refused_and_real_stream_is_named(name):
    stars, rng = stream.simulate(None, seed=1), np.random.default_rng(0)
    assert load(name).posterior(observed(stars, name)).limits[0][:2] == ("mass", "<")
    stars["phi2"] += rng.normal(0, 0.25, len(stars))
    stars["vr"] += rng.normal(0, 3, len(stars))
    with pytest.raises(ValueError, match="real_stream"):
        load(name).posterior(observed(stars, name))


@pytest.mark.parametrize("seed", range(3))
def test_a_smooth_stream_in_another_galaxy_is_refused(seed):
    stars = Table(list(gala_stream(np.random.default_rng(seed), 1500)), names=COLUMNS)
    for name in ("present_6d", "future_6d", "flexible"):
        with pytest.raises(ValueError, match="real_stream"):
            load(name).posterior(observed(stars, name))


def test_the_real_aau_is_refused_by_all_but_real_stream(tmp_path, reference):
    real_catalogs.join(reference / "li2021", tmp_path / "aau.ecsv")
    stars = stream.read_catalog(tmp_path / "aau.ecsv")
    with pytest.raises(ValueError, match=r"stray from it in phi2.*real_stream"):
        load("flexible").posterior(stars)
    stars = stars[~stars["vr"].mask]
    stars["distance"], stars["distance_error"] = 21.9 - 0.27 * stars["phi1"].value, 2.2
    with pytest.raises(ValueError, match="real_stream"):
        load("present_6d").posterior(stars)


@pytest.mark.parametrize("name", ["ideal_6d", "future_6d", "real_stream"])
def test_a_mass_beyond_the_prior_gives_a_true_limit(name, mock_stars):
    for impact, relation in (
        (stream.Impact(2e8, 0.8, 70, -10, 2, 250), ">"),
        (replace(stream.MOCK_AAU, mass=1e5), "<"),
    ):
        posterior = load(name).posterior(observed(stream.simulate(impact, seed=0), name))
        limit = posterior.limits[0]
        assert (limit.name, limit.relation, impact.mass > limit.value) == ("mass", relation, relation == ">")
        assert str(limit) in posterior.sample(1, 0).meta["LIMITS"]
    assert "mass" not in [limit.name for limit in load(name).posterior(observed(mock_stars, name)).limits]


def test_only_an_edge_that_hides_something_gives_a_limit():
    rng = np.random.default_rng(0)
    theta = stream.PRIOR.sample(rng, (4000,))
    assert edges.limits(theta, stream.PRIOR) == {}
    tail = np.abs(rng.normal(size=4000))
    theta[:, 0], theta[:, 2], theta[:, 4] = (
        rng.normal(7.7, 0.1, 4000),
        (100 - 5 * tail) * rng.choice([-1, 1], 4000),
        tail / 9,
    )
    assert [*edges.limits(theta, stream.PRIOR).values()] == [("|w_perp|", ">", pytest.approx(90.2, abs=0.4), "km / s")]


def test_a_copy_of_the_combined_estimator_opens(tmp_path, mock_stars):
    copy, seen = shutil.copy(shipped_path("future_combined"), tmp_path), observed(mock_stars, "future_combined")
    samples = [each.posterior(seen).sample(5, 0)["mass"] for each in (load(copy), load("future_combined"))]
    assert (samples[0] == samples[1]).all()
    replace(load(copy), members=(), power=0.123).save(tmp_path / "other.safetensors")
    with pytest.raises(ValueError, match=r"other\.safetensors holds no networks"):
        load(tmp_path / "other.safetensors")


def test_a_small_sample_is_refused_by_a_large_samples_estimator(mock_stars):
    with pytest.raises(ValueError, match=r"96 stars.*trained on .*4,096"):
        load("future_2d").posterior(stream.observe(mock_stars, "future_2d", seed=0)[:96])


def test_a_users_own_column_named_survey_is_left_alone(mock_stars):
    seen = stream.observe(mock_stars, "present_6d", seed=0)
    expected = load("present_6d").posterior(seen).log_prob(stream.MOCK_AAU)
    seen["survey"] = "S5"
    assert load("present_6d").posterior(seen).log_prob(stream.MOCK_AAU) == expected


def test_thinning_is_uneven_by_a_factor_of_two_and_its_control_is_even(defined_in):
    stars = np.random.default_rng(0).uniform(-20, 12, (6, 400_000))
    surveys = (defined_in("shipped").Thinned("thinned", smooth=each) for each in (True, False))
    smooth, uniform = (survey.select(stars, stream.AAU, np.random.default_rng(1)) for survey in surveys)
    assert smooth.shape == uniform.shape
    uneven, even = (np.histogram(each[0], 64, (-20, 12))[0] for each in (smooth, uniform))
    assert uneven.max() / uneven.min() == pytest.approx(2, abs=0.15)
    assert even.std() < 1.3 * even.mean() ** 0.5  # shot noise


@pytest.mark.parametrize("name", ["present_6d", "future_6d"])
def test_on_the_authors_own_streams(reference, name):
    """Their simulator is an independent route to the same streams. None is refused."""
    folder, prior, rng, ranks = reference / "simulator_runs", stream.PRIOR, np.random.default_rng(0), []
    for row in Table.read(folder / "parameters.csv"):
        if prior.contains(theta := stream.Impact(*(row[each] for each in prior.names)).theta):
            stars = Table.read(folder / f"{row['run']}.csv.gz", format="ascii.csv")
            posterior = load(name).posterior(stream.observe(stars, name, len(ranks)))
            ranks.append(ranks_of(theta, posterior.density.draw(2000, rng).theta, prior, rng))
    assert len(ranks) == 7
    assert coverage(np.array(ranks), 0.95).mean() >= 0.85
