"""The stored summaries of the paper's analysis, their information, and the tests of their posteriors."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo import datasets, local
from helpers.halo.summaries.basis import nfw_basis
from helpers.halo.summaries.compression import Compression, Moped, SmoothModes
from helpers.halo.summaries.moments import moments
from helpers.inference.fisher import Realisations
from helpers.inference.information import information_gains
from helpers.inference.likelihood import Likelihood, Simulations
from helpers.pipeline.contents import halo_jobs
from helpers.pipeline.run import Run

#: Which columns of the stored summaries make each kind.
KINDS = {"moments": slice(0, 15), "MOPED": slice(15, 19), "joint": slice(0, 19), "score": slice(19, 23)}

_SPLITS = ("training", "validation", "test", "example", "radial")


def store_weights(run: Run, n_max: int, n_anchors: int, anchor_stars: int) -> dict[str, Array]:
    """The ``score`` summaries' weights; and MOPED's ``directions`` at other galaxies, the ``anchors``."""
    setup, basis = datasets.load_setup(run), nfw_basis()

    def make() -> dict[str, Array]:
        modes, model = SmoothModes(basis, n_max), local.star_model(run)
        anchors = setup.prior.sample(np.random.default_rng([setup.seed, 102]), (n_anchors,))
        scored = (
            local.draw_scored(model, theta, anchor_stars, [setup.seed, 103, k]) for k, theta in enumerate(anchors)
        )
        return {
            "score": modes.compression(modes.regress(local.load_scored(run))).weights,
            "anchors": anchors,
            "directions": np.array([Moped.measure(basis, each).directions(n_max) for each in scored]),
        }

    settings = {"n_max": n_max, "anchors": n_anchors, "anchor_stars": anchor_stars}
    return run.keep(halo_jobs.WEIGHTS, settings, [run.current(halo_jobs.SCORES)], halo_jobs.SUMMARY_SOURCES, make)


def _summarise_all(run: Run, names: Mapping[str, str], summary: Callable[[Array], Array]) -> dict[str, Array]:
    found = {}
    for split, name in names.items():
        found[f"{split}/theta"], found[split] = datasets.summarise(run, name, summary)
    return found


def store_summaries(run: Run, moped: Compression, score: Compression) -> None:
    """Every kind of summary, of every catalogue that the paper's analysis uses."""
    both = Compression.joined([moped, score])
    names = {split: halo_jobs.catalogues_name(split) for split in _SPLITS} | {"local": halo_jobs.LOCAL}
    run.keep(
        halo_jobs.SUMMARIES,
        {},
        map(run.current, [halo_jobs.WEIGHTS, *names.values()]),
        halo_jobs.SUMMARY_SOURCES,
        lambda: _summarise_all(run, names, lambda stars: np.append(moments(stars), both(stars))),
    )


def _by_split(saved: Mapping[str, Array], columns: slice = slice(None)) -> dict[str, Simulations]:
    return {split: (saved[f"{split}/theta"][:, :4], saved[split][:, columns]) for split in saved if "/" not in split}


def load_summaries(run: Run, kind: str) -> dict[str, Simulations]:
    """For each split, its four parameters and its summaries of that kind."""
    return _by_split(run.kept(halo_jobs.SUMMARIES), KINDS[kind])


def censored_summaries(run: Run, groups: Sequence[str], shells: Sequence[int]) -> dict[str, Simulations]:
    """Likewise, for MOPED made again from only some groups of channels, and some shells."""
    n_max = run.current(halo_jobs.WEIGHTS).recipe["parameters"]["n_max"]
    names = {split: halo_jobs.catalogues_name(split) for split in _SPLITS if split != "example"}

    def make() -> dict[str, Array]:
        moped = Moped.measure(nfw_basis(), local.load_scored(run), shells)
        return _summarise_all(run, names, moped.compression(n_max, groups))

    settings = {"groups": sorted(groups), "shells": sorted(shells)}
    return _by_split(
        run.keep("halo/censored", settings, [run.current(halo_jobs.SUMMARIES)], halo_jobs.SUMMARY_SOURCES, make)
    )


def load_realisations(run: Run) -> dict[str, Realisations]:
    every = local.as_realisations(run, run.kept(halo_jobs.SUMMARIES)["local"])
    return {kind: every.of(columns) for kind, columns in KINDS.items()}


def information(run: Run, steps: int, seed: int = 0) -> dict[str, Array]:
    """For each kind of summary, ln q - ln p of every test catalogue."""
    prior = datasets.load_setup(run).prior

    def gains(kind: str) -> Array:
        splits = load_summaries(run, kind)
        return information_gains(prior, splits["training"], splits["validation"], splits["test"], steps, seed)

    settings, inputs = {"steps": steps, "seed": seed}, [run.current(halo_jobs.SUMMARIES)]
    return run.keep(
        halo_jobs.INFORMATION, settings, inputs, halo_jobs.INFORMATION_SOURCES, lambda: {k: gains(k) for k in KINDS}
    )


def fit_likelihood(run: Run, splits: Mapping[str, Simulations], seed: int = 0) -> Likelihood:
    """It takes seconds, so it is not stored."""
    steps = run.settings["halo"]["likelihood_steps"]
    return Likelihood.fit(datasets.load_setup(run).prior, splits["training"], splits["validation"], steps, seed)
