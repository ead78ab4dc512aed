"""The stored simulations and features: writing their shards, and reading them back."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from helpers.dynamics.units import Array
from helpers.files import read_arrays, write_arrays
from helpers.parallel import run_all, shards
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.results import Result
from helpers.pipeline.run import Run
from helpers.stream.campaign import TRAINING_SPLITS, Campaign
from helpers.stream.features.offsets import Features, describe, from_description, make_features
from helpers.stream.model.streams import Stream
from helpers.stream.prior import Prior
from helpers.stream.scenarios import Survey

SHARD_SIZE = 500
_KEYS = ("features", "theta", "n_stars")


def store_campaign(run: Run, campaign: Campaign, n_examples: int = 12) -> Result:
    """Keep the seeds, every impact, and the stars of the first few training streams."""
    result = run.open(stream_jobs.SIMULATION, asdict(campaign), [], stream_jobs.SIMULATOR_SOURCES)
    if not result.finished:
        write_arrays(result.folder / "theta.npz", **{split: campaign.thetas(split) for split in campaign.sizes})
        write_arrays(
            result.folder / "examples.npz",
            **{str(index): campaign.stars("training", index) for index in range(n_examples)},
        )
    result.finish(seed=campaign.seed)
    return result


def load_campaign(run: Run, survey: Survey | None = None) -> Campaign:
    """The stored one, or that whose streams ``survey`` observes."""
    saved = run.current(stream_jobs.SIMULATION).recipe["parameters"]
    campaign = replace(Campaign(**saved), model=Stream(**saved["model"]), prior=Prior(**saved["prior"]))
    return campaign.suited_to(survey) if survey else campaign


def load_example_streams(run: Run) -> list[Array]:
    return list(read_arrays(run.current(stream_jobs.SIMULATION).folder / "examples.npz").values())


def _make_shard(
    campaign: Campaign,
    split: str,
    indices: range,
    features: Mapping[Survey, Features],
    draws: Mapping[Survey, int],
    paths: Mapping[Survey, Path],
) -> int:
    made = campaign.featurise(
        split, indices, features, {survey: draws[survey] if split in TRAINING_SPLITS else 1 for survey in paths}
    )
    for survey, arrays in made.items():
        write_arrays(paths[survey], **arrays)
    return len(indices)


def store_features(run: Run, surveys: Iterable[Survey], kind: str, draws: Mapping[str, int]) -> list[Result]:
    """`store_shards` with one ``kind`` of features for all the surveys."""
    model = load_campaign(run).model
    return store_shards(run, {survey: make_features(kind, model, survey) for survey in surveys}, draws)


def store_shards(run: Run, features: Mapping[Survey, Features], draws: Mapping[str, int]) -> list[Result]:
    """Simulate, observe and summarise every stream of the stored campaign, on every core.

    A stream is simulated once for all the surveys that it suits. Shards that are already there are kept.
    """
    campaign, simulation = load_campaign(run), run.current(stream_jobs.SIMULATION)
    counts = {survey: draws.get(survey.name, 1) for survey in features}
    results = {
        survey: run.open(
            stream_jobs.features_name(survey.name),
            {"survey": survey, "features": describe(features[survey]), "draws": count},
            [simulation],
            stream_jobs.FEATURE_SOURCES,
        )
        for survey, count in counts.items()
    }
    sharing: dict[tuple[str, str], list[Survey]] = {}
    for survey in counts:
        for split in campaign.splits_for(survey):
            sharing.setdefault((repr(campaign.suited_to(survey)), split), []).append(survey)
    tasks, total, done = [], 0, 0
    for (_, split), surveys in sharing.items():
        suited = campaign.suited_to(surveys[0])
        total += suited.sizes[split]
        for name, indices in shards(split, suited.sizes[split], SHARD_SIZE).items():
            paths = {survey: path for survey in surveys if not (path := results[survey].folder / name).exists()}
            if paths:
                tasks.append(partial(_make_shard, suited, split, indices, features, counts, paths))
            else:
                done += len(indices)
    run_all(tasks, total, "streams", done)
    for result in results.values():
        result.finish(seed=campaign.seed)
    return list(results.values())


def load_features(run: Run, scenario: str) -> tuple[Survey, Features]:
    """The survey and the kind of features that the stored shards were made with."""
    saved = run.current(stream_jobs.features_name(scenario)).recipe["parameters"]
    return Survey(**saved["survey"]), from_description(**saved["features"])


def read_split(run: Run, scenario: str, split: str, key: str) -> Iterator[Array]:
    """Each shard's ``features``, ``theta`` or ``n_stars``, with a row for each stream.

    "training" takes in the thin streams too, where the scenario has them.
    """
    folder = run.current(stream_jobs.features_name(scenario)).folder
    for each in TRAINING_SPLITS if split == "training" else [split]:
        for path in sorted(folder.glob(f"{each}-*.npz")):
            with np.load(path) as shard:
                yield shard[key]


def load_split(run: Run, scenario: str, split: str, keys: Iterable[str] = _KEYS) -> dict[str, Array]:
    """`read_split`'s arrays, whole."""
    return {key: np.concatenate(list(read_split(run, scenario, split, key))) for key in keys}


def feature_shape(run: Run, scenario: str) -> tuple[int, ...]:
    """The bins and the channels of one example."""
    return next(read_split(run, scenario, "validation", "features")).shape[2:]
