"""Training end to end at a tiny size, and the estimators that it makes, as users call them."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
from astropy.table import Table
from safetensors import safe_open

from helpers import inference, plots, stream
from helpers.pipeline import Run

CAMPAIGN, NAMES = stream.Campaign(n_stars=6_000), stream.PRIOR.names
SIZES = {"training": 120, "validation": 30, "test": 12}
BOTH = ["future_2d", "future_6d"]


def observer(name, draws=1, campaign=CAMPAIGN):
    survey = stream.SURVEYS[name]
    return stream.Observer(campaign, survey, stream.features_for(survey, stream.AAU), draws)


def train(run, scenario, steps=12):
    dataset = run.load(f"features/{scenario}")
    network, schedule = stream.chain_for(dataset, width=24), inference.Schedule(steps, checks=2)
    return run.train(scenario, stream.train, dataset, network, schedule, surrogate_steps=3)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root := tmp_path_factory.mktemp("project"))
        run, small = Run(), (observer("future_6d", 2), SIZES | {"thin": 60})
        datasets = run.datasets({"features/future_2d": (observer("future_2d"), SIZES), "features/future_6d": small}, 50)
        run.step("future_combined", stream.combine, [train(Run(), name) for name in BOTH], list(datasets.values()))
        yield root


@pytest.fixture
def run(project, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "a copy", symlinks=True))
    return Run()


@pytest.fixture
def estimator(run):
    return stream.load_estimator(run.publish("future_6d", "future_6d"))


def test_shards_hold_the_campaign_in_order(run):
    dataset, splits = run.load("features/future_6d"), ["training", "thin"]
    assert dataset.maker == observer("future_6d", 2)
    assert dataset.read(splits, "features").shape == (180, 2, 40, 10)
    assert dataset.read("test", "features").shape == (12, 1, 40, 10)
    assert (dataset.read(splits, "n_stars") == 396).all()
    thetas = [CAMPAIGN.theta(split, k) for split in splits for k in range(dataset.sizes[split])]
    assert (dataset.read(splits, "theta") == thetas).all()
    assert (dataset.read("training", "features")[119] == dataset.maker("training", 119)["features"]).all()


def test_training_again_happens_only_for_a_new_schedule(run, estimator):
    assert train(run, "future_6d").members[0].history == estimator.members[0].history  # down to the seconds
    assert train(run, "future_6d", steps=4).members[0].history["step"] == [2, 4]
    assert stream.load_estimator(run.publish("future_6d", "future_6d")).members[0].history["step"] == [2, 4]
    assert not list(run.folder.rglob("checkpoint*"))


def test_datasets_that_do_not_suit_are_refused(run, estimator):
    two, six = (run.load(f"features/{name}") for name in BOTH)
    others = run.dataset("others", observer("future_6d", campaign=replace(CAMPAIGN, seed=1)), {"test": 12})
    for message, call in {
        "other features than future_6d": lambda: estimator.evaluate(two),
        "give 2 datasets": lambda: run.load("future_combined").evaluate(six),
        "of the same streams": lambda: run.load("future_combined").evaluate(two, others),
        "network is for other features": lambda: stream.train(six, stream.chain_for(two), inference.Schedule(1)),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("scenario", ["future_6d", "future_combined"])
def test_posteriors(run, mock_stars, scenario):
    estimator = run.load(scenario)
    posterior = estimator.posterior(stream.observe(mock_stars, scenario, seed=0))
    samples = posterior.sample(1_000, seed=0)
    assert samples.colnames == list(NAMES)
    assert samples.meta["N_EFF"] >= 1_000
    assert (samples.as_array() == posterior.sample(1_000, seed=0).as_array()).all()
    impacts = [stream.Impact(*(row[name] * samples[name].unit for name in NAMES)) for row in samples[:50]]
    assert all(np.isfinite(posterior.log_prob(impact)) for impact in impacts)
    assert 0 <= samples["alpha"].min() < samples["alpha"].max() <= 360
    assert posterior.log_prob(replace(stream.MOCK_AAU, alpha=610)) == posterior.log_prob(stream.MOCK_AAU)
    assert posterior.log_prob(replace(stream.MOCK_AAU, mass=1e9)) == -np.inf
    assert posterior.log_prob(replace(stream.MOCK_AAU, mass=0)) == -np.inf
    # Normalised per unit log10 mass, log10 radius, km/s, km/s, kpc and deg.
    theta = stream.PRIOR.sample(np.random.default_rng(0), (100_000,))
    assert np.exp(posterior.density.log_prob(theta) + 18.274).mean() == pytest.approx(1, abs=0.1)

    report = estimator.evaluate(*(run.load(f"features/{name}") for name in BOTH[-len(estimator.members) :]))
    assert (report.truth == [CAMPAIGN.theta("test", k) for k in range(12)]).all()
    assert np.isfinite(report.gains).all()


@pytest.mark.parametrize("scenario", ["future_6d", "future_combined"])
@pytest.mark.parametrize("suffix", ["fits", "ecsv", "csv"])
def test_saved_and_shuffled_tables_give_the_same_posterior(run, mock_stars, tmp_path, scenario, suffix):
    estimator, seen = run.load(scenario), stream.observe(mock_stars, scenario, seed=0)
    seen[::-1].write(tmp_path / f"seen.{suffix}")
    first, second = (
        estimator.posterior(table).log_prob(stream.MOCK_AAU)
        for table in (seen, Table.read(tmp_path / f"seen.{suffix}"))
    )
    assert first == pytest.approx(second, abs=1e-3)


def test_wrong_stars_are_refused(run, estimator, mock_stars):
    seen = stream.observe(mock_stars, "future_6d", seed=0)
    with_nan, with_negative = seen.copy(), seen.copy()
    with_nan["pm1"][3], with_negative["vr_error"][0] = np.nan, -1
    cases = {
        "no column 'vr_error'": seen[[name for name in seen.colnames if name != "vr_error"]],
        "'pm1' is NaN": with_nan,
        "'vr_error' has negative": with_negative,
        "observed as present_6d": stream.observe(mock_stars, "present_6d"),
        "96 stars.*trained on 396": seen[:96],
        "0 stars": seen[:0],
    }
    for message, table in cases.items():
        with pytest.raises(ValueError, match=message):
            estimator.posterior(table)
    with pytest.raises(ValueError, match="no column 'survey'"):
        run.load("future_combined").posterior(seen)
    with pytest.raises(ValueError, match="n must be"):
        estimator.posterior(seen).sample(0)


def test_the_combined_posterior_is_the_product_of_its_parts(run, mock_stars):
    seen, combined = (
        stream.observe(mock_stars, "future_combined", seed=0),
        run.load("future_combined"),
    )
    theta = stream.PRIOR.sample(np.random.default_rng(0), (20,))
    parts = sum(run.load(name).posterior(seen).density.log_prob(theta) for name in BOTH)
    for power in (1, 0.7):
        assert np.ptp(replace(combined, power=power).posterior(seen).density.log_prob(theta) - power * parts) < 1e-4


def test_stars_of_another_stream_are_refused(estimator):
    other = replace(stream.AAU, progenitor=(0, 0.7, 24, -0.38, -0.87, -109))
    with pytest.raises(ValueError, match="another stream: its progenitor"):
        estimator.posterior(stream.observe(stream.simulate(None, 1_000, seed=0, model=other), "future_6d"))


def test_an_estimator_file_stands_alone(estimator, mock_stars, tmp_path):
    seen, path = stream.observe(mock_stars, "future_6d", seed=0), tmp_path / "mine.safetensors"
    estimator.save(path)
    assert stream.load_estimator(str(path)).posterior(seen).log_prob(stream.MOCK_AAU) == estimator.posterior(
        seen
    ).log_prob(stream.MOCK_AAU)

    with safe_open(path, "pt") as file:
        header = file.metadata()[key := "kinks-and-wakes/stream-estimator"]
    assert json.loads(header)["members"][0]["architecture"]["options"]["components"] == 4  # a default, spelt out
    content = path.read_bytes()
    newer = safetensors.torch.save({}, {key: json.dumps(json.loads(header) | {"format": 99})})
    for message, spoilt in [
        ("format 99", newer),
        ("damaged", content[:-50]),
        ("damaged", b""),
        ("not a stream", safetensors.torch.save({})),
    ]:
        path.write_bytes(spoilt)
        with pytest.raises(ValueError, match=message):
            stream.load_estimator(path)
    with pytest.raises(FileNotFoundError, match="make book"):
        stream.load_estimator(tmp_path / "missing")


def test_an_angles_interval_is_not_cut_at_zero():
    rng = np.random.default_rng(0)
    samples = Table(
        [[1e7] * 9999, [0.3] * 9999, [30] * 9999, [40] * 9999, [1] * 9999, rng.normal(357, 10, 9999) % 360], names=NAMES
    )
    intervals = plots.intervals(samples)
    assert intervals[-1] == pytest.approx([357, 10, 10], abs=0.5)
    assert intervals[4, 0] == 50
    assert stream.kick(stream.MOCK_AAU.theta) == pytest.approx(43.0071 * 35 / 1325 / np.sqrt(0.1))


def test_a_subset_brings_its_parts_and_nothing_else():
    assert stream.with_parts(["future_combined", "present_6d"]) == [
        "present_6d",
        "future_2d",
        "future_6d",
        "future_combined",
    ]
    with pytest.raises(ValueError, match="unknown scenario 'x'"):
        stream.with_parts(["x"])
