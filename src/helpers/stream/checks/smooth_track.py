"""A track with no impact, fitted to a sample's own stars: the rival that an impact must beat.

Another Galaxy tilts and bends a stream, and a progenitor leaves a step wherever it lies. So each observable's track is
a polynomial, a step at a place that they all share, and slight wiggles. Given that place and the polynomial's size it
is a Gaussian process, so the evidence is a sum of closed forms. An impact's model has the same freedom.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import solve_triangular
from scipy.ndimage import median_filter, uniform_filter1d
from scipy.special import logsumexp, softmax

from helpers.dynamics.units import Array
from helpers.stream.features.offsets import Offsets
from helpers.stream.members import offsets_from_track
from helpers.stream.model.streams import Stream
from helpers.survey.stars import PHI1, Sample

# For phi2 (deg), distance (kpc), pm1, pm2 (mas/yr) and vr (km/s), from fits to `gala_stream`s, and then widened.
# The polynomial's Legendre coefficients are normal, of these sizes times the orders' and times one of the scales.
_SIZES, _ORDERS, _SCALES = (1.0, 1.0, 0.06, 0.06, 8.0), np.array([1, 1, 0.4, 0.15, 0.06, 0.06, 0.06]), (0.3, 1.0, 3.0)
# The step from the leading arm to the trailing one has a known sign.
_STEPS, _STEP_SCATTER = (-0.38, -0.46, -0.012, -0.026, -0.4), (0.17, 0.2, 0.006, 0.012, 1.0)
_STEP_WIDTH, _PLACES = 0.5, np.linspace(-0.1, 1.1, 39)  # deg; and shares of the window, outside which there is no step
# A spray's feathers: as a share of the stream's width, and deg.
_WIGGLE, _WIGGLE_LENGTH = 0.3, 1.5

# Running medians that leave the star itself out: on both sides of it, and on each. At a kink one side agrees with it.
_NEIGHBOURS = [np.isin(np.arange(-4, 5), each) for each in ([-4, -3, -2, -1, 1, 2, 3, 4], [-3, -2, -1], [1, 2, 3])]
_WIDTHS = np.geomspace(1, 100, 41)[:, None]  # those tried, as multiples of the model's own
_FEWEST_FOR_WIDTH, _STRETCHES = 41, 12
_FREEDOM, _OUTLYING = 8.0, 2.5  # of the Student's t that a width is fitted with; and sigmas


def _weights(offsets: Array, errors: Array, least_width: float) -> tuple[Array, float]:
    """For stars in order of phi1: each one's inverse variance, and the stream's typical width.

    They come from each star's distance from its neighbours, so that they favour neither model.
    """
    squares = np.array([offsets - median_filter(offsets, footprint=each, mode="mirror") for each in _NEIGHBOURS]) ** 2
    totals = errors**2 + (least_width * _WIDTHS) ** 2
    costs = np.log(totals) + (_FREEDOM + 1) * np.log1p(squares[0] / totals / _FREEDOM)
    stretch = max(_FEWEST_FOR_WIDTH, len(offsets) // _STRETCHES)
    widths = least_width * _WIDTHS[uniform_filter1d(costs, stretch).argmin(axis=0), 0]
    widths = widths.clip(min=np.median(widths))  # a stretch may be narrow by chance
    return 1 / np.maximum(errors**2 + widths**2, squares.min(axis=0) / _OUTLYING**2), float(np.median(widths))


class Fit(NamedTuple):
    #: For each template, up to a constant that they share.
    log_evidences: Array
    #: (templates, observables, nodes): each template with its fitted track added. NaN for what was not measured.
    tracks: Array


def fit(sample: Sample, model: Stream, nodes: Array, templates: Array) -> Fit:
    """Fit the track on top of each of ``templates`` (n, observables, nodes), which are what impacts would add to it."""
    order = sample.values[PHI1].argsort()
    phi1, errors = sample.values[PHI1, order], sample.uncertainties[1:, order]
    seen = offsets_from_track(sample.values[:, order], model)
    along = np.interp(nodes, model.window, (0, 1))
    polynomials = legvander(2 * along - 1, len(_ORDERS) - 1) * _ORDERS
    steps = np.tanh((along - _PLACES[:, None]) * np.ptp(model.window) / _STEP_WIDTH) / 2
    wiggles = np.exp(-((nodes[:, None] - nodes) ** 2) / (2 * _WIGGLE_LENGTH**2))

    by_place, tracks = np.zeros((len(steps), len(templates))), np.full((len(steps), *templates.shape), np.nan)
    for k in np.flatnonzero(np.isfinite(seen).any(axis=1)).tolist():
        has = np.isfinite(seen[k])
        weights, width = _weights(seen[k, has], errors[k, has], Offsets.of(model).widths[k])
        # Rotated so that the stars become at most one number for each node, each with unit noise.
        tents = np.array([np.interp(phi1[has], nodes, row) for row in np.eye(len(nodes))]).T
        rotation, design = np.linalg.qr(tents * np.sqrt(weights)[:, None])
        residuals = rotation.T @ (seen[k, has] * np.sqrt(weights)) - templates[:, k] @ design.T
        for place, step in enumerate(steps):
            common = (_WIGGLE * width) ** 2 * wiggles + _STEP_SCATTER[k] ** 2 * np.outer(step, step)
            logs, means = [], []
            for scale in _SCALES:
                seen_of_prior = design @ (common + (scale * _SIZES[k]) ** 2 * polynomials @ polynomials.T)
                root = np.linalg.cholesky(np.eye(len(design)) + seen_of_prior @ design.T)
                white = solve_triangular(root, (residuals - _STEPS[k] * design @ step).T, lower=True)
                logs.append(-(white**2).sum(axis=0) / 2 - np.log(root.diagonal()).sum())
                means.append(white.T @ solve_triangular(root, seen_of_prior, lower=True))
            by_place[place] += logsumexp(logs, axis=0)
            tracks[place, :, k] = _STEPS[k] * step + (softmax(logs, axis=0)[..., None] * means).sum(axis=0)
    return Fit(logsumexp(by_place, axis=0), templates + np.einsum("pt,ptkn->tkn", softmax(by_place, axis=0), tracks))
