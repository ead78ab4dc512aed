"""The stored work at the pivot: scored stars, and the catalogues that Fisher forecasts take."""

from collections.abc import Callable
from functools import partial

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo import datasets
from helpers.halo.flow import FieldLikelihood
from helpers.halo.summaries.scores import Exact, Scored, StarModel, score
from helpers.inference.fisher import Realisations
from helpers.parallel import run_all
from helpers.pipeline.contents import halo_jobs
from helpers.pipeline.results import Result
from helpers.pipeline.run import Run

#: Finite differences, as shares of each parameter. They are several sigma, so that shot noise matters little.
STEPS = np.array([0.08, 0.3, 0.2, 0.06])


def star_model(run: Run) -> StarModel:
    """The model itself. HaloDance has no runs a step apart, so there the flow stands in, as it does in the paper."""
    return load_flow(run) if datasets.load_setup(run).from_snapshots else Exact()


def load_flow(run: Run) -> FieldLikelihood:
    return FieldLikelihood.load(run.current(halo_jobs.FLOW).folder / "flow.safetensors")


def _inputs(run: Run) -> list[Result]:
    return [
        run.current(halo_jobs.FLOW if datasets.load_setup(run).from_snapshots else halo_jobs.catalogues_name("example"))
    ]


def draw_scored(model: StarModel, theta: Array, n: int, seed: list[int]) -> Scored:
    return score(model, model.draw(theta, n, np.random.default_rng(seed)), theta)


def store_scores(run: Run, n_stars: int) -> None:
    setup = datasets.load_setup(run)

    def make() -> dict[str, Array]:
        exact = draw_scored(Exact(), setup.pivot, n_stars, [setup.seed, 100])
        ours = draw_scored(load_flow(run), setup.pivot, n_stars, [setup.seed, 100]) if setup.from_snapshots else exact
        return ours._asdict() | {"exact_fisher": exact.fisher(setup.n_stars)}

    run.keep(halo_jobs.SCORES, {"n_stars": n_stars}, _inputs(run), halo_jobs.LOCAL_SOURCES, make)


def load_scored(run: Run) -> Scored:
    """From `star_model`."""
    saved = run.kept(halo_jobs.SCORES)
    return Scored(saved["stars"], saved["scores"])


def exact_fisher(run: Run) -> Array:
    """The restricted model's, for one catalogue at the pivot."""
    return run.kept(halo_jobs.SCORES)["exact_fisher"]


def _draw(model: StarModel, n_stars: int, seed: int, index: int, theta: Array) -> Array:
    return model.draw(theta, n_stars, np.random.default_rng([seed, 101, index]))


def store_realisations(run: Run, central: int, shifted: int) -> None:
    """``central`` catalogues at the pivot, and ``shifted`` a step to each side in each parameter."""
    setup = datasets.load_setup(run)
    result = run.open(halo_jobs.LOCAL, {"central": central, "shifted": shifted}, _inputs(run), halo_jobs.LOCAL_SOURCES)
    if not result.finished:
        sides = setup.pivot * (1 + np.diag(STEPS)[:, None] * [[-1], [1]]).reshape(-1, 4)
        theta = np.vstack([np.tile(setup.pivot, (central, 1)), np.repeat(sides, shifted, axis=0)])
        tasks = datasets.missing_shards(result, theta, partial(_draw, star_model(run), setup.n_stars, setup.seed))
        run_all(tasks, len(theta), "catalogues")
    result.finish(seed=setup.seed)


def as_realisations(run: Run, summaries: Array) -> Realisations:
    """From a row for each stored catalogue."""
    central = run.current(halo_jobs.LOCAL).recipe["parameters"]["central"]
    shifted = summaries[central:].reshape(4, 2, -1, summaries.shape[1])
    return Realisations(summaries[:central], shifted, STEPS * datasets.load_setup(run).pivot)


def realisations(run: Run, summary: Callable[[Array], Array]) -> Realisations:
    return as_realisations(run, datasets.summarise(run, halo_jobs.LOCAL, summary)[1])
