"""Training the estimator on haloes of every anisotropy, and testing it."""

import time
from itertools import islice
from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo import datasets
from helpers.halo.checks import statistics
from helpers.halo.checks.statistics import Checks
from helpers.halo.estimator import Estimator, load_estimator
from helpers.halo.summaries.basis import nfw_basis
from helpers.halo.summaries.compression import SmoothModes
from helpers.inference.diagnostics import Report
from helpers.inference.likelihood import Likelihood, smooth_coordinates
from helpers.inference.training.device import best_device
from helpers.pipeline.contents import halo_jobs
from helpers.pipeline.run import Run

_FILE = "estimator.safetensors"
_POOLED_STARS, _N_MAX = 200_000, 30
_GUARD_EVERY = 5  # the guard takes longer than a posterior does


def _fit(run: Run, steps: int, seed: int, provenance: dict[str, object]) -> Estimator:
    setup, modes, started = datasets.load_setup(run), SmoothModes(nfw_basis(n_max=_N_MAX)), time.monotonic()
    prior, mixed = setup.prior.with_anisotropy(), halo_jobs.catalogues_name("mixed")
    n_mixed = run.current(mixed).recipe["parameters"]["size"]
    each = min(_POOLED_STARS // n_mixed, 100, setup.n_stars)

    def measure(stars: Array) -> Array:
        return np.concatenate([statistics.statistics(stars), modes.of_coefficients(modes.basis.coefficients(stars))])

    theta, measured = datasets.summarise(run, mixed, measure)
    checked, amplitudes = np.hsplit(measured, [statistics.N_STATISTICS])
    pooled = np.concatenate(datasets.summarise(run, mixed, lambda stars: stars[:, :each])[1], 1)
    weights = modes.responsive(smooth_coordinates(theta, prior), amplitudes, pooled, setup.n_stars)
    compression = modes.compression(weights)
    validation = datasets.summarise(run, halo_jobs.catalogues_name("mixed_validation"), compression)
    likelihood = Likelihood.fit(prior, (theta, amplitudes @ weights.T), validation, steps, seed)
    provenance |= {"catalogues": n_mixed, "simulation_seed": setup.seed, "seconds": time.monotonic() - started}
    return Estimator(compression, likelihood, Checks.fit(prior, theta, checked), setup.n_stars, provenance)


def train_estimator(run: Run, steps: int, seed: int = 0) -> Estimator:
    """Save it as ``estimators/halo.safetensors`` in the profile's folder."""
    inputs = [run.current(halo_jobs.catalogues_name(split)) for split in ("mixed", "mixed_validation")]
    result = run.open(halo_jobs.ESTIMATOR, {"steps": steps, "seed": seed}, inputs, halo_jobs.ESTIMATOR_SOURCES)
    if not result.finished:
        _fit(run, steps, seed, {"profile": run.profile, "steps": steps, "seed": seed}).save(result.folder / _FILE)
    result.finish(seed=seed, device=best_device().type)
    return load_estimator(run.publish(result, _FILE, "halo.safetensors"))


class Trial(NamedTuple):
    report: Report
    #: For each of a share of the catalogues, whether `Estimator.posterior` would have refused it.
    refused: list[bool]


def trial(run: Run, estimator: Estimator, split: str, seed: int = 0) -> Trial:
    """Test an estimator on a split's catalogues."""
    name, weight = halo_jobs.catalogues_name(split), datasets.load_setup(run).n_stars / estimator.n_stars
    report = estimator.likelihood.diagnose(*datasets.summarise(run, name, estimator.compression), seed, weight)
    catalogues = (stars for _, shard in datasets.read_shards(run.current(name)) for stars in shard)
    return Trial(report, [bool(estimator.assess(stars)[1]) for stars in islice(catalogues, 0, None, _GUARD_EVERY)])
