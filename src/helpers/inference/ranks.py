"""Where truths fall among posterior samples."""

import numpy as np

from helpers.inference.box import Box


def ranks_of(
    truth: np.ndarray, samples: np.ndarray, prior: Box, rng: np.random.Generator, weights: np.ndarray | None = None
) -> np.ndarray:
    """The share of ``samples`` (n, ..., d) below ``truth`` (..., d).

    A calibrated posterior gives exactly uniform ranks, however few its samples.

    Args:
        truth: The true parameters.
        samples: The posterior's.
        prior: Says which parameters are periodic.
        rng: Breaks ties.
        weights: Of shape (n, ...), summing to one; equal by default.
    """
    weights = np.full(samples.shape[:-1], 1 / len(samples)) if weights is None else weights
    share = (weights**2).sum(axis=0)  # one effective sample's
    # Cut each circle opposite the mean. The truth counts in it as any sample does, or ranks would not be uniform.
    centre = prior.centre(np.concatenate([samples, truth[None]]), np.concatenate([weights, share[None]]))
    below = (weights[..., None] * (prior.unwrap(samples, centre) < prior.unwrap(truth, centre))).sum(axis=0)
    return (below + rng.random(truth.shape) * share[..., None]) / (1 + share[..., None])


def coverage(ranks: np.ndarray, level: float) -> np.ndarray:
    """For each parameter, the share of truths inside the central interval."""
    return (np.abs(ranks - 0.5) < level / 2).mean(axis=0)
