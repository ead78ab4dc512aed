"""A user's own prior, survey, features and network work as ours do, and are never swapped for them."""

import subprocess
import sys
from dataclasses import dataclass, replace

import numpy as np
import pytest

from helpers import inference, stream
from helpers.pipeline import Run
from helpers.survey import Nuisances, measure_apart

SIZES = {"training": 60, "validation": 30, "test": 10}


@dataclass(frozen=True)
class Light(stream.Prior):
    heaviest: float = 6.5

    def sample(self, rng, shape=()):
        theta = super().sample(rng, shape)
        theta[..., 0] = rng.uniform(6, self.heaviest, shape)
        return theta


class Trailing(stream.Survey):
    def select(self, stars, patch, rng):
        return stars[:, stars[0] < 0]


class Doubled(stream.Offsets):
    def __call__(self, sample, survey):
        return 2 * super().__call__(sample, survey)


class Blind(inference.Chain):
    def forward(self, features):
        return super().forward(0 * features)


SURVEY = Trailing("mine", n_stars=50)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("own"))
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # a worker could not import this file
        run, campaign = Run(), stream.Campaign(prior=Light(time=0.3, phi1=-8), n_stars=400)
        dataset = run.dataset("data", stream.Observer(campaign, SURVEY, Doubled.of(stream.AAU)), SIZES)
        network = replace(stream.chain_for(dataset, width=16), kind=Blind)
        run.train("estimator", stream.train, dataset, network, inference.Schedule(4, checks=1))
        return run


def stars_hit(**site):
    return stream.simulate(replace(stream.MOCK_AAU, mass=2e6, **site), 400, seed=0)


def test_they_make_the_dataset(made):
    dataset = made.load("data")
    assert dataset.read("training", "theta")[:, 0].max() < 6.5
    stars = dataset.maker.campaign.stars("test", 3)
    (sample,) = SURVEY.samples(stars, stream.AAU, np.random.default_rng(0))
    assert sample.values[0].max() < 0
    assert (dataset.read("test", "features")[3] == 2 * stream.Offsets.of(stream.AAU)(sample, SURVEY)).all()


def test_they_come_back_from_the_estimators_file(made):
    estimator = stream.load_estimator(made.publish("estimator", "mine"))
    (member,) = estimator.members
    assert (estimator.prior, member.survey) == (Light(time=0.3, phi1=-8), SURVEY)
    assert (type(member.features), type(member.network)) == (Doubled, Blind)
    assert len(estimator.evaluate(made.load("data"), n_samples=20).gains) == 10
    posterior = estimator.posterior(stream.observe(stars_hit(time=0.3, phi1=-8), SURVEY, seed=0))
    assert np.isfinite(posterior.log_prob(stream.MOCK_AAU))
    with pytest.raises(ValueError, match="needs a uniform prior, and Light"):
        posterior.refine()


def test_a_process_without_them_refuses_the_file(made):
    script = "import sys; from helpers import stream; stream.load_estimator(sys.argv[1])"
    done = subprocess.run([sys.executable, "-c", script, made.publish("estimator", "mine")], capture_output=True)
    assert b"cannot be opened: it was made with the class Trailing" in done.stderr


def test_another_impact_or_survey_than_the_estimators_is_refused(made):
    estimator, hit = made.load("estimator"), replace(stream.MOCK_AAU, time=0.3, phi1=-8)
    for message, seen in {
        r"one time and place of impact, 0\.3 Gyr": stream.observe(stars_hit(), SURVEY),
        "not a hernquist one": stream.observe(stars_hit(time=0.3, phi1=-8, profile="hernquist"), SURVEY),
        "2 impacts": stream.observe(stream.simulate([hit, hit], 400), SURVEY),
        "observed as mine": stream.observe(stream.simulate(hit, 400), stream.Survey("mine", n_stars=50)),
    }.items():
        with pytest.raises(ValueError, match=message):
            estimator.posterior(seen)


def test_a_selection_and_nuisances_apply_to_samples_that_share_no_star():
    stars, hot = stream.Campaign(n_stars=600).stars("test", 0), Nuisances(most_dispersion=(0, 0, 0, 0, 50))
    first, rest = measure_apart(stars, [SURVEY, stream.Survey("rest")], stream.AAU, np.random.default_rng(0))
    assert first.values[0].max() < 0
    assert sorted([*first.values[0], *rest.values[0]]) == sorted(stars[0])
    (sample,) = stream.Survey("hot", nuisances=hot).samples(stars, stream.AAU, np.random.default_rng(0), draws=8)
    heats = [np.std(each - stars[5]) for each in np.split(sample.values[5], 8)]
    assert max(heats) > 10 and np.ptp(heats) > 5


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"mass": (1e8, 1e6)}, "range of mass is empty"),
        ({"radius": (0, 1)}, "radius must be positive"),
        ({"mass": 1e7}, "mass must be a range"),
        ({"w_perp": (0, 100)}, "symmetric"),
        ({"time": (0.1, 0.5), "phi1": -8}, "both be ranges"),
        ({"profile": "nfw"}, "profile"),
    ],
)
def test_a_wrong_prior_is_named(ranges, message):
    with pytest.raises(ValueError, match=message):
        stream.Prior(**ranges)
