"""Fitting a stream to its members, with no stream named."""

import json
from dataclasses import replace
from pathlib import Path

import astropy.coordinates as coord
import astropy.units as u
import gala.coordinates as gc
import numpy as np
import pytest
from astropy.table import Table
from scipy.stats import ks_2samp

from helpers import stream
from helpers.inference import evidence, peaks
from helpers.stream.fitting import coordinates, impacts, smooth, tables, templates
from helpers.stream.fitting.comparison import Comparison
from helpers.stream.fitting.model_error import discounted, undiscounted, widened
from helpers.stream.fitting.stars import read_stars
from helpers.stream.model.sites import azimuths

GD1 = stream.STREAMS["gd1"]
HIT = stream.Impact(1e8, 0.3, 250, -150, 0.2, 250, time=0.4, phi1=-11)
INTERLOPERS = 10


@pytest.fixture(scope="module")
def truth():
    stars = stream.simulate(None, 2000, seed=3, model=GD1)
    return stars[(stars["phi1"] > -70) & (stars["phi1"] < 0)][:300]


@pytest.fixture(scope="module")
def from_gaia(truth):
    """GD-1 in ICRS by gala's frame, with no distances and no velocities. The first few are interlopers."""
    names = {"phi1": "phi1", "phi2": "phi2", "pm_phi1_cosphi2": "pm1", "pm_phi2": "pm2"}
    sky = gc.GD1Koposov10(**{theirs: truth[ours].quantity for theirs, ours in names.items()}).transform_to(coord.ICRS())
    noise = 0.1 * np.random.default_rng(0).normal(size=(2, len(truth))) + 2 * (np.arange(len(truth)) < INTERLOPERS)
    motions = {"pmra": sky.pm_ra_cosdec.value + noise[0], "pmdec": sky.pm_dec.value + noise[1]}
    table = Table({"ra": sky.ra.deg, "dec": sky.dec.deg, **motions})
    table["pmra_error"] = table["pmdec_error"] = 0.1
    return table


@pytest.fixture(scope="module")
def fitted(from_gaia):
    return stream.fit_stream(from_gaia)


def test_positions_and_proper_motions_alone_give_the_distance_and_the_velocity(fitted, from_gaia, truth):
    assert not fitted.problems()
    phi1 = read_stars(from_gaia).values[0]
    distance, velocity = (np.interp(phi1, fitted.nodes, fitted.track[row]) for row in (1, 4))
    assert np.median(np.abs(distance / truth["distance"] - 1)) < 0.15
    assert np.median(np.abs(velocity - truth["vr"])) < 25


def test_interlopers_are_told_from_members(fitted):
    foreign = fitted.kinds[2] > 0.5
    assert foreign[:INTERLOPERS].all()
    assert foreign[INTERLOPERS:].mean() < 0.02


def test_its_simulated_stars_follow_the_members(fitted, from_gaia):
    stars, members = fitted.simulate(seed=0), read_stars(from_gaia).values[:, INTERLOPERS:]
    stars = stars[(stars["phi1"] > fitted.nodes[0]) & (stars["phi1"] < fitted.nodes[-1])]
    pairs = (stars["phi1"], stars["phi2"]), members[:2]
    ours, theirs = (np.percentile(y - np.interp(x, fitted.nodes, fitted.track[0]), [16, 50, 84]) for x, y in pairs)
    assert ours == pytest.approx(theirs, abs=0.08)


def test_a_saved_fit_opens_whole_and_makes_the_same_stars(fitted, tmp_path):
    fitted.save(tmp_path / "fit.json")
    opened = stream.FittedStream.load(tmp_path / "fit.json")
    assert opened.model == fitted.model
    assert (opened.kinds == fitted.kinds).all()
    assert (opened.simulate(None, 200, 0) == fitted.simulate(None, 200, 0)).all()


def test_a_file_of_format_1_still_opens():
    opened = stream.FittedStream.load(Path(__file__).parent / "released" / "fitted-stream-format-1.json")
    assert np.median(opened.simulate(None, 200, 0)["distance"]) == pytest.approx(22, abs=3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:500], "damaged"),
        (lambda text: "{}", "not a fitted stream"),
        (lambda text: json.dumps(json.loads(text) | {"format": 2}), "upgrade"),
    ],
)
def test_another_file_is_refused(fitted, tmp_path, change, cause):
    fitted.save(path := tmp_path / "fit.json")
    path.write_text(change(path.read_text()))
    with pytest.raises(ValueError, match=cause):
        stream.FittedStream.load(path)


def test_velocities_that_no_orbit_has_are_a_problem(from_gaia, truth):
    table = from_gaia.copy()
    table["vr"], table["vr_error"] = truth["vr"] + 50 * np.sin(truth["phi1"].value / 8), 2.0
    assert any("vr" in each for each in stream.fit_stream(table).problems())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table[:19], "20 to 100,000 stars"),
        (lambda table: table["ra", "dec"], "proper motions for 10"),
        (lambda table: table["ra", "dec", "pmra"], "only one of pmra and pmdec"),
        (lambda table: Table({"phi1": table["ra"], "phi2": table["dec"]}), "must have ra and dec"),
        (lambda table: Table({**table.columns, "ra": table["ra"] * 0, "dec": table["dec"] / 1e3}), "must span 2"),
        (lambda table: Table({**table.columns, "membership": table["ra"]}), "from 0 to 1"),
        (lambda table: Table({**table.columns, "pmra": table["pmra"] * u.kpc}), "not a unit like"),
        (lambda table: Table({**table.columns, "pmra_error": -table["pmra_error"]}), "negative"),
        (lambda table: Table({**table.columns, "distance": 8000 + table["ra"]}), "distance is typically .* unit"),
        (
            lambda table: Table({"ra": table["ra"], "dec": table["dec"], "pm1": table["pmra"], "pm2": table["pmdec"]}),
            "motions for 10",
        ),
    ],
)
def test_stars_that_cannot_be_fitted_are_refused(from_gaia, change, cause):
    with pytest.raises(ValueError, match=cause):
        stream.fit_stream(change(from_gaia))


@pytest.mark.parametrize("turn", [90, 180])
def test_a_catalogue_is_read_in_the_frame_of_its_own_members(from_gaia, truth, tmp_path, turn):
    table = from_gaia.copy()
    table["ra"] = (table["ra"] + turn) % 360
    table["dec"][0] -= 30  # a stray must not tilt the frame
    table.write(tmp_path / "members.csv")
    stars = stream.read_catalog(tmp_path / "members.csv", model=None)
    assert len(stars) == len(table)
    assert np.abs(stars["phi2"][1:]).max() < 3
    assert np.ptp(stars["phi1"][1:]) == pytest.approx(np.ptp(truth["phi1"][1:]), abs=0.5)
    assert np.hypot(stars["pm1"], stars["pm2"]).filled() == pytest.approx(np.hypot(table["pmra"], table["pmdec"]))
    assert read_stars(stars).values == pytest.approx(read_stars(table).values, nan_ok=True)


def test_a_catalogue_in_an_unknown_frame_needs_its_model(truth, from_gaia, tmp_path):
    Table(truth, meta={}).write(tmp_path / "members.csv")
    with pytest.raises(ValueError, match="another stream's"):
        stream.read_catalog(tmp_path / "members.csv", model=None)
    Table([from_gaia["ra"], from_gaia["dec"], truth["pm1"], truth["pm2"]]).write(tmp_path / "mixed.csv")
    with pytest.raises(ValueError, match="whose frame is unknown"):
        stream.read_catalog(tmp_path / "mixed.csv", model=None)


def test_a_known_stream_is_read_in_its_published_frame(truth, from_gaia, tmp_path):
    from_gaia.write(tmp_path / "members.csv")
    stars = stream.read_catalog(tmp_path / "members.csv", model=None)
    assert stars["phi1"].filled() == pytest.approx(truth["phi1"], abs=1e-3)


def test_a_known_stream_needs_no_proper_motions(truth, from_gaia, tmp_path):
    from_gaia["ra", "dec"].write(tmp_path / "members.csv")
    fitted = stream.fit_stream(stream.read_catalog(tmp_path / "members.csv", model=None))
    assert not fitted.problems()
    phi1, phi2 = truth["phi1"].value, truth["phi2"].value
    cubic = np.polynomial.Polynomial.fit(phi1, phi2, 3)
    assert np.std(phi2 - np.interp(phi1, fitted.nodes, fitted.track[0])) < 1.02 * np.std(phi2 - cubic(phi1))


@pytest.fixture(scope="module")
def seen():
    return stream.observe(stream.simulate(HIT, seed=1), "future_6d", seed=0)


@pytest.fixture(scope="module")
def found(seen):
    return smooth.find(read_stars(seen), 0)


@pytest.fixture(scope="module")
def comparison(found):
    return Comparison(found, stream.FlyBys(), 0)


def points_of(comparison, hit):
    """With each progenitor and each size of the bends."""
    subhalo = coordinates.of_subhaloes(np.array([[hit.mass, hit.radius, hit.w_perp, hit.w_par, hit.b, hit.alpha]]))[0]
    place = templates.place_of(np.array(hit.phi1), comparison.candidates[0].model)
    return [[*subhalo, hit.time, place, *choice] for choice in np.ndindex(comparison.box.high[8:])]


def log_likelihoods(comparison, hit):
    points = points_of(comparison, hit)
    found = np.empty(comparison.quiet.shape)
    found[comparison.choices(np.array(points))] = comparison.log_likelihoods(np.array(points))
    return found


def test_the_true_impact_beats_none_and_a_wrong_one_does_not(comparison):
    assert log_likelihoods(comparison, HIT).max() > 20
    assert log_likelihoods(comparison, replace(HIT, alpha=70)).max() < 0


def test_an_impact_with_no_mass_is_the_same_as_none(comparison):
    quiet = comparison.quiet - comparison.log_quiet
    assert log_likelihoods(comparison, replace(HIT, mass=1.0)) == pytest.approx(quiet, abs=0.2)


def test_an_impact_that_was_picked_for_its_tracers_noise_loses_that_to_fresh_ones(found, monkeypatch):
    """A few tracers are noisy enough for the best of many impacts to be a lucky one."""
    monkeypatch.setattr("helpers.stream.fitting.comparison._TRACERS", (200, 200))
    noisy, rng = Comparison(found, stream.FlyBys(), 0), np.random.default_rng(0)
    true = np.array(points_of(noisy, HIT))
    near = true[noisy.log_likelihoods(true).argmax()] + rng.normal(0, noisy.strides, (400, 11)) * 0.1 * (
        np.arange(11) < 8
    )
    gains = noisy.log_likelihoods(near)
    assert noisy.luck(near[gains.argsort()[-10:]]) > noisy.luck(near) + 1


def test_a_focus_takes_most_tracers_and_leaves_the_prior_and_the_density_as_they_were(found, comparison):
    one = found._replace(progenitors=[max(found.progenitors)])
    whole, close = (Comparison(one, comparison.prior, 0, focus) for focus in (None, np.array([10.0, 16.0])))
    points = whole.draw(500, np.random.default_rng(0))
    inside = (points[:, 7] > 10) & (points[:, 7] < 16)
    assert np.isneginf(close.log_prior(points[~inside])).all()
    assert np.median(np.abs(close.log_prior(points[inside]) - whole.log_prior(points[inside]))) < 0.3
    (x, weights), (near_x, near_weights) = (each.candidates[0].history.tracers[:2] for each in (whole, close))
    there, near_there = (np.abs(each - 13) < 3 for each in (x, near_x))
    assert near_there.sum() > 4 * there.sum()
    assert near_weights[near_there].sum() == pytest.approx(weights[there].sum(), rel=0.15)


def test_a_sample_puts_its_subhalo_where_the_simulator_does(comparison):
    rng = np.random.default_rng(0)
    points = comparison.trials(400, rng)[0]
    points = points[(points[:, 6] < 0.5) & (np.abs(points[:, 7] - 24) < 12) & (points[:, 0] < 11)][:4]
    samples = tables.samples(comparison, points, np.zeros(4), np.ones(4))
    for row, candidate in zip(samples, comparison.choices(points)[0], strict=True):
        model = comparison.candidates[candidate].model
        today = stream.subhaloes_today([stream.Impact(*[*row][:8])], model)[:3, 0]
        assert row["subhalo_distance"] == pytest.approx(np.linalg.norm(today - stream.Sun().state[:3]), rel=0.05)
        azimuth = azimuths(model, row["impact_time"], row["impact_phi1"])
        assert row["impact_azimuth"] == pytest.approx(azimuth[0], rel=0.1, abs=0.5)


def test_widening_spreads_a_peak_and_leaves_the_prior_as_it_is(comparison):
    rng = np.random.default_rng(0)
    drawn = comparison.draw(20_000, rng)
    before, after = (comparison.hits(each) for each in (drawn, widened(comparison, drawn, rng)))
    assert (before != after).any(axis=1).mean() > 0.9
    assert max(ks_2samp(*pair).statistic for pair in zip(before.T, after.T, strict=True)) < 0.02
    true = np.array(points_of(comparison, HIT))
    peak = np.tile(true[comparison.log_likelihoods(true).argmax()], (2000, 1))
    spread = np.log(comparison.hits(widened(comparison, peak, rng))[:, [0, 6]] / [HIT.mass, HIT.time])
    assert spread.std(axis=0) == pytest.approx([0.6, 0.3], rel=0.3)


def test_only_a_strong_marks_nats_are_discounted_and_they_keep_their_order():
    nats = np.array([-500, 0, 25, 40, 400.0])
    assert (discounted(nats)[:3] == nats[:3]).all()
    assert (discounted(nats)[3:] < nats[3:]).all()
    assert undiscounted(discounted(nats)) == pytest.approx(nats)


def test_a_prior_that_looks_less_far_back_is_that_much_denser(found):
    one = found._replace(progenitors=[max(found.progenitors)])
    far, near = (Comparison(one, stream.FlyBys(oldest=oldest), 0) for oldest in (0.8, 0.4))
    points = near.draw(200, np.random.default_rng(0))
    assert 0.35 < points[:, 6].max() <= 0.4
    assert near.log_prior(points) - far.log_prior(points) == pytest.approx(np.log(2), abs=0.03)


def test_the_stars_rule_out_hard_kicks_and_not_gentle_ones(comparison):
    trials = tables.impacts(comparison, *comparison.trials(1500, np.random.default_rng(0)))
    assert np.percentile(np.abs(trials["log_ratio"][trials["kick"] < 0.03]), 95) < 0.5
    assert np.mean(trials["log_ratio"][trials["kick"] > 4] < -3) > 0.3


@pytest.fixture
def briefly(monkeypatch, found, comparison):
    """A short climb and two rounds, on the stream that is already fitted."""
    monkeypatch.setattr(evidence, "_POINTS", 200)
    monkeypatch.setattr(peaks, "_STAGES", ((8, 4),))
    monkeypatch.setattr(impacts, "_MOST_ROUNDS", 3)
    monkeypatch.setattr(impacts, "_TRIALS", 50)
    monkeypatch.setattr(smooth, "find", lambda *_: found)
    monkeypatch.setattr(impacts, "Comparison", lambda *_: comparison)


@pytest.mark.usefixtures("briefly")
def test_a_fit_that_has_not_converged_gives_no_verdict(seen):
    result = replace(stream.fit(seen), log_bayes_factor=50.0)
    assert not result.detected
    assert "did not converge" in result.verdict
    for luck, measured in ((1.0, True), (20.0, True), (30.0, False), (60.0, False)):
        result.samples.meta["LUCK"] = luck
        sure = replace(result, doubts=(), quiet=result.hit)
        assert (sure.detected, sure.measured, "not measured" in sure.verdict) == (True, measured, not measured)
    result.samples.meta["LUCK"] = 0.0
    assert "own fault" in replace(sure, quiet=replace(result.hit, widths=100 * result.hit.widths)).verdict
    assert "No impact" in replace(result, doubts=(), log_bayes_factor=1.0, quiet=result.hit).verdict
    poor = replace(result, doubts=(), hit=replace(result.hit, widths=100 * result.hit.widths))
    assert not poor.detected
    assert "does not describe" in poor.verdict
    stars = result.simulate(3000, 0)
    stars = stars[(stars["phi1"] > result.hit.nodes[0]) & (stars["phi1"] < result.hit.nodes[-1])]
    assert np.median(np.abs(stars["phi2"] - np.interp(stars["phi1"], result.hit.nodes, result.hit.track[0]))) < 0.2


@pytest.mark.usefixtures("briefly")
def test_an_interrupted_fit_resumes_and_ends_as_an_unbroken_one(seen, comparison, monkeypatch, tmp_path):
    calls, real, fatal = [], comparison.log_likelihoods, None
    (own := tmp_path / "mine.npz").write_text("a file of the user's")

    def counted(points):
        calls.append(len(points))
        if len(calls) == fatal:
            raise KeyboardInterrupt
        return real(points)

    monkeypatch.setattr(comparison, "log_likelihoods", counted)
    unbroken, needed = stream.fit(seen), len(calls)
    fatal = needed + 6
    with pytest.raises(KeyboardInterrupt):
        stream.fit(seen, folder=tmp_path)
    resumed = stream.fit(seen, folder=tmp_path)
    assert len(calls) == 2 * needed + 1  # one call was lost
    assert resumed.log_bayes_factor == unbroken.log_bayes_factor
    assert (resumed.samples == unbroken.samples).all()
    assert [*tmp_path.iterdir()] == [own]
