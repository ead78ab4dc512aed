"""Whether a stream's `Offsets` are like those of the simulations.

The prior's worst impacts tear the stream, so a limit on one distance from the simulations lets almost anything
through. But a torn stream is displaced, bent and wide all at once. So a stream is set against simulations that
match it in one of those, for each in turn, and must then resemble them in everything else.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from helpers.dynamics.units import Array

_SEGMENTS = 8
_CLASSES = (0.25, 0.5, 0.7, 0.85, 0.93, 0.97, 0.99)  # quantiles; the wild streams differ most among themselves
_FALSE_ALARMS = 1e-4  # for each comparison
_FEW_SIMULATIONS = 3000  # with about this many the tails are unknown, and every limit is loosened
# In the stream's local width. The worst of 20,000 simulations from the book's prior is about 5.
_FARTHEST_FROM_PROGENITOR = 8.0
_LIKE = ("as wide", "as far displaced", "as bent")


def _profiles(features: Array) -> Array:
    """(n, nodes, channels) averaged into (n, segments, channels)."""
    return np.stack([part.mean(1, dtype=np.float32) for part in np.array_split(features, _SEGMENTS, axis=1)], 1)


def _traits(profiles: Array, n_observables: int) -> Array:
    """How wide, displaced and bent each stream is; shape (3, n)."""
    offsets, spreads = profiles[..., :n_observables], profiles[..., n_observables : 2 * n_observables]
    return np.array([spreads.max(1).mean(1), np.sqrt((offsets**2).mean((1, 2))), offsets.std(1).mean(1)])


def _classes(edges: Array, traits: Array) -> Array:
    return (traits[:, None] > edges[..., None]).sum(1)


def _distances(means: Array, whiteners: Array, classes: Array, profiles: Array) -> Array:
    """Each stream's squared Mahalanobis distance from its class; shape (3, n)."""
    rows, found = profiles.reshape(len(profiles), -1), np.empty(classes.shape)
    for trait, group in np.ndindex(means.shape[:2]):
        members = classes[trait] == group
        found[trait, members] = (((rows[members] - means[trait, group]) @ whiteners[trait, group]) ** 2).sum(1)
    return found


def _off_progenitor(features: Array, anchored: Array, observables: tuple[str, ...]) -> list[str]:
    """Whatever the impact, a stream passes through its progenitor's known place."""
    n = len(observables)
    in_widths = np.sinh(features[:, :n], dtype=float) / np.exp(features[:, n : 2 * n], dtype=float)
    widths_away = np.abs(np.ma.median(np.ma.masked_array(in_widths, ~anchored), axis=0).filled(0))
    far = np.compress(widths_away > _FARTHEST_FROM_PROGENITOR, observables)
    return [f"at the progenitor, their {name} is farther from the track than that of any simulation" for name in far]


@dataclass(frozen=True)
class Guard:
    #: For each trait, where its classes meet; then each class's mean profile, and what whitens the scatter about it.
    edges: Array
    means: Array
    whiteners: Array
    #: For each trait, the greatest distance allowed.
    limits: Array
    #: The least and the greatest median along the stream, of each offset and each spread.
    envelope: Array

    @classmethod
    def fit(cls, chunks: Iterable[Array], n_observables: int) -> Guard:
        """From chunks of features. Half the simulations make the classes, and the other half set the limits."""
        profiles = np.concatenate([_profiles(chunk) for chunk in chunks])
        slack = 1 + _FEW_SIMULATIONS / len(profiles)
        traits = _traits(profiles, n_observables)
        edges = np.quantile(traits, _CLASSES, axis=1).T
        classes, rows = _classes(edges, traits), profiles[::2].reshape(len(profiles[::2]), -1).astype(float)
        pooled = np.cov(rows.T) + 1e-4 * np.eye(rows.shape[1])
        means = np.empty((len(edges), len(_CLASSES) + 1, rows.shape[1]), np.float32)
        whiteners = np.empty((*means.shape, rows.shape[1]), np.float32)
        for trait, group in np.ndindex(means.shape[:2]):
            members = rows[classes[trait, ::2] == group]
            # One stream's worth of the whole set keeps a small class sound.
            means[trait, group] = (members.sum(0) + rows.mean(0)) / (len(members) + 1)
            scatter = members - means[trait, group]
            covariance = (scatter.T @ scatter + pooled) / (len(members) + 1) + 1e-4 * np.eye(len(pooled))
            whiteners[trait, group] = np.linalg.inv(np.linalg.cholesky(covariance)).T
        held_out = _distances(means, whiteners, classes[:, 1::2], profiles[1::2])
        medians = np.median(profiles[..., : 2 * n_observables], axis=1)
        middle, reach = (medians.max(0) + medians.min(0)) / 2, slack * np.ptp(medians, axis=0) / 2
        limits = slack * np.quantile(held_out, 1 - _FALSE_ALARMS, axis=1)
        return cls(edges, means, whiteners, limits, np.array([middle - reach, middle + reach]))

    def problems(self, features: Array, observables: tuple[str, ...], anchored: Array) -> list[str]:
        """Each way in which one stream's features are unlike the simulations', in words.

        ``anchored`` (nodes, observables) marks what is measured at the progenitor.
        """
        profile = _profiles(features[None])
        medians = np.median(profile[0, :, : 2 * len(observables)], axis=0)
        names = [f"the {what} {name}" for what in ("track of", "spread in") for name in observables]
        outside = (medians < self.envelope[0]) | (medians > self.envelope[1])
        if outside.any():
            return [f"{name} is beyond that of any simulation" for name in np.compress(outside, names)]
        classes = _classes(self.edges, _traits(profile, len(observables)))
        far = _distances(self.means, self.whiteners, classes, profile)[:, 0] > self.limits
        if far.any():
            return [f"their track is far from that of any simulated stream {like}" for like in np.compress(far, _LIKE)]
        return _off_progenitor(features, anchored, observables)
