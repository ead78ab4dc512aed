"""Random samples, a real stream's flaws, impacts at any time and place, and the features that take them all."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import stream
from helpers.stream.features import nodes
from helpers.stream.members import offsets_from_track
from helpers.stream.model.simulator import simulate_array
from helpers.stream.model.sites import azimuths, place_of, subhalo
from helpers.stream.scenarios import SURVEYS
from helpers.survey import random_samples
from helpers.survey.nuisances import Nuisances
from helpers.survey.stars import Sample, in_window

AAU, FLEXIBLE = stream.AAU, SURVEYS["flexible"]
TIMED = stream.Prior(time=(0.05, 0.6), phi1=(-18, 10))


@pytest.fixture(scope="module")
def quiet():
    return in_window(simulate_array(None, 12_000, np.random.default_rng(0), AAU), AAU)


@pytest.fixture(scope="module")
def samples(quiet):
    rng = np.random.default_rng(0)
    return [replace(FLEXIBLE, fewest=random_samples.FEWEST).sample(quiet, AAU, rng) for _ in range(600)]


def test_samples_span_what_users_are_promised(samples):
    sizes = [each.values.shape[1] for each in samples]
    assert random_samples.FEWEST <= min(sizes) <= FLEXIBLE.SIZES[0]
    assert max(sizes) > 0.9 * FLEXIBLE.SIZES[1]
    shares = np.array([np.isfinite(each.values).mean(axis=1) for each in samples])
    assert (shares[:, :2] == 1).all()
    for some in (shares == 0, shares == 1, (shares > 0) & (shares < 1)):
        assert some[:, 2:].mean(axis=0).min() > 0.1
    gaps = [np.diff(np.sort(each.values[0])).max() for each in samples if each.values.shape[1] > 500]
    assert 0.1 < np.mean(np.array(gaps) > 2) < 0.7


def test_quoted_errors_are_the_true_ones(quiet):
    rng, stars = np.random.default_rng(1), quiet[:, :300].astype(float)
    drawn = [random_samples.degrade(stars, *AAU.window, rng) for _ in range(200)]
    pulls = np.hstack([(values - stars)[2:] / np.where(errors[2:], errors[2:], 1) for values, errors in drawn])
    assert np.nanmedian(np.abs(pulls), axis=1) == pytest.approx([0.6745] * 4, abs=0.02)


def test_the_flaws_reach_beyond_the_real_streams_width_and_dispersion(quiet):
    """0.3 deg and 4 km/s (Li et al. 2021)."""
    rng, stars = np.random.default_rng(0), quiet[:, :500].copy()
    stars = stars[:, stars[0].argsort()]
    steps = np.array([np.diff(offsets_from_track(Nuisances().spoil(stars, AAU, rng), AAU)) for _ in range(300)])
    widths = np.median(np.abs(steps), axis=2) / (0.6745 * 2**0.5)
    assert 0.2 < (widths[:, 0] > 0.3).mean() < 0.8
    assert 0.2 < (widths[:, 4] > 4).mean() < 0.8


@pytest.mark.parametrize(("time", "place"), [(0.25, -11.5), (0.5, -17.0), (0.07, 9.0)])
def test_a_tabulated_site_is_the_simulators_own_anchor(time, place):
    impact = replace(stream.MOCK_AAU, time=time, phi1=place)
    model = replace(AAU, impact_time=time, impact_azimuth=azimuths(AAU, [time], [place])[0])
    error = np.abs(subhalo(impact, AAU).state - subhalo(stream.MOCK_AAU, model).state)
    assert error[:3].max() < 0.03
    assert error[3:].max() < 0.5
    assert place_of(model) == pytest.approx(place, abs=0.1)


@pytest.mark.parametrize("place", [-16.0, 6.0])
def test_the_kink_lies_where_the_place_says(place):
    impact = stream.Impact(1e7, 0.1, 80, 0, 0.2, 90, time=0.06, phi1=place)
    stars = in_window(simulate_array(impact, 8000, np.random.default_rng(0), AAU), AAU)
    pm2 = offsets_from_track(stars, AAU)[3]  # it passes above the stream, and pulls the nearest stars up
    kicked = np.abs(pm2 - np.median(pm2)).argsort()[-30:]
    assert np.median(stars[0, kicked]) == pytest.approx(place, abs=1)


@given(st.integers(0, 2**32))
def test_a_timed_prior_survives_the_cube(seed):
    theta = TIMED.sample(np.random.default_rng(seed), (5,))
    assert np.abs(TIMED.to_cube(theta)).max() <= 1
    assert TIMED.from_cube(TIMED.to_cube(theta)) == pytest.approx(theta)


def test_the_tridiagonal_solver_against_dense_algebra():
    rng, n, stiffness, memory = np.random.default_rng(0), 20, 0.7, 0.9
    place, offsets, weights = rng.uniform(0, n - 1, 50), rng.normal(size=50), rng.uniform(0.1, 2, 50)
    basis = np.maximum(1 - np.abs(place[:, None] - np.arange(n)), 0)
    system, track = nodes._normal_equations(place.astype(int), place % 1, offsets, weights, n), np.empty(n)

    def dense(stiffness):
        prior = memory ** np.abs(np.arange(n)[:, None] - np.arange(n)) / (stiffness * (1 - memory**2))
        data = basis @ prior @ basis.T + np.diag(1 / weights)
        pulled = np.linalg.solve(data, offsets)
        return prior @ basis.T @ pulled, -(offsets @ pulled + np.linalg.slogdet(data)[1]) / 2

    evidences = [nodes._solve(system, each, memory, track) for each in (5.0, stiffness)]
    assert track == pytest.approx(dense(stiffness)[0])
    assert evidences[1] - evidences[0] == pytest.approx(dense(stiffness)[1] - dense(5.0)[1])


def test_features_are_finite_ignore_the_order_and_take_a_useless_value_for_none(samples):
    features = stream.features_for(FLEXIBLE, AAU)
    for sample in samples[:100]:
        found = features(sample, FLEXIBLE).astype(float)
        assert np.isfinite(found).all()
        backwards = Sample(sample.values[:, ::-1].copy(), sample.errors[:, ::-1].copy())
        assert features(backwards, FLEXIBLE) == pytest.approx(found, abs=0.01)
    sample = next(each for each in samples if np.isfinite(each.values[3]).all())
    blank, useless = (Sample(sample.values.copy(), sample.errors.copy()) for _ in range(2))
    blank.values[3], useless.errors[3] = np.nan, 1e4
    assert features.fit(useless)[0] == pytest.approx(features.fit(blank)[0], abs=0.01)


def test_a_timed_prior_gives_streams_of_its_own():
    assert stream.Campaign(prior=TIMED).theta("thin", 0).shape == (8,)


def test_the_papers_features_refuse_a_random_sample(samples):
    with pytest.raises(ValueError, match="paper's features take no errors"):
        stream.ArcBins()(samples[0], FLEXIBLE)
