"""A Gaussian likelihood of summaries, learnt from simulations.

A polynomial in the parameters takes out the summaries' mean, which moves by a hundred times their scatter.
A network learns what is left: a correction to that mean, and how the covariance varies.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.special import ndtri

from helpers.inference.box import Box
from helpers.inference.diagnostics import Report, evaluate
from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.conditional import Network
from helpers.inference.polynomial import Emulator
from helpers.inference.samplers import batched_posteriors
from helpers.inference.training.loop import Examples, History, train
from helpers.inference.training.schedule import Schedule

_CHUNK = 1024  # so that the covariances stay in the cache
_TEST_SAMPLES = 500
_STEP = 0.01  # of the prior's span, for derivatives

Simulations = tuple[np.ndarray, np.ndarray]


def smooth_coordinates(theta: np.ndarray, prior: Box) -> np.ndarray:
    """Parameters in [-1, 1], through their logarithms where they are positive, since means go as power laws."""
    positive = np.array(prior.low) > 0
    low, high, x = (
        np.where(positive, np.log(np.where(positive, each, 1)), each)
        for each in (prior.low, prior.high, theta.clip(prior.low, prior.high))
    )
    return 2 * (x - low) / (high - low) - 1


@dataclass(frozen=True)
class Likelihood:
    prior: Box
    emulator: Emulator
    architecture: Architecture
    network: Network
    history: History
    #: Multiplies the covariance, so that posteriors also cover the fit's own errors. It is set on validation data.
    inflation: float

    @classmethod
    def fit(cls, prior: Box, training: Simulations, validation: Simulations, steps: int, seed: int = 0) -> Likelihood:
        """Each of the simulations is (theta, summaries), with a row for each."""
        emulator = Emulator.fit(smooth_coordinates(training[0], prior), training[1])
        architecture = Architecture("gaussian", (1, len(prior.low)), (False,) * training[1].shape[1])
        network, examples = architecture.build(seed), []
        for theta, summaries in (training, validation):
            x = smooth_coordinates(theta, prior)
            examples.append(Examples(x[:, None, None].astype(np.float32), emulator.residuals(x, summaries)))
        history = train(network, examples[0], examples[1], Schedule(steps, learning_rate=3e-3, weight_decay=0.3), seed)
        plain = cls(prior, emulator, architecture, network, history, inflation=1.0)
        # The ranks of a calibrated posterior are those of a standard normal.
        errors = ndtri(plain.diagnose(*validation, seed).ranks)
        return replace(plain, inflation=max(float(np.mean(errors**2)), 1.0))

    @torch.no_grad()
    def __call__(self, summaries: np.ndarray, theta: np.ndarray, weight: float = 1.0) -> np.ndarray:
        """The log likelihood, up to a constant. The leading axes of the two broadcast to those of ``theta``.

        ``weight`` is the data's size as a multiple of the simulations', which divides the covariance.
        """
        x = smooth_coordinates(theta, self.prior)
        residuals = self.emulator.residuals(x, summaries)
        features = torch.as_tensor(x.reshape(-1, 1, x.shape[-1]), dtype=torch.float32)
        points = torch.as_tensor(residuals.reshape(len(features), -1), dtype=torch.float32)
        chunks = zip(features.split(_CHUNK), points.split(_CHUNK), strict=True)
        log_probs = torch.cat([self.network(each).log_prob(point, weight / self.inflation) for each, point in chunks])
        return log_probs.numpy().astype(float).reshape(theta.shape[:-1])

    @torch.no_grad()
    def free_peak(self, summaries: np.ndarray, near: np.ndarray, weight: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """Where the likelihood would peak if the prior had no edges, and its covariance.

        Nothing was simulated beyond them, so the summaries' mean is continued in a straight line from ``near``.
        """
        steps = _STEP * self.prior.span * np.where(self.prior.to_cube(near) > 0, -1, 1)
        x = smooth_coordinates(np.vstack([near, near + np.diag(steps)]), self.prior)
        normal: Any = self.network(torch.as_tensor(x[:, None], dtype=torch.float32))
        misses = (self.emulator.residuals(x, summaries) - normal.mean.numpy()) @ normal.root[0].numpy().T
        slopes = (misses[0] - misses[1:]) / steps[:, None]
        inverse = np.linalg.inv(slopes @ slopes.T)
        return near + inverse @ slopes @ misses[0], inverse * self.inflation / weight

    def diagnose(self, theta: np.ndarray, summaries: np.ndarray, seed: int = 0, weight: float = 1.0) -> Report:
        """Set the posterior of each row of ``summaries`` against its truth."""
        posteriors = batched_posteriors(partial(self, weight=weight), summaries, self.prior, seed, rough=True)
        return evaluate(posteriors, theta, _TEST_SAMPLES, seed + 1)
