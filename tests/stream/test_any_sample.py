"""The two estimators that take any sample, and what is built on them, as users call them."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table, vstack

from helpers import stream
from helpers.stream import forecasting, member_tables, paper, subhaloes
from helpers.stream.campaign import Campaign
from helpers.stream.checks import detection, matched_streams, predictive
from helpers.stream.estimator import shipped
from helpers.stream.members import read_members
from helpers.stream.mock_catalog import write_mock_catalog
from helpers.stream.model.sites import Sites, place_of
from helpers.survey import nuisances
from helpers.survey.stars import Sample

AAU, MOCK = stream.AAU, stream.MOCK_AAU
TRUTH = np.append(MOCK.theta, [AAU.impact_time, place_of(AAU)])


def catalogue(path, impact=MOCK, seed=0):
    write_mock_catalog(path / "mock.csv", impact, seed)
    return stream.read_catalog(path / "mock.csv")


@pytest.fixture
def members(tmp_path):
    return catalogue(tmp_path)


def answer(table, name="real_stream"):
    return shipped(name).posterior(table).log_prob(MOCK)


def test_real_stream_finds_the_mocks_time_and_place_through_its_flaws(tmp_path):
    """Over several catalogues, since some draws hardly show the kink."""
    posteriors = [shipped("real_stream").posterior(catalogue(tmp_path, seed=seed)) for seed in range(8)]
    samples = vstack([posterior.sample(500, seed=0) for posterior in posteriors])
    for name, truth in (("mass", 1e7), ("impact_time", 0.25), ("impact_azimuth", -4), ("impact_phi1", TRUTH[-1])):
        assert np.percentile(samples[name], 5) < truth < np.percentile(samples[name], 95)
    assert np.mean(np.abs(samples["impact_phi1"] - TRUTH[-1]) < 3) > 0.42  # twice the prior's share
    elsewhere = replace(AAU, impact_azimuth=2)
    assert np.mean([each.log_prob(MOCK) - each.log_prob(MOCK, elsewhere) for each in posteriors]) > 3
    with pytest.raises(ValueError, match="fixed sample"):
        posteriors[0].refine()


def test_only_real_stream_takes_another_time_of_impact():
    seen = stream.observe(stream.simulate(MOCK, seed=0, model=replace(AAU, impact_time=0.3)), "future_6d", seed=0)
    assert np.isfinite(answer(seen))
    with pytest.raises(ValueError, match="its impact_time is not"):
        answer(seen, "flexible")


def test_a_missing_value_is_the_same_however_it_is_written(members):
    expected, nans = answer(members), members.filled(np.nan)
    assert answer(nans) == expected
    assert answer(members[::-1]) == pytest.approx(expected, abs=0.02)
    nans["distance"] = np.nan
    members.remove_columns(["distance", "distance_error"])
    assert answer(nans) == answer(members) != expected


def test_values_with_no_errors_are_not_taken_for_exact(members):
    typical = np.ma.median(members["pm1_error"])
    members.remove_columns(["pm1_error", "pm2_error"])
    lacking = np.flatnonzero(~members["vr"].mask)[:3]
    members["vr_error"].mask[lacking] = True
    read = read_members(members, AAU, drop_strays=False)
    assert read.sample.errors[3].max() == pytest.approx(typical, rel=0.4)
    assert any("pm1 has no errors" in what for what in read.changes)
    assert (read.changes["vr not used: it has no error"] == lacking).all()


def test_a_wild_star_is_left_out(members):
    wild = np.flatnonzero(~members["vr"].mask)[5]
    without = answer(members[np.arange(len(members)) != wild])
    members["vr"][wild] = 150
    assert answer(members) == without
    assert read_members(members, AAU, True).changes["left out: far from all the other stars"] == [wild]


@pytest.mark.parametrize("name", ["flexible", "real_stream"])
def test_too_few_and_too_many_stars_are_refused(name, mock_stars):
    for table in (mock_stars[:20], stream.simulate(MOCK, 30_000, 0)):
        with pytest.raises(ValueError, match="trained on 30 to 10,000"):
            answer(table, name)


def test_the_joint_posterior_beats_each_of_its_samples(mock_stars):
    both = stream.observe(mock_stars, "future_combined", seed=0)
    parts = [both[both["survey"] == name] for name in ("future_2d", "future_6d")]
    joint, *apart = (paper.as_theta(shipped("flexible").posterior(t).sample(2000, 0)) for t in (both, *parts))
    assert all(np.log(joint.std(axis=0) / each.std(axis=0)).sum() < 0 for each in apart)


def test_a_hole_in_the_footprint_is_not_taken_for_an_impact():
    """The hole is where the impact's own gap would be."""
    seen = stream.observe(stream.simulate(None, seed=0), "future_combined", seed=0)
    holed = seen[np.abs(seen["phi1"] - TRUTH[-1]) > 1.5]
    kicks = [detection.impulse(paper.as_theta(shipped("flexible").posterior(t).sample(2000, 0))) for t in (seen, holed)]
    assert np.median(kicks[1]) < 2 * np.median(kicks[0]) < 0.3  # the mock's is 3.7 km/s


def checked(sample, thetas):
    sites, rng = Sites(AAU, shipped("real_stream").prior), np.random.default_rng(0)
    return predictive.check(
        sample, matched_streams.streams_for(sample, [*map(sites.subhalo, thetas)], AAU, rng), AAU, rng
    )


def test_the_predictive_check_passes_the_truth_and_fails_a_wrong_place_or_a_hot_stream(members):
    sample = read_members(members, AAU, True).sample
    true = checked(sample, [TRUTH] * 3)
    assert true.problems() == []
    assert true.dispersions[[0, 4]] == pytest.approx([0.22, 3], rel=0.45)
    assert "the track in phi2 is not reproduced" in checked(sample, [np.append(TRUTH[:-1], 0.0)] * 3).problems()
    sample.values[5] += np.random.default_rng(0).normal(0, 15, sample.values.shape[1])
    assert checked(sample, [TRUTH] * 3).problems() == ["the scatter in vr is more than is allowed for"]


def test_the_subhalo_is_where_the_authors_simulator_leaves_it(reference):
    row = next(row for row in Table.read(reference / "simulator_runs" / "parameters.csv") if row["run"] == "mock_aau")
    theirs = [row[name] for name in row.colnames[-6:-3]]
    ours = Sites(AAU, shipped("real_stream").prior).subhaloes_today(TRUTH[None])[:3, 0]
    assert np.linalg.norm(ours - theirs) < 0.5


def test_a_subhalo_that_moves_with_the_stream_stays_on_it():
    theta = np.array([[7, -0.5, 0, 0, 0, 0, 0.4, 0.0]])
    place = subhaloes.today(Sites(AAU, shipped("real_stream").prior), theta)[0]
    # The frame's origin is at RA 19.4 and Dec -27.5, and the progenitor is 0.7 deg from it.
    assert np.hypot(place["ra"] - 19.4, place["dec"] + 27.5) < 1.2
    assert place["distance"] == pytest.approx(21.9, abs=0.3)
    everywhere = Table(
        {"ra": np.linspace(0, 360, 10**6) * 1000 % 360, "dec": np.degrees(np.arcsin(np.linspace(-1, 1, 10**6)))}
    )
    assert subhaloes.sky_area(everywhere, 0.5) == pytest.approx(41_253 / 2, rel=0.1)


def test_a_forecast_is_what_observing_gives_and_more_stars_help():
    few, many = (stream.forecast(MOCK, stream.programme(n), 20, seed=0) for n in (50, 396))
    assert many["width"][0] < 0.8 * few["width"][0] < few["prior"][0]
    widths = []
    for seed in range(20):
        seen = stream.observe(stream.simulate(MOCK, 700, seed), "future_6d", seed)
        mass = np.log10(shipped("flexible").posterior(seen).sample(400, seed)["mass"])
        widths.append(np.ptp(np.percentile(mass, [16, 84])) / 2)
    assert many["width"][0] == pytest.approx(np.median(widths), rel=0.2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stream.programme(gaia="DR9"), "gaia must be"),
        (lambda: stream.programme(spectrograph="DESI"), "spectrograph must be"),
        (lambda: stream.programme(distance_error=10), "share of the distance"),
        (lambda: stream.programme(-1), "n_spectra must be"),
        (lambda: stream.forecast(MOCK, stream.programme(10)), "30 to 10,000 stars"),
        (lambda: stream.forecast(MOCK, stream.programme(0)), "30 to 10,000 stars"),
        (lambda: stream.forecast(replace(MOCK, mass=1e9), "future_6d"), "mass must be within the prior"),
        (lambda: stream.forecast(MOCK, "flexible"), "definite samples"),
        (lambda: stream.programme(2000, depth=19.8), "only about 96 members"),
        (lambda: stream.forecast(MOCK, stream.programme(300) * 2), "only about 443 members"),
        (lambda: stream.forecast(MOCK, [stream.Survey("all", r_limit=20)]), "members brighter than r = 20"),
    ],
)
def test_a_plan_that_cannot_be_forecast_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_subhalo_that_cannot_be_seen_is_forecast_a_limit_and_no_precision():
    unseen = stream.Impact(1e6, 1.0, 90, 50, 2.8, 0)
    mass = stream.forecast(unseen, "future_combined", 10, seed=0)[0]
    assert mass["width"] == mass["error"] == np.inf
    assert mass["limit"].startswith("mass < ")
    assert forecasting.share_within_two(unseen, "future_6d", np.array([1e6]), 5) == [0]


def test_gaias_releases_scale_as_pygaias():
    assert pytest.approx({"DR3": 1, "DR4": 0.422, "DR5": 0.148}, abs=0.001) == forecasting.GAIA_RELEASES


def test_the_lightest_measurable_mass_is_interpolated():
    shares = {"some": np.array([0.2, 0.58, 0.78]), "all": np.ones(3), "none": np.zeros(3)}
    assert forecasting.smallest_masses(np.array([1e6, 1e7, 1e8]), shares) == pytest.approx(
        {"some": 10**7.5, "all": 1e6, "none": np.inf}
    )


@pytest.mark.parametrize(("centres", "shares"), [([-12] * 4, ["100%"]), ([-12, 0, 0, 0], ["25%", "75%"])])
def test_separate_places_of_impact_are_listed_apart(centres, shares):
    phi1 = np.random.default_rng(0).normal(np.repeat(centres, 2500), 1)
    samples = Table({"impact_phi1": phi1, "mass": 0 * phi1 + 1e7, "impact_time": 0 * phi1 + 0.25})
    assert [row[1] for row in member_tables.places(samples)] == shares


def test_the_predictive_check_lets_through_large_samples_that_the_model_made():
    estimator = shipped("real_stream")
    campaign, (member,), alarms = Campaign({}, 5, prior=estimator.prior), estimator.members, 0
    for index in range(6):
        rng = campaign.rng("test", index, "check")
        stars = nuisances.spoil(campaign.stars("test", index)[:, :2500].copy(), *AAU.window, rng)
        sample = Sample(stars, np.zeros_like(stars))
        thetas = estimator.density(member.features(sample, member.survey)[0]).draw(30, rng).theta
        alarms += bool(checked(sample, thetas).problems())
    assert alarms <= 1
