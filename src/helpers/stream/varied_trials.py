"""Trials of the two estimators that take any sample, on kinds of sample that other code makes than their training's."""

from dataclasses import asdict, replace
from functools import partial

import numpy as np

from helpers.dynamics.units import Array
from helpers.parallel import gather, shards
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.stream.campaign import Campaign
from helpers.stream.estimator import shipped
from helpers.stream.members import strays
from helpers.stream.model.streams import Stream
from helpers.stream.scenarios import SURVEYS
from helpers.stream.trials import Trials, diagnose_shipped
from helpers.survey import nuisances
from helpers.survey.models import Survey, measure_apart, merge
from helpers.survey.stars import COLUMNS, DISTANCE, PHI1, PM1, VR, Sample

#: No estimator was trained, tuned or calibrated on streams of this seed.
SEED = 2514
#: What TARP should keep within, on 4,000 streams.
TARP_LIMIT = 0.035
ESTIMATORS = ("flexible", "real_stream")
KINDS = {
    "small": "30 to 60 stars with today's errors",
    "large": "4,000 to 8,000 positions, and 300 to 1,000 stars with future errors",
    "sparse": "150 to 600 stars, of which 5% to 30% have each kind of measurement",
    "patchy": "100 to 400 stars in four to eight fields of 2 deg, with 30% of each measurement missing",
}
#: The paper's scenarios that ``flexible`` is set against.
RIVALS = ("present_6d", "future_6d")
#: The two future samples: with no star in common, and with the spectra taken of photometric members.
PAIRINGS = ("apart", "overlapping")
_PAIRED_SHARE = 4  # one stream in so many, since the product is slow
_SAMPLES, _SHARD_SIZE = 200, 50


def sample_of_kind(kind: str, stars: Array, model: Stream, rng: np.random.Generator) -> Sample:
    """One of `KINDS`, from true ``stars`` in the window and in random order."""

    def sized(survey: Survey, fewest: int, most: int) -> Survey:
        return replace(survey, n_stars=int(rng.integers(fewest, most + 1)))

    today, future = SURVEYS["present_6d"], SURVEYS["future_6d"]
    either, shares = today if rng.random() < 0.5 else future, np.ones(3)
    if kind == "small":
        surveys = [sized(today, 30, 60)]
    elif kind == "large":
        surveys = [sized(future, 300, 1000), sized(Survey("positions", COLUMNS[:2]), 4000, 8000)]
    elif kind == "sparse":
        surveys, shares = [sized(either, 150, 600)], rng.uniform(0.05, 0.3, 3)
    else:
        centres = rng.uniform(model.window[0] + 1, model.window[1] - 1, (rng.integers(4, 9), 1))
        stars = stars.compress((np.abs(stars[PHI1] - centres) < 1).any(axis=0), axis=1)
        surveys, shares = [sized(either, 100, 400)], np.full(3, 0.7)
    sample = merge(measure_apart(stars, surveys, model, rng), surveys)
    for rows, share in zip((slice(DISTANCE, PM1), slice(PM1, VR), slice(VR, None)), shares, strict=True):
        sample.values[rows, rng.random(sample.values.shape[1]) > share] = np.nan
    return sample


def _campaign(scenario: str) -> Campaign:
    return Campaign({}, SEED, model=shipped(scenario).model, prior=shipped(scenario).prior)


def _features(scenario: str, sample: Sample) -> Array:
    (member,) = shipped(scenario).members
    return member.features(sample, member.survey)[0]


def _of_each_kind(scenario: str, stars: Array, rng: np.random.Generator) -> dict[str, Array]:
    (member,), model, found = shipped(scenario).members, shipped(scenario).model, {}
    stars = nuisances.spoil(stars, *model.window, rng) if member.survey.realistic else stars
    for kind in KINDS:
        sample = sample_of_kind(kind, stars, model, rng)
        if member.survey.realistic:
            kept = ~strays(sample, model)
            sample = Sample(*(np.compress(kept, each, axis=1) for each in sample[:2] if each is not None))
        found[f"{scenario}/{kind}"] = features = _features(scenario, sample)
        found[f"{scenario}-{kind}/refused"] = np.array(bool(member.problems(features, sample.values.shape[1], model)))
    return found


def _of_the_papers(stars: Array, model: Stream, paired: bool, rng: np.random.Generator) -> dict[str, Array]:
    found = {}
    for name in RIVALS:
        (sample,) = measure_apart(stars, [SURVEYS[name]], model, rng)
        found[f"{name}/own"] = _features(name, sample)
        found[f"flexible/{name}"] = _features("flexible", merge([sample], [SURVEYS[name]]))
    six, two = SURVEYS["future_6d"], SURVEYS["future_2d"]
    assert six.n_stars and two.n_stars
    for pairing in PAIRINGS if paired else ():
        surveys = [six, two if pairing == "apart" else replace(two, n_stars=two.n_stars - six.n_stars)]
        spectra, positions = measure_apart(stars, surveys, model, rng)
        found[f"flexible/{pairing}"] = _features("flexible", merge([spectra, positions], surveys))
        photometric = positions if pairing == "apart" else Sample(np.hstack([spectra.values, positions.values]))
        found[f"future_2d/{pairing}"] = _features("future_2d", photometric)
        found[f"future_6d/{pairing}"] = _features("future_6d", spectra)
    return found


def _observe_shard(indices: range, n_paired: int) -> list[dict[str, Array]]:
    rows = []
    for index in indices:
        row: dict[str, Array] = {}
        for scenario in ESTIMATORS:
            campaign = _campaign(scenario)
            stars, rng = campaign.stars("test", index), campaign.rng("test", index, scenario)
            row |= _of_each_kind(scenario, stars, rng)
            if not campaign.prior.timed:
                row |= _of_the_papers(stars, campaign.model, index < n_paired, rng)
        rows.append(row)
    return rows


def _try_all(n_streams: int) -> dict[str, Array]:
    tasks = [
        partial(_observe_shard, rows, n_streams // _PAIRED_SHARE)
        for rows in shards("", n_streams, _SHARD_SIZE).values()
    ]
    rows = [row for part in gather(tasks, "shards") for row in part]
    seen = {key: np.array([row[key] for row in rows if key in row]) for key in rows[0]}
    trials = {f"future_combined/{each}": [f"future_2d/{each}", f"future_6d/{each}"] for each in PAIRINGS}
    trials |= {key: [key] for key in seen if key.startswith(ESTIMATORS) or key.endswith("own")}
    trials = {key: parts for key, parts in trials.items() if not key.endswith("refused")}
    tests = []
    for key, parts in trials.items():
        scenario, features = key.partition("/")[0], [seen[part] for part in parts]
        truths = np.array([_campaign(scenario).theta("test", index) for index in range(len(features[0]))])
        tests.append(partial(diagnose_shipped, scenario, features, truths, _SAMPLES))
    arrays = {key: each for key, each in seen.items() if key.endswith("refused")}
    for key, report in zip(trials, gather(tests, "tests"), strict=True):
        arrays |= {f"{key}/{field}": array for field, array in asdict(report).items()}
    return arrays


def try_varied(run: Run, n_streams: int) -> Trials:
    """Its reports are by estimator, and then by one of `KINDS`, `RIVALS` or `PAIRINGS`; a rival's is its "own".

    False alarms are by "<estimator>-<kind>".
    """
    make = partial(_try_all, n_streams)
    return Trials(run.keep(stream_jobs.VARIED_TRIALS, {"streams": n_streams}, [], stream_jobs.TRIAL_SOURCES, make))
