"""Trials of the paper's scenarios' shipped estimators, on streams that they have never seen."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.inference.diagnostics import Report, diagnose
from helpers.inference.ranks import ranks_of
from helpers.parallel import gather, shards
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.stream import paper
from helpers.stream.campaign import Campaign
from helpers.stream.estimator import Estimator, shipped
from helpers.stream.model.impact import MOCK_AAU, Impact
from helpers.stream.model.simulator import simulate
from helpers.stream.observing import observe
from helpers.stream.posterior import Posterior
from helpers.stream.prior import NAMES
from helpers.stream.scenarios import PAPER_SCENARIOS
from helpers.survey.models import measure, select
from helpers.survey.stars import PHI1

#: No estimator was trained, tuned or calibrated on streams of this seed.
SEED = 2513
THINNINGS = ("none", "smooth", "uniform")
_SAMPLES, _THINNED_SAMPLES, _MOCK_SAMPLES, _SHARD_SIZE = 200, 40, 2000, 50
_SHORTEST, _LONGEST = 6.0, 64.0  # deg, of the waves that thin a stream


def thin(stars: Array, how: str, rng: np.random.Generator) -> Array:
    """Of stars (6, n) in random order, those that survive one of `THINNINGS`.

    "smooth" keeps between a half and all of them, by a random function of phi1. From an equal generator,
    "uniform" keeps the same number, wherever they lie.
    """
    if how == "none":
        return stars
    wavelengths, phases = _SHORTEST * (_LONGEST / _SHORTEST) ** rng.random((3, 1)), rng.random((3, 1))
    wave = np.sin(2 * np.pi * (stars[PHI1] / wavelengths + phases)).sum(axis=0)
    kept = rng.random(len(wave)) < 0.5 ** ((wave - wave.min()) / np.ptp(wave))
    return stars[:, kept] if how == "smooth" else stars[:, : kept.sum()]


def _singles() -> dict[str, Estimator]:
    return {name: shipped(name) for name in PAPER_SCENARIOS if len(shipped(name).members) == 1}


def _campaign() -> Campaign:
    estimator = next(iter(_singles().values()))
    return Campaign({}, SEED, estimator.members[0].provenance["n_stars"], estimator.model, estimator.prior)


def _observe_shard(indices: range, n_thinned: int) -> dict[str, list[Array]]:
    """For each survey, its features under each thinning, and whether the whole sample is refused."""
    campaign, found = _campaign(), dict[str, list[Array]]()
    for index in indices:
        stars = campaign.stars("test", index)
        for how in THINNINGS if index < n_thinned else THINNINGS[:1]:
            kept = thin(stars, how, campaign.rng("test", index, "thinning"))
            for name, estimator in _singles().items():
                (member,), rng = estimator.members, campaign.rng("test", index, name)
                sample = measure(select(kept, member.survey), member.survey, campaign.model, rng)
                features = member.features(sample, member.survey)[0]
                found.setdefault(f"{name}/{how}", []).append(features)
                if how == "none":
                    refused = np.array(bool(member.problems(features, sample.values.shape[1], campaign.model)))
                    found.setdefault(f"{name}/refused", []).append(refused)
    return found


def diagnose_shipped(scenario: str, features: list[Array], truths: Array, n_samples: int) -> Report:
    posteriors = (shipped(scenario).density(*each, rough=True) for each in zip(*features, strict=True))
    return diagnose(posteriors, truths, n_samples, SEED)


def _try_all(n_streams: int, n_thinned: int) -> dict[str, Array]:
    tasks = [partial(_observe_shard, rows, n_thinned) for rows in shards("", n_streams, _SHARD_SIZE).values()]
    parts = gather(tasks, "shards")
    seen = {key: np.array([row for part in parts for row in part.get(key, [])]) for key in parts[0]}
    truths = np.array([_campaign().theta("test", index) for index in range(n_streams)])
    surveys = {name: [member.survey.name for member in shipped(name).members] for name in PAPER_SCENARIOS}
    trials = [(name, "none", _SAMPLES) for name in reversed(surveys)]  # the product is the slowest, so it goes first
    trials += [(name, how, _THINNED_SAMPLES) for name in _singles() for how in THINNINGS[1:]]
    tests = []
    for name, how, n_samples in trials:
        features = [seen[f"{survey}/{how}"] for survey in surveys[name]]
        tests.append(partial(diagnose_shipped, name, features, truths[: len(features[0])], n_samples))
    arrays = {
        f"{name}/refused": np.any([seen[f"{survey}/refused"] for survey in surveys[name]], axis=0) for name in surveys
    }
    for (name, how, _), report in zip(trials, gather(tests, "tests"), strict=True):
        arrays |= {f"{name}/{how}/{field}": array for field, array in asdict(report).items()}
    return arrays


class Trials:
    """What the shipped estimators did on fresh streams."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self.arrays = arrays

    @classmethod
    def make(cls, run: Run, n_streams: int, n_thinned: int) -> Trials:
        """The first ``n_thinned`` streams are also tried with their stars thinned. The results are kept."""
        make = partial(_try_all, n_streams, n_thinned)
        return cls(
            run.keep(
                stream_jobs.TRIALS, {"streams": n_streams, "thinned": n_thinned}, [], stream_jobs.TRIAL_SOURCES, make
            )
        )

    def report(self, scenario: str, sample: str = "none") -> Report:
        """``sample`` is a thinning, or a kind of sample."""
        prefix = f"{scenario}/{sample}/"
        return Report(**{key.removeprefix(prefix): each for key, each in self.arrays.items() if key.startswith(prefix)})

    def false_alarms(self, scenario: str) -> int:
        return int(self.arrays[f"{scenario}/refused"].sum())


def _posteriors(stars: Table, seed: int) -> dict[str, Posterior]:
    """Each scenario's posterior for one stream, unless it refuses the stream."""
    found = {}
    for name in PAPER_SCENARIOS:
        with suppress(ValueError):
            found[name] = shipped(name).posterior(observe(stars, name, seed))
    return found


def _one_mock(seed: int) -> dict[str, Array]:
    rows = {}
    for name, posterior in _posteriors(simulate(MOCK_AAU, seed=SEED + seed), seed).items():
        samples = posterior.sample(_MOCK_SAMPLES, seed)
        rows[name] = np.append(paper.intervals(samples), paper.like_twins(samples, MOCK_AAU).mean(axis=1))
    return rows


def mock_draws(run: Run, n_draws: int) -> dict[str, tuple[Array, Array]]:
    """The mock AAU, with fresh stars and noise each time, less any draw that is refused.

    For each scenario: every draw's `summaries.intervals`, and its posterior's shares in the two `summaries.twins`.
    """

    def make() -> dict[str, Array]:
        draws = gather([partial(_one_mock, seed) for seed in range(n_draws)], "draws")
        return {name: np.array([draw[name] for draw in draws if name in draw]) for name in PAPER_SCENARIOS}

    kept = run.keep(stream_jobs.MOCK_DRAWS, {"draws": n_draws}, [], stream_jobs.TRIAL_SOURCES, make)
    return {name: (rows[:, :-2].reshape(len(rows), -1, 3), rows[:, -2:]) for name, rows in kept.items()}


class Tally(NamedTuple):
    runs: int
    refused: int
    #: The rest are of the runs that were not refused.
    gain: float
    values: int
    inside: int


def on_authors_runs(reference_data: str | Path) -> dict[str, Tally]:
    """What each estimator makes of the authors' own simulations, those that lie within the prior."""
    folder, prior, rng = Path(reference_data, "stream", "simulator_runs"), _campaign().prior, np.random.default_rng(0)
    impacts = {row["run"]: Impact(*(row[name] for name in NAMES)) for row in Table.read(folder / "parameters.csv")}
    impacts = {run: impact for run, impact in impacts.items() if prior.contains(impact.theta)}
    gains, ranks = defaultdict(list), defaultdict[str, list[float]](list)
    for seed, (run, impact) in enumerate(impacts.items()):
        for name, posterior in _posteriors(Table.read(folder / f"{run}.csv.gz", format="ascii.csv"), seed).items():
            gains[name].append(posterior.log_prob(impact) - prior.log_density)
            ranks[name].extend(ranks_of(impact.theta, posterior.density.draw(_MOCK_SAMPLES, rng).theta, prior, rng))
    return {
        name: Tally(
            len(impacts),
            len(impacts) - len(gains[name]),
            float(np.mean(gains[name] or np.nan)),
            len(ranks[name]),
            sum(abs(rank - 0.5) < 0.95 / 2 for rank in ranks[name]),
        )
        for name in PAPER_SCENARIOS
    }
