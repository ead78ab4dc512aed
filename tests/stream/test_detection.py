"""The verdict on a sample, and its two Bayes factors, each against an independent route."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from helpers import stream
from helpers.stream.checks import detection, matched_streams, smooth_track
from helpers.stream.checks.detection import BayesFactor
from helpers.stream.checks.gala_streams import gala_stream
from helpers.stream.members import offsets_from_track, read_members
from helpers.stream.mock_catalog import EXAMPLE, write_mock_catalog
from helpers.stream.model.galaxy import orbit
from helpers.stream.model.sites import place_of
from helpers.stream.shipped import shipped
from helpers.survey import frames
from helpers.survey.stars import COLUMNS, Sample

AAU, MOCK = stream.AAU, stream.MOCK_AAU
FLAWS = stream.SURVEYS["real_stream"].nuisances


def judged(table):
    return stream.judge(read_members(table, AAU, FLAWS).sample, shipped("real_stream").posterior(table), FLAWS)


def catalogue(folder, impact, seed):
    write_mock_catalog(folder / "mock.csv", impact, seed)
    return stream.read_catalog(folder / "mock.csv")


def test_a_kink_is_detected_and_a_quiet_stream_is_not(tmp_path):
    hit, quiet = (judged(catalogue(tmp_path, each, EXAMPLE[1])) for each in (MOCK, replace(MOCK, mass=0)))
    assert (hit.detected, hit.headline) == (True, "An impact is detected")
    assert (quiet.detected, quiet.headline) == (False, "No impact is detected")
    assert hit.meta["BAYES_FACTOR"] > 20 > quiet.meta["BAYES_FACTOR"] > quiet.meta["BAYES_FACTOR_ERROR"] > 0


def test_a_verdict_is_refused_where_its_rule_does_not_hold(tmp_path):
    table = catalogue(tmp_path, *EXAMPLE)
    sample, posterior = read_members(table, AAU, FLAWS).sample, shipped("real_stream").posterior(table)
    with pytest.raises(TypeError, match="needs the Nuisances"):
        stream.judge(sample, posterior, stream.SURVEYS["flexible"].nuisances)
    with pytest.raises(ValueError, match="for AAU alone"):
        stream.judge(sample, stream.Posterior(posterior.density, stream.STREAMS["gd1"], None), FLAWS)


def in_another_galaxy():
    return stream.observe(Table(list(gala_stream(np.random.default_rng(0))), names=COLUMNS), "future_6d", 0)


def from_another_progenitor():
    """On the model's own orbit, at about phi1 = -9."""
    start = frames.from_sky(np.c_[[*AAU.progenitor]], AAU)[:, 0]
    seen = frames.to_sky(np.vstack([orbit(AAU.galaxy, start, 0.0, end, 100) for end in (-0.05, 0.05)]).T, AAU)
    model = replace(AAU, progenitor=seen[:, np.abs(seen[0] + 9).argmin()])
    survey = replace(stream.SCENARIOS["future_6d"][0], n_stars=800)
    stars = stream.observe(stream.simulate(None, seed=0, model=model), survey, 0)
    del stars.meta["STREAM"]
    return stars


@pytest.mark.parametrize("stars", [in_another_galaxy, from_another_progenitor])
def test_a_smooth_stream_that_fools_the_network_is_not_detected(stars):
    verdict = judged(stars())
    assert verdict.over_model.log > np.log(3) > verdict.over_track.log
    assert not verdict.detected


def test_galas_impact_bends_the_stream_where_it_is_aimed():
    def track(hit):
        phi1, phi2 = gala_stream(np.random.default_rng(1), 2000, hit)[:2]
        return np.array([np.median(phi2[np.abs(phi1 - centre) < 1]) for centre in centres])

    centres = np.arange(-17, 10, 2)
    steps = np.abs(np.diff(track(replace(MOCK, time=0.25, phi1=-8.0)) - track(None)))
    assert steps.max() > 0.5
    assert centres[steps.argmax()] + 1 == pytest.approx(-8, abs=2)
    with pytest.raises(ValueError, match="its own time and phi1"):
        gala_stream(np.random.default_rng(1), 100, MOCK)


def test_the_networks_factor_is_what_counting_its_draws_gives_within_its_error(tmp_path):
    density, rng = shipped("real_stream").posterior(catalogue(tmp_path, MOCK, 0)).density, np.random.default_rng(0)
    weak = [
        (detection.impulse(theta) < detection.NEGLIGIBLE).mean()
        for theta in (density.draw(100_000, rng).theta, density.prior.sample(rng, (100_000,)))
    ]
    counted, noise = np.log((1 / weak[0] - 1) / (1 / weak[1] - 1)), (100_000 * weak[0]) ** -0.5
    factor = detection.against_model(density, rng)
    assert factor.error < 0.15
    assert factor.log == pytest.approx(counted, abs=3 * np.hypot(factor.error, noise))


def test_the_evidence_is_that_of_the_whole_covariance_of_the_stars():
    rng, nodes = np.random.default_rng(0), matched_streams.quiet(AAU).nodes
    values = np.array([*stream.simulate(MOCK, 200, 0).itercols()])
    values = values[:, (values[0] > -20) & (values[0] < 12)]
    values, templates = values[:, values[0].argsort()], np.zeros((3, 5, len(nodes)))
    values[2:] = np.nan
    templates[1:, 0] = rng.normal(size=(2, 1)) * np.exp(-((nodes - place_of(AAU)) ** 2) / 8)
    found = smooth_track.fit(Sample(values, 0 * values), AAU, nodes, templates).log_evidences

    def at_stars(rows):
        return np.array([np.interp(values[0], nodes, row) for row in rows])

    seen, along = offsets_from_track(values, AAU)[0], (nodes + 20) / 32
    weights, width = smooth_track._weights(seen, 0 * seen, smooth_track.Offsets.of(AAU).widths[0])
    terms = at_stars((np.polynomial.legendre.legvander(2 * along - 1, 6) * smooth_track._ORDERS).T)
    noise = np.diag(1 / weights) + (0.3 * width) ** 2 * at_stars(
        at_stars(np.exp(-((nodes[:, None] - nodes) ** 2) / 4.5)).T
    )
    logs = [
        multivariate_normal(-0.38 * step, noise + 0.17**2 * np.outer(step, step) + scale**2 * terms.T @ terms).logpdf(
            seen - at_stars(templates[:, 0])
        )
        for step in at_stars(np.tanh((along - smooth_track._PLACES[:, None]) * 64) / 2)
        for scale in smooth_track._SCALES
    ]
    assert np.diff(found) == pytest.approx(np.diff(logsumexp(logs, axis=0)), abs=1e-6)


@pytest.mark.parametrize(
    ("value", "error", "words"),
    [
        (616.3, 41 / 616.3, "616 ± 41"),
        (6123, 0.18, "6,100 ± 1,100"),
        (0.0532, 0.32, "0.053 ± 0.017"),
        (8e7, 1, "10^(7.9 ± 0.4)"),
    ],
)
def test_a_factor_is_given_to_the_digits_that_its_error_allows(value, error, words):
    assert str(BayesFactor(np.log(value), error)) == words
