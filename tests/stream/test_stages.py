"""The stages end to end on a tiny profile, and the estimators that they save, as users call them."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
from astropy.table import Table
from safetensors import safe_open

from helpers import stream
from helpers.inference.networks.architecture import Architecture
from helpers.inference.training.schedule import Schedule
from helpers.pipeline import recipes
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.stream import datasets, paper, stages
from helpers.stream.campaign import Campaign
from helpers.stream.features.offsets import Offsets
from helpers.stream.prior import NAMES
from helpers.stream.scenarios import SURVEYS

CAMPAIGN = Campaign({"training": 120, "validation": 30, "test": 12, "thin": 60}, n_stars=6_000)
BOTH = [SURVEYS["future_2d"], SURVEYS["future_6d"]]


def store_features(run, surveys=BOTH):
    return datasets.store_features(run, surveys, "offsets", {"future_6d": 2})


def train(run, scenario, steps=12):
    shape = datasets.load_split(run, scenario, "test")["features"].shape[2:]
    architecture = Architecture("chain", shape, stream.PRIOR.cube_periodic, {"width": 24})
    return stages.train_estimator(run, scenario, architecture, Schedule(steps, checks=2), surrogate_steps=3)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    (root / "data").mkdir()
    (root / "data" / "profiles.toml").write_text("[tiny]")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        patch.setattr(datasets, "SHARD_SIZE", 50)
        run = Run("tiny")
        datasets.store_campaign(run, CAMPAIGN, n_examples=1)
        store_features(run)
        for survey in BOTH:
            train(run, survey.name)
        stages.scenario_estimator(run, "future_combined")
        yield root


@pytest.fixture
def run(project, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(project, tmp_path / "a copy", symlinks=True))
    return Run("tiny")


@pytest.fixture
def estimator(run):
    return stream.load_estimator(stages.estimator_path(run, "future_6d"))


def test_shards_hold_the_campaign_in_order(run):
    assert datasets.load_campaign(run) == CAMPAIGN
    training = datasets.load_split(run, "future_6d", "training")
    assert training["features"].shape == (180, 2, 40, 10)
    assert (training["theta"] == np.vstack([CAMPAIGN.thetas("training"), CAMPAIGN.thetas("thin")])).all()
    assert (training["n_stars"] == 396).all()
    assert len(datasets.load_split(run, "future_2d", "training")["theta"]) == 120  # a thin stream has too few stars
    remade = CAMPAIGN.featurise("training", range(119, 120), {BOTH[1]: Offsets.of(stream.AAU)}, {BOTH[1]: 2})
    assert (training["features"][119] == remade[BOTH[1]]["features"][0]).all()


def test_only_a_damaged_shard_is_remade(run):
    first, second = sorted(run.current(stream_jobs.features_name("future_6d")).folder.glob("training-*"))[:2]
    content, stamp = dict(np.load(first)), second.stat().st_mtime_ns
    first.write_bytes(first.read_bytes()[:100])
    assert run.find(stream_jobs.features_name("future_6d")) is None
    store_features(run, BOTH[1:])
    assert (np.load(first)["features"] == content["features"]).all()
    assert second.stat().st_mtime_ns == stamp


def test_a_new_campaign_makes_estimators_stale_and_going_back_restores_them(run):
    datasets.store_campaign(run, replace(CAMPAIGN, seed=1), n_examples=1)
    with pytest.raises(ValueError, match="earlier stream/simulation"):
        stages.estimator_path(run, "future_6d")
    datasets.store_campaign(run, CAMPAIGN, n_examples=1)
    assert stages.estimator_path(run, "future_6d").exists()


def keys(run):
    names = [stream_jobs.SIMULATION, *(stream_jobs.features_name(survey.name) for survey in BOTH)]
    return np.array([run.current(name).key for name in names])


@pytest.mark.parametrize(
    ("change", "remade"),
    [
        ("seed", [True] * 3),
        ("prior", [True] * 3),
        ("stream/spray.py", [True] * 3),
        ("scenario", [False, False, True]),
        ("stream/features.py", [False, True, True]),
        ("stream/star_figures.py", [False] * 3),
        ("halo/orbit.py", [False] * 3),
    ],
)
def test_a_change_remakes_just_what_depends_on_it(run, tmp_path, monkeypatch, change, remade):
    before, prior = keys(run), replace(stream.PRIOR, low=(6.5, *stream.PRIOR.low[1:]))
    campaign = replace(CAMPAIGN, **{"seed": {"seed": 5}, "prior": {"prior": prior}}.get(change, {}))
    surveys = [BOTH[0], replace(BOTH[1], n_stars=300)] if change == "scenario" else BOTH
    if change.endswith(".py"):
        package = shutil.copytree(
            recipes._PACKAGE, tmp_path / "code", ignore=shutil.ignore_patterns("__py*", "*.safe*")
        )
        monkeypatch.setattr(recipes, "_PACKAGE", package)
        (package / change).write_text("# edited")
    monkeypatch.setattr(datasets, "run_all", lambda *_: None)  # the keys are enough
    datasets.store_campaign(run, campaign, n_examples=1)
    store_features(run, surveys)
    assert (keys(run) != before).tolist() == remade
    if remade[2]:
        with pytest.raises(ValueError, match="made from an earlier"):
            stages.estimator_path(run, "future_6d")
    if not remade[1]:
        assert stages.estimator_path(run, "future_2d").exists()


def test_training_again_happens_only_for_a_new_schedule(run, estimator):
    assert train(run, "future_6d").members[0].history == estimator.members[0].history  # down to the seconds
    assert train(run, "future_6d", steps=4).members[0].history["step"] == [2, 4]
    assert stream.load_estimator(stages.estimator_path(run, "future_6d")).members[0].history["step"] == [2, 4]


@pytest.mark.parametrize("scenario", ["future_6d", "future_combined"])
def test_posteriors(run, mock_stars, scenario):
    estimator = stream.load_estimator(stages.estimator_path(run, scenario))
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

    report = stages.diagnose_estimator(run, scenario, n_samples=50)
    assert (report.truth == CAMPAIGN.thetas("test")).all()
    assert np.isfinite(report.gains).all()


@pytest.mark.parametrize("scenario", ["future_6d", "future_combined"])
@pytest.mark.parametrize("suffix", ["fits", "ecsv", "csv"])
def test_saved_and_shuffled_tables_give_the_same_posterior(run, mock_stars, tmp_path, scenario, suffix):
    estimator, seen = stages.scenario_estimator(run, scenario), stream.observe(mock_stars, scenario, seed=0)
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
        stages.scenario_estimator(run, "future_combined").posterior(seen)
    with pytest.raises(ValueError, match="n must be"):
        estimator.posterior(seen).sample(0)


def test_the_combined_posterior_is_the_product_of_its_parts(run, mock_stars):
    seen, combined = (
        stream.observe(mock_stars, "future_combined", seed=0),
        stages.scenario_estimator(run, "future_combined"),
    )
    theta = stream.PRIOR.sample(np.random.default_rng(0), (20,))
    parts = sum(stages.scenario_estimator(run, survey.name).posterior(seen).density.log_prob(theta) for survey in BOTH)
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
    intervals = paper.intervals(samples)
    assert intervals[-1] == pytest.approx([357, 10, 10], abs=0.5)
    assert intervals[4, 0] == 50
    assert paper.kick(stream.MOCK_AAU.theta) == pytest.approx(43.0071 * 35 / 1325 / np.sqrt(0.1))


def test_a_subset_brings_its_parts_and_nothing_else():
    assert stream_jobs.chosen(["future_combined", "present_6d"]) == [
        "present_6d",
        "future_2d",
        "future_6d",
        "future_combined",
    ]
    with pytest.raises(ValueError, match="unknown scenario 'x'"):
        stream_jobs.chosen(["x"])
