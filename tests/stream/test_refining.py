"""Refinement of a stream's posterior, and the features that it adds."""

from dataclasses import replace

import numpy as np
import pytest
from astropy.table import Table

from helpers import stream
from helpers.inference.mixture import Mixture
from helpers.stream.features import fine_structure
from helpers.stream.features.offsets import Offsets
from helpers.stream.model.simulator import simulate_array
from helpers.stream.scenarios import SURVEYS
from helpers.survey.stars import PHI1, VR, Sample, in_window

IDEAL = SURVEYS["ideal_6d"]


def stars_of(n_stars, seed):
    return in_window(simulate_array(None, n_stars, np.random.default_rng(seed), stream.AAU), stream.AAU)


def thin(stars, how, rng):
    """By a smooth function of phi1, or to as many stars at random."""
    kept = rng.random(stars.shape[1]) < 0.75 + 0.25 * np.sin(stars[PHI1] / 3)
    return stars[:, kept] if how == "smooth" else stars[:, : kept.sum()]


def test_the_kernels_slopes_are_those_of_the_mixtures_log_density():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2000, 6)) ** 3
    mixture, steps = Mixture.fit(points, 5, 5, rng), 1e-5 * np.eye(6)
    expected = np.array([(mixture.log_prob(points + step) - mixture.log_prob(points - step)) / 2e-5 for step in steps])
    slopes = np.empty((6, len(points)), np.float32)
    arrays = (points.T, mixture.whiteners / 6**0.5, np.exp(mixture.log_heights - mixture.log_heights.max()))
    fine_structure._slopes(*(np.ascontiguousarray(each, np.float32) for each in arrays), slopes)
    assert -12 * slopes == pytest.approx(expected, rel=1e-2, abs=1e-3)


@pytest.fixture(scope="module")
def summarise():
    summariser = fine_structure.Sheets(Offsets.of(stream.AAU), IDEAL, stars_of(100_000, 0), np.random.default_rng(0))
    return lambda stars: np.split(summariser(Sample(stars), IDEAL)[0], [400])


def test_sheets_notice_a_shift_that_the_means_miss_and_not_a_change_of_density(summarise):
    streams = [stars_of(12_000, seed) for seed in range(1, 13)]
    shift = np.zeros((6, 1), np.float32)
    shift[VR] = 0.01  # km/s, a sixtieth of the stream's width
    plain, shifted, even, uneven = (
        [np.array(part) for part in zip(*map(summarise, each), strict=True)]
        for each in (
            streams,
            [stars + shift for stars in streams],
            *([thin(stars, how, np.random.default_rng(0)) for stars in streams] for how in ("uniform", "smooth")),
        )
    )
    means, slopes = ((((a - b).mean(0) / b.std(0)) ** 2).sum() for a, b in zip(shifted, plain, strict=True))
    assert slopes > 10 * means
    noise = np.hypot(uneven[1].std(0, ddof=1), even[1].std(0, ddof=1)) / len(streams) ** 0.5
    assert np.mean(((uneven[1] - even[1]).mean(0) / noise) ** 2) < 1.5


def test_sheets_stay_finite_across_a_gap_and_far_from_the_stream(summarise):
    stars = stars_of(3000, 1)
    stars = stars[:, np.abs(stars[PHI1]) > 4]
    stars[VR, :5] += 3000
    assert np.isfinite(summarise(stars)[1]).all()


def test_one_round_sharpens_the_mock_about_its_truth(mock_stars):
    amortised = stream.load_estimator("ideal_6d").posterior(stream.observe(mock_stars, "ideal_6d", seed=0))
    refined = amortised.refine(rounds=1, n_streams=1000, seed=0)
    before, after = (np.log10(each.sample(1000, seed=0)["mass"]) for each in (amortised, refined))
    assert after.std() < 0.8 * before.std()
    assert abs(after.mean() - 7) < 3 * after.std()
    assert refined.log_prob(stream.MOCK_AAU) > amortised.log_prob(stream.MOCK_AAU) + 1
    assert refined.log_prob(replace(stream.MOCK_AAU, mass=1e9)) == -np.inf


def test_two_samples_are_refined_together(mock_stars):
    seen = stream.observe(mock_stars, "future_combined", seed=0)
    refined = stream.load_estimator("future_combined").posterior(seen).refine(rounds=1, n_streams=500, seed=0)
    low, high = np.percentile(refined.sample(1000, seed=0)["mass"], [0.5, 99.5])
    assert 3e6 < low < stream.MOCK_AAU.mass < high < 3e7


def test_a_seed_repeats_it_and_more_rounds_can_be_added(mock_stars):
    amortised = stream.load_estimator("present_6d").posterior(stream.observe(mock_stars, "present_6d", seed=0))
    once, again = (amortised.refine(rounds=1, n_streams=500, seed=3) for _ in range(2))
    assert (once.sample(50, seed=0) == again.sample(50, seed=0)).all()
    assert len(once.refine(rounds=1, n_streams=500, seed=3).density.rounds) == 2
    for bad, message in (({"rounds": 0}, "rounds must be"), ({"n_streams": 100}, "n_streams must be .* from 500")):
        with pytest.raises(ValueError, match=message):
            amortised.refine(**bad)


def test_another_simulators_perfect_data_are_refused(reference_data):
    """The authors' stream differs from ours by far more than 10,000 exact stars allow."""
    stars = Table.read(reference_data / "stream" / "simulator_runs" / "run_a.csv.gz", format="ascii.csv")
    amortised = stream.load_estimator("ideal_6d").posterior(stream.observe(stars, "ideal_6d", seed=0))
    with pytest.raises(ValueError, match="no parameters reproduce these data"):
        amortised.refine(rounds=2, n_streams=1500, seed=0)
