"""The two estimators that take any sample, and what is built on them, as users call them."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table, vstack

from helpers import stream
from helpers.stream import forecasting
from helpers.stream.members import read_members
from helpers.stream.mock_catalog import write_mock_catalog
from helpers.stream.shipped import shipped
from helpers.survey.nuisances import Nuisances
from helpers.survey.stars import in_window

FLAWS = Nuisances()
AAU, MOCK = stream.AAU, stream.MOCK_AAU
TRUTH = np.append(MOCK.theta, [AAU.impact_time, stream.place_of(AAU)])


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
    with pytest.raises(ValueError, match="for one time and place of impact"):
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
    read = read_members(members, AAU, None)
    assert read.sample.errors[3].max() == pytest.approx(typical, rel=0.4)
    assert any("pm1 has no errors" in what for what in read.changes)
    assert (read.changes["vr not used: it has no error"] == lacking).all()


def test_a_wild_star_is_left_out(members):
    wild = np.flatnonzero(~members["vr"].mask)[5]
    without = answer(members[np.arange(len(members)) != wild])
    members["vr"][wild] = 150
    assert answer(members) == without
    assert read_members(members, AAU, FLAWS).changes["left out: far from all the other stars"] == [wild]


@pytest.mark.parametrize("name", ["flexible", "real_stream"])
def test_too_few_and_too_many_stars_are_refused(name, mock_stars):
    for table in (mock_stars[:20], stream.simulate(MOCK, 30_000, 0)):
        with pytest.raises(ValueError, match="trained on 30 to 10,000"):
            answer(table, name)


def test_the_joint_posterior_beats_each_of_its_samples(mock_stars):
    both = stream.observe(mock_stars, "future_combined", seed=0)
    parts = [both[both["survey"] == name] for name in ("future_2d", "future_6d")]
    joint, *apart = (stream.PRIOR.thetas(shipped("flexible").posterior(t).sample(2000, 0)) for t in (both, *parts))
    assert all(np.log(joint.std(axis=0) / each.std(axis=0)).sum() < 0 for each in apart)


def test_a_hole_in_the_footprint_is_not_taken_for_an_impact():
    """The hole is where the impact's own gap would be."""
    seen = stream.observe(stream.simulate(None, seed=0), "future_combined", seed=0)
    holed = seen[np.abs(seen["phi1"] - TRUTH[-1]) > 1.5]
    drawn = (stream.PRIOR.thetas(shipped("flexible").posterior(t).sample(2000, 0)) for t in (seen, holed))
    kicks = [stream.FlyBys.kicks(np.c_[10 ** each[:, :2], each[:, 2:]]) for each in drawn]
    assert np.median(kicks[1]) < 2 * np.median(kicks[0]) < 0.6  # the mock's is 7.5 km/s


def test_the_subhalo_is_where_the_authors_simulator_leaves_it(reference):
    row = next(row for row in Table.read(reference / "simulator_runs" / "parameters.csv") if row["run"] == "mock_aau")
    theirs = [row[name] for name in row.colnames[-6:-3]]
    ours = stream.subhaloes_today([shipped("real_stream").prior.impact(TRUTH)], AAU)[:, 0][:3]
    assert np.linalg.norm(ours - theirs) < 0.5


def test_a_subhalo_that_moves_with_the_stream_stays_on_it():
    today = stream.subhaloes_today([stream.Impact(1e7, 0.3, 0, 0, 0, 0, time=0.4, phi1=0)], AAU)[:3, 0]
    place = SkyCoord(*today, unit="kpc", frame=stream.Sun().frame()).icrs
    # The frame's origin is at RA 19.4 and Dec -27.5, and the progenitor is 0.7 deg from it.
    assert np.hypot(place.ra.deg - 19.4, place.dec.deg + 27.5) < 1.2
    assert place.distance.kpc == pytest.approx(21.9, abs=0.3)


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
        (lambda: stream.forecast(replace(MOCK, time=0.5), "future_6d"), "one time and place"),
        (lambda: stream.forecast(replace(MOCK, profile="hernquist"), "future_6d"), "for a plummer subhalo"),
        (lambda: stream.rehearse(MOCK, stream.programme(96), shipped("present_6d"), 1), "for these surveys"),
        (lambda: stream.rehearse(MOCK, stream.programme(96), shipped("real_stream"), 1), "one time and place"),
        (lambda: stream.programme(2000, depth=19.8), "only about 96 members"),
        (lambda: stream.forecast(MOCK, stream.programme(300) * 2), "only about 443 members"),
        (lambda: stream.forecast(MOCK, [stream.Survey("all", r_limit=20)]), "members brighter than r = 20"),
    ],
)
def test_a_plan_that_cannot_be_forecast_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_subhalo_that_cannot_be_seen_is_forecast_a_limit_and_no_precision(defined_in):
    unseen = stream.Impact(1e6, 1.0, 90, 50, 2.8, 0)
    mass = stream.forecast(unseen, "future_combined", 10, seed=0)[0]
    assert mass["width"] == mass["error"] == np.inf
    assert mass["limit"].startswith("mass < ")
    assert defined_in("planner").share_within_two(unseen, shipped("future_6d"), 5, 0) == 0


def test_gaias_releases_scale_as_pygaias():
    assert pytest.approx({"DR3": 1, "DR4": 0.422, "DR5": 0.148}, abs=0.001) == forecasting.GAIA_RELEASES


@pytest.mark.parametrize(("shares", "mass"), [([0.2, 0.58, 0.78], 10**7.5), ([1, 1, 1], 1e6), ([0, 0, 0], np.inf)])
def test_the_lightest_measurable_mass_is_interpolated(shares, mass, defined_in):
    assert defined_in("planner").first_measured(np.array([1e6, 1e7, 1e8]), shares) == pytest.approx(mass)


def test_each_kind_of_sample_is_as_it_says(mock_stars):
    rng, stars = np.random.default_rng(0), in_window(np.array([*mock_stars.itercols()]), AAU)
    small, large, sparse, patchy = (kind.samples(stars, AAU, rng, 10) for kind in stream.SAMPLE_KINDS)
    assert all(30 <= each.size <= 60 and np.isfinite(each.values).all() for each in small)
    assert all(each.size >= 4300 and 300 <= np.isfinite(each.values[5]).sum() <= 1000 for each in large)
    assert np.mean([np.isfinite(each.values[2:]).mean() for each in sparse]) == pytest.approx(0.175, abs=0.04)
    assert np.mean([np.isfinite(each.values[2:]).mean() for each in patchy]) == pytest.approx(0.7, abs=0.03)
    assert all(np.count_nonzero(np.histogram(each.values[0], 128, AAU.window)[0]) <= 8 * 9 for each in patchy)


def test_a_flawed_kind_loses_the_strays_that_an_estimator_would_leave_out(mock_stars):
    stars = in_window(np.array([*mock_stars.itercols()]), AAU)[:, :50]
    stars[1, 7] += 30
    kind = stream.SampleKind("all", n_stars=(50, 50))
    sizes = [each.sample(stars, AAU, np.random.default_rng(0)).size for each in (kind, replace(kind, nuisances=FLAWS))]
    assert sizes == [50, 49]


def test_the_chapters_joint_survey_gives_the_dedicated_ones_very_stars(mock_stars, defined_in):
    stars, today = in_window(np.array([*mock_stars.itercols()]), AAU), stream.SURVEYS["present_6d"]
    joint = defined_in("any_sample").Joint(today.name, parts=(today,))
    ours, theirs = (each.samples(stars, AAU, np.random.default_rng(0))[0] for each in (joint, today))
    np.testing.assert_array_equal(ours[:2], theirs[:2])
