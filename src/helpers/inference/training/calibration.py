"""Corrections for overconfidence, of a few numbers each, fitted on validation data."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from helpers.inference.box import Box
from helpers.inference.networks.conditional import Network
from helpers.inference.posterior import seeded_torch
from helpers.inference.ranks import coverage, ranks_of

_LEVEL = 0.68
#: The powers that `product_coverage` tries. The first is Bayes' rule; at a half, the data would be one sample twice.
POWERS = (1.0, 0.9, 0.8, 0.7, 0.6, 0.5)
_MOST_WIDENING_CASES, _MOST_CASES, _POINTS_PER_BATCH = 20_000, 4000, 8192
_NARROWEST, _COVERAGE_SAMPLES = 0.1, 50
_PRICE_OF_A_NAT = 300  # in chi-squared of the coverages


def _batches(n_cases: int, n_samples: int) -> list[slice]:
    size = _POINTS_PER_BATCH // n_samples
    return [slice(start, start + size) for start in range(0, n_cases, size)]


def first_calibrated(settings: Sequence[float], coverages: Sequence[float]) -> float:
    """The setting at which coverage first reaches 68%, by interpolation."""
    return float(np.interp(_LEVEL, np.maximum.accumulate(coverages), settings))


def widen(network: Network, features: np.ndarray, cube: np.ndarray) -> None:
    """Set ``network.widening`` for the greatest gain. A network is too sure of what it has partly memorised.

    A standard normal prior holds still whatever the data leave free.
    """
    widening = network.widening
    if widening is None:
        return
    with torch.no_grad():
        densities = network(torch.as_tensor(features[:_MOST_WIDENING_CASES]))
    truths = torch.as_tensor(cube[:_MOST_WIDENING_CASES], dtype=torch.float32)
    optimiser = torch.optim.LBFGS([widening.requires_grad_()], max_iter=12, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        value = (widening.square().sum() / 2 - densities.log_prob(truths).sum()) / len(truths)
        (widening.grad,) = torch.autograd.grad(value, widening)
        return value

    optimiser.step(loss)
    widening.requires_grad_(False)


def _widening_scores(network: Network, features: torch.Tensor, cube: torch.Tensor) -> np.ndarray:
    """The slope of the log density at each of ``cube`` (n, batch, d), along each of the widenings."""
    assert network.widening is not None
    by_point = network.widening[..., None].repeat(1, 1, cube[..., 0].numel()).requires_grad_()
    densities = torch.func.functional_call(network, {"widening": by_point}, features)
    (scores,) = torch.autograd.grad(densities.log_prob(cube).sum(), by_point)
    return scores.flatten(0, 1).T.reshape(*cube.shape[:2], -1).numpy()


def even_out_coverage(network: Network, features: np.ndarray, truths: np.ndarray, prior: Box) -> None:
    """Move ``network.widening`` a little from the greatest gain, to bring each parameter's 68% interval nearer 68%.

    The narrowest posteriors are counted again on their own. It is one step of least squares, in which each error is
    weighed by its noise and against the gain that it would cost, so a small validation set moves little.
    """
    if network.widening is None:
        return
    rng, parts = np.random.default_rng(0), []
    for batch in _batches(min(len(truths), _MOST_WIDENING_CASES), _COVERAGE_SAMPLES):
        x = torch.as_tensor(features[batch])
        with torch.no_grad(), seeded_torch(rng):
            cube = network(x).sample(_COVERAGE_SAMPLES)
        theta, scores = prior.from_cube(cube.numpy()), _widening_scores(network, x, cube)
        unwrapped = prior.unwrap(theta, prior.centre(theta))
        low, high = np.quantile(unwrapped, [(1 - _LEVEL) / 2, (1 + _LEVEL) / 2], axis=0)
        inside = (low < unwrapped) & (unwrapped < high)
        # A wider density covers more by just as much as its own samples leave the present intervals.
        slopes = np.einsum("nbd,nbw->bdw", inside.mean(axis=0) - inside, scores) / len(scores)
        curvatures = np.einsum("nbv,nbw->bvw", scores, scores) / len(scores)
        parts.append((ranks_of(truths[batch], theta, prior, rng), np.log(high - low).sum(axis=1), slopes, curvatures))
    ranks, sizes, slopes, curvatures = map(np.concatenate, zip(*parts, strict=True))
    matrix, vector = _PRICE_OF_A_NAT / 2 * curvatures.mean(axis=0) + np.eye(slopes.shape[-1]), 0.0
    for cases in (sizes.argsort(), sizes.argsort()[: math.ceil(_NARROWEST * len(sizes))]):
        slope, weight = slopes[cases].mean(axis=0), len(cases) / (_LEVEL * (1 - _LEVEL))
        matrix = matrix + weight * slope.T @ slope
        vector = vector + weight * slope.T @ (_LEVEL - coverage(ranks[cases], _LEVEL))
    network.widening += torch.as_tensor(np.linalg.solve(matrix, vector)).view_as(network.widening)


@torch.no_grad()
def product_coverage(
    networks: Sequence[Network], features: Sequence[np.ndarray], truths: np.ndarray, prior: Box, n_each: int = 500
) -> list[float]:
    """A `Product`'s coverage at each of `POWERS`, as the middle of its range over the parameters.

    Exact posteriors of independent data multiply exactly. Networks that blur the same detail do not:
    their product counts the blur as if it were noise that averages down, and comes out too narrow.
    """
    rng = np.random.default_rng(0)
    ranks: list[list[np.ndarray]] = [[] for _ in POWERS]
    for batch in _batches(min(len(truths), _MOST_CASES), n_each * len(networks)):
        factors = [network(torch.as_tensor(each[batch])) for network, each in zip(networks, features, strict=True)]
        with seeded_torch(rng):
            cube = torch.cat([factor.sample(n_each) for factor in factors])
        gains, theta = torch.stack([factor.gain(cube) for factor in factors]), prior.from_cube(cube.numpy())
        for power, found in zip(POWERS, ranks, strict=True):
            weights = (power * gains.sum(0) - gains.logsumexp(0)).softmax(0).numpy()
            found.append(ranks_of(truths[batch], theta, prior, rng, weights))
    # Parameters answer to tempering unevenly, and it is the worst of them that must be kept close.
    covered = np.array([coverage(np.concatenate(found), _LEVEL) for found in ranks])
    return ((covered.min(axis=1) + covered.max(axis=1)) / 2).tolist()
