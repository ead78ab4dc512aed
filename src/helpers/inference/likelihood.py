"""A Gaussian likelihood of summaries, learnt from simulations.

A polynomial in the parameters takes out the summaries' mean, which moves by a hundred times their scatter.
A network learns what is left: a correction to that mean, and how the covariance varies.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from scipy.special import ndtri

from helpers.inference.box import Box
from helpers.inference.diagnostics import Report, evaluate
from helpers.inference.networks.architecture import Architecture
from helpers.inference.networks.conditional import Network
from helpers.inference.polynomial import Emulator, smooth_coordinates
from helpers.inference.samplers import Adapted, batched_posteriors
from helpers.inference.training.loop import Examples, History, train
from helpers.inference.training.schedule import Schedule

_CHUNK = 1024  # so that the covariances stay in the cache
_TEST_SAMPLES = 500
_STEP = 0.01  # of the prior's span, for derivatives

Simulations = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Likelihood:
    """A Gaussian for some summaries, whose mean and covariance follow the parameters. `fit` makes one."""

    #: Within which it is known.
    prior: Box
    #: The polynomial part of the mean.
    emulator: Emulator
    #: The network's design.
    architecture: Architecture
    #: The rest of the mean, and the covariance.
    network: Network
    #: Of its training.
    history: History
    #: Multiplies the covariance, so that posteriors also cover the fit's own errors. It is set on validation data.
    inflation: float

    @classmethod
    def fit(cls, prior: Box, training: Simulations, validation: Simulations, steps: int, seed: int = 0) -> Self:
        """Learn one.

        Args:
            prior: From which the simulations were drawn.
            training: Their parameters (n, d), and their summaries (n, k).
            validation: Likewise, to choose the weights and the `inflation`.
            steps: The optimiser's.
            seed: Sets the first weights and the order of the simulations.
        """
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
        """The log likelihood, up to a constant. The leading axes of ``summaries`` broadcast to those of ``theta``.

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
        ``summaries`` are one datum's, and ``weight`` is as for `posteriors`.
        """
        steps = _STEP * self.prior.span * np.where(self.prior.to_cube(near) > 0, -1, 1)
        x = smooth_coordinates(np.vstack([near, near + np.diag(steps)]), self.prior)
        normal: Any = self.network(torch.as_tensor(x[:, None], dtype=torch.float32))
        misses = (self.emulator.residuals(x, summaries) - normal.mean.numpy()) @ normal.root[0].numpy().T
        slopes = (misses[0] - misses[1:]) / steps[:, None]
        inverse = np.linalg.inv(slopes @ slopes.T)
        return near + inverse @ slopes @ misses[0], inverse * self.inflation / weight

    def posteriors(
        self, summaries: np.ndarray, seed: int = 0, weight: float = 1.0, rough: bool = False
    ) -> Iterator[Adapted]:
        """The posterior of each datum, by adaptive importance sampling. ``draw(n, rng).theta`` gives its samples.

        Args:
            summaries: Shape (cases, k).
            seed: Sets the adaptation.
            weight: The data's size as a multiple of the simulations', which divides the covariance.
            rough: Settle for fewer independent samples, and never refuse, as tests of many cases must.
        """
        return batched_posteriors(partial(self, weight=weight), summaries, self.prior, seed, rough)

    def diagnose(self, theta: np.ndarray, summaries: np.ndarray, seed: int = 0, weight: float = 1.0) -> Report:
        """`evaluate` the `posteriors` (``summaries``, ``seed``, ``weight``) against their truths ``theta``."""
        return evaluate(self.posteriors(summaries, seed, weight, rough=True), theta, _TEST_SAMPLES, seed + 1)
