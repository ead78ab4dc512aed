"""The stored flow, and the peaks of the field-level likelihoods."""

from collections.abc import Callable
from functools import partial

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo import datasets, flow, local
from helpers.halo.flow import FieldLikelihood
from helpers.halo.summaries.scores import Exact, StarModel
from helpers.inference.fisher import Peaks, find_peaks, stencil
from helpers.inference.networks.architecture import Architecture
from helpers.inference.training.device import best_device
from helpers.inference.training.loop import Examples, train
from helpers.inference.training.schedule import Schedule
from helpers.pipeline.contents import halo_jobs
from helpers.pipeline.run import Run
from helpers.progress import progress

# The likelihood is wanted near the pivot, so galaxies within these logarithmic widths of it give more stars.
_FOCUS, _FAR_SHARE = np.array([0.35, 0.45, 0.4, 0.25]), 0.1
_VALIDATION_STARS = 300_000


def _examples(run: Run, split: str, pivot: Array) -> Examples:
    parts = []
    for thetas, catalogues in datasets.read_shards(run.current(halo_jobs.catalogues_name(split))):
        shares = np.exp(-((np.log(thetas[:, :4] / pivot) / _FOCUS) ** 2).sum(axis=1) / 2) + _FAR_SHARE
        for theta, stars, share in zip(thetas, catalogues, shares, strict=True):
            parts.append(flow.examples(stars[:, : round(share * stars.shape[1])], theta))
    features, points = map(np.concatenate, zip(*parts, strict=True))
    order = np.random.default_rng(0).permutation(len(points))[: None if split == "training" else _VALIDATION_STARS]
    return Examples(features[order], points[order])


def train_flow(run: Run, architecture: Architecture, schedule: Schedule, seed: int = 0) -> FieldLikelihood:
    """Train on the stars of the isotropic catalogues. An interrupted run resumes."""
    inputs = [run.current(halo_jobs.catalogues_name(split)) for split in ("training", "validation", "example")]
    settings = {"architecture": architecture, "schedule": schedule, "seed": seed}
    result = run.open(halo_jobs.FLOW, settings, inputs, halo_jobs.FLOW_SOURCES)
    if not result.finished:
        pivot, network = datasets.load_setup(run).pivot, architecture.build(seed)
        training, validation = (_examples(run, split, pivot) for split in ("training", "validation"))
        with progress(schedule.steps, "steps") as report:
            history = train(network, training, validation, schedule, seed, result.folder / "checkpoint.pt", report)
        FieldLikelihood(architecture, network, history).save(result.folder / "flow.safetensors")
        (result.folder / "checkpoint.pt").unlink()
    result.finish(seed=seed, device=best_device().type)
    return local.load_flow(run)


def _log_likelihoods(model: StarModel, catalogues: Array, report: Callable[[int], None], points: Array) -> Array:
    each = []
    for done, theta in enumerate(points):
        report(done)
        each.append(model.log_density(np.concatenate(catalogues, axis=1), theta).reshape(len(catalogues), -1))
    # Rarely, one of the points unbinds a star. That is no parabola, so the star is left out.
    return np.where(np.isfinite(each).all(axis=0), each, 0).sum(axis=2)


def store_peaks(run: Run, n_catalogues: int) -> None:
    """Find the flow's peak for each of the first example catalogues, and the exact one if the model made them."""
    setup = datasets.load_setup(run)
    models: dict[str, StarModel] = {"flow matching": local.load_flow(run)}
    models |= {} if setup.from_snapshots else {"exact": Exact()}

    def make() -> dict[str, Array]:
        catalogues = datasets.load_split(run, "example")[1][:n_catalogues]
        found: dict[str, Array] = {}
        for name, model in models.items():
            with progress(len(stencil(4)), "points") as report:
                peaks = find_peaks(
                    partial(_log_likelihoods, model, catalogues, report), setup.pivot, local.exact_fisher(run)
                )
            found |= {f"{name}/{field}": values for field, values in peaks._asdict().items()}
        return found

    inputs = [run.current(halo_jobs.FLOW), run.current(halo_jobs.SCORES)]
    run.keep(halo_jobs.PEAKS, {"n_catalogues": n_catalogues}, inputs, halo_jobs.PEAK_SOURCES, make)


def load_peaks(run: Run) -> dict[str, Peaks]:
    saved = run.kept(halo_jobs.PEAKS)
    names = dict.fromkeys(key.partition("/")[0] for key in saved)
    return {name: Peaks(*(saved[f"{name}/{field}"] for field in Peaks._fields)) for name in names}
