"""Whether the prior's edge cuts a likelihood off. If so, the posterior's width is the edge's doing."""

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo.model.galaxy import SCALES, UNITS
from helpers.halo.prior import Prior
from helpers.samples import Limit

#: How far beyond an edge the likelihood's peak lies, in sigma, when the edge begins to narrow the posterior; and
#: when the galaxy is taken to be outside the prior.
CUT, OUTSIDE = -1.0, 2.3
_LIMIT_SIGMAS = 2


def limits(prior: Prior, peak: Array, covariance: Array) -> dict[Limit, float]:
    """Those of a Gaussian likelihood, worst first, each with the sigmas by which it peaks beyond the edge.

    No limit lies beyond the edge, where the likelihood is a guess.
    """
    points = np.vstack([peak, peak + np.linalg.cholesky(covariance).T])
    margins, found = _LIMIT_SIGMAS * np.sqrt(covariance.diagonal()), []
    for relation, beyond, values in (
        ("<", prior.low - points, np.maximum(peak + margins, prior.low)),
        (">", points - prior.highest(points), np.minimum(peak - margins, prior.highest(peak))),
    ):
        overshoots = beyond[0] / np.linalg.norm(beyond[1:] - beyond[0], axis=0)
        found += [
            (Limit(name, relation, float(value * scale), str(UNITS[name])), float(overshoot))
            for (name, scale), value, overshoot in zip(SCALES.items(), values, overshoots, strict=True)
            if overshoot > CUT
        ]
    return dict(sorted(found, key=lambda pair: -pair[1]))


def problems(found: dict[Limit, float]) -> list[str]:
    outside = " and ".join(str(limit) for limit, overshoot in found.items() if overshoot > OUTSIDE)
    return [f"they fit best beyond the prior's edge: if nothing else is wrong, {outside}"] if outside else []
