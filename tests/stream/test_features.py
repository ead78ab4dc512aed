import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import stream
from helpers.stream.campaign import SPLITS, Campaign, Observer
from helpers.stream.features import arc_bins
from helpers.stream.features.offsets import ArcBins, Offsets, features_for
from helpers.stream.observing import read_sample
from helpers.stream.scenarios import SURVEYS
from helpers.survey.stars import Sample

IDEAL = SURVEYS["ideal_6d"]
KINDS = ["offsets", "paper"]


def features_of(kind, survey=IDEAL):
    return ArcBins() if kind == "paper" else features_for(survey, stream.AAU)


def summarise(kind, sample, survey=IDEAL):
    return features_of(kind, survey)(sample, survey).astype(float)


@pytest.fixture(scope="module")
def stars(mock_stars):
    return read_sample(mock_stars, IDEAL, stream.AAU).values


def test_offsets_match_a_dense_calculation(mock_stars):
    survey, offsets = SURVEYS["present_6d"], Offsets.of(stream.AAU)
    sample = read_sample(stream.observe(mock_stars, "present_6d", seed=3), survey, stream.AAU)
    ours, nodes = summarise("offsets", sample, survey)[0], offsets.nodes
    shares = np.clip(1 - np.abs(sample.values[0] - nodes[:, None]) / (nodes[1] - nodes[0]), 0, None)
    wide = 0.6 ** np.abs(np.subtract.outer(np.arange(40), np.arange(40))) @ shares
    for k, (name, width) in enumerate(zip(survey.columns[1:], offsets.widths, strict=True)):
        offset = offsets.subtract_track(name, sample.values[0], sample.values[k + 1]) / width
        precision = 1 / (1 + (sample.errors[k + 1] / width) ** 2)
        weights = shares * precision + 0.3 * precision.mean() * wide * precision / (wide @ precision)[:, None]
        weights /= weights.sum(axis=1, keepdims=True)
        mean = weights @ offset
        assert ours[:, k] == pytest.approx(np.arcsinh(mean), abs=5e-3)
        assert ours[:, k + 5] == pytest.approx(np.log(weights @ offset**2 - mean**2 + 0.05) / 2, abs=5e-3)


def test_shapes_see_skew_and_peakedness():
    rng, offsets = np.random.default_rng(0), features_of("offsets")
    values = np.zeros((6, 200_000))
    values[0] = rng.uniform(-20, 12, values.shape[1])
    for scatter in (rng.standard_normal(values.shape[1]), rng.exponential(size=values.shape[1]) - 1):
        values[1] = 0.5 + 0.6 * scatter - offsets.subtract_track("phi2", values[0], 0)
        expected = np.mean([scatter, np.ones_like(scatter)] / (1 + scatter**2), axis=1)
        assert summarise("offsets", Sample(values))[0, :, -2:].mean(axis=0) == pytest.approx(expected, abs=0.003)


def test_an_unperturbed_stream_has_no_offsets(stars):
    calm = read_sample(stream.simulate(None, 300 * 64, seed=5), IDEAL, stream.AAU)
    assert np.median(np.abs(summarise("offsets", calm)[0, :, :5])) < 0.15  # ripples about the smooth track give 0.08
    assert summarise("offsets", Sample(stars))[0, :, 0].max() > 2


@pytest.mark.parametrize("kind", KINDS)
def test_features_hold_no_counts(stars, kind):
    """Twice the stars in one half of the stream, with the same distribution, must look the same."""
    doubled = np.hstack([stars, stars[:, stars[0] < -4]])
    once, twice = summarise(kind, Sample(stars))[0], summarise(kind, Sample(doubled))[0]
    away_from_the_step = np.r_[: len(once) // 2 - 4, len(once) // 2 + 4 : len(once)]
    assert twice[away_from_the_step] == pytest.approx(once[away_from_the_step], abs=0.05)  # a count would move by ln 2


@pytest.mark.parametrize("kind", KINDS)
@given(
    n=st.integers(1, 130),
    start=st.floats(-19.9, 11),
    length=st.floats(0, 30),
    bend=st.floats(0, 60),
    seed=st.integers(0, 99),
)
def test_any_sample_gives_finite_features(kind, n, start, length, bend, seed):
    """From one star up, in any part of the window, and bent by up to tens of degrees."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(6, n)) * bend
    values[0] = rng.uniform(start, min(start + length, 12), n)
    features = summarise(kind, Sample(values))
    assert np.isfinite(features).all()
    assert features == pytest.approx(summarise(kind, Sample(values[:, rng.permutation(n)])), abs=0.01, rel=0.01)


def test_the_spline_stays_with_sparse_stars(stars):
    for part in np.array_split(stars, 100, axis=1):
        track = arc_bins.fit_track(part, 50)
        assert np.median(np.abs(np.interp(part[0], *track) - part[1])) < 0.25
        assert np.abs(track[1]).max() < 3


def test_bins_are_even_in_arc_length():
    x = np.random.default_rng(0).uniform(-10, 10, 50_000)
    bins = arc_bins.bin_along_track(np.array([x, 0.15 * x**2, 3 * x]))
    chords = np.hypot(*np.diff(bins.means[:, :2], axis=0).T)[1:-1]
    assert chords == pytest.approx(chords.mean(), rel=0.08)
    assert np.diff(bins.means[:, 0]).max() > 2.5 * np.diff(bins.means[1:-1, 0]).min()
    assert bins.deviations[:, 2] == pytest.approx(3 * bins.deviations[:, 0])


def test_stars_go_to_the_nearest_point_of_the_track(stars):
    track = arc_bins.fit_track(stars, 50)
    arc = np.r_[0, np.cumsum(np.hypot(*np.diff(track)))]
    dense = np.linspace(0, arc[-1], 20_000)
    points = np.array([np.interp(dense, arc, row) for row in track])
    nearest = [dense[np.hypot(*(points - star[:2, None])).argmin()] for star in stars.T[:400]]
    assert arc_bins._arc_lengths(stars[:, :400], track) == pytest.approx(nearest, abs=0.005)


def test_a_gap_leaves_empty_bins(stars):
    bins = arc_bins.bin_along_track(stars[:, np.abs(stars[0]) > 4])
    assert 9 <= (~bins.filled).sum() <= 13
    assert not bins.means[~bins.filled].any()


@pytest.mark.parametrize("kind", KINDS)
def test_shards_and_tables_give_the_same_features(kind):
    """Training takes a short cut past tables, in float32. Users' data must land on the same numbers."""
    campaign = Campaign()
    stored = Observer(campaign, IDEAL, features_of(kind))("test", 0)
    table = stream.simulate(campaign.impact("test", 0), seed=campaign.rng("test", 0, "stars"))
    assert stored["features"] == pytest.approx(summarise(kind, read_sample(table, IDEAL, stream.AAU)), abs=5e-3)
    assert stream.Impact.from_theta(stored["theta"]) == campaign.impact("test", 0)


def test_a_simulation_depends_on_its_seed_split_and_index_alone():
    def observer(campaign, name):
        return Observer(campaign, SURVEYS[name], Offsets.of(stream.AAU), draws=3)

    shared = Campaign(n_stars=2000)
    together = [observer(shared, name)("training", k) for k in range(3) for name in ("future_6d", "present_6d")][-1]
    assert (together["features"] == observer(Campaign(n_stars=2000), "present_6d")("training", 2)["features"]).all()
    assert not (together["features"][0] == together["features"][1]).all()
    firsts = {
        Campaign(seed=seed).rng(split, index, "stars").random()
        for seed in range(3)
        for split in SPLITS
        for index in range(100)
    }
    assert len(firsts) == 300 * len(SPLITS)


@given(st.integers(0, 10_000))
def test_folding_the_prior_loses_nothing(seed):
    theta = stream.PRIOR.sample(np.random.default_rng(seed), (50,))
    cube = stream.PRIOR.to_cube(theta)
    assert np.abs(cube).max() <= 1
    assert stream.PRIOR.from_cube(cube) == pytest.approx(theta)


def test_the_folded_prior_is_uniform():
    cube = stream.PRIOR.to_cube(stream.PRIOR.sample(np.random.default_rng(0), (200_000,)))
    counts = np.histogramdd(cube, bins=3, range=[(-1, 1)] * 6)[0]
    assert np.var(counts) / np.mean(counts) == pytest.approx(1, abs=0.2)
    assert stream.PRIOR.log_density == pytest.approx(-18.274, abs=1e-3)
