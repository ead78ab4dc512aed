"""Whether the prior's edge cuts a likelihood off. If so, the posterior's width is the edge's doing."""

from typing import NamedTuple

import numpy as np

from helpers.dynamics.units import Array
from helpers.halo.galaxy import SCALES, UNITS
from helpers.halo.prior import Prior

#: How far beyond an edge the likelihood's peak lies, in sigma, when the edge begins to narrow the posterior; and
#: when the galaxy is taken to be outside the prior.
CUT, OUTSIDE = -1.0, 2.3
_LIMIT_SIGMAS = 2


class Limit(NamedTuple):
    """What is known of a parameter whose other side the prior hides. ``value`` is in `Galaxy`'s units."""

    name: str
    #: "<" or ">".
    relation: str
    value: float
    #: By how many sigma the likelihood peaks beyond the edge.
    overshoot: float

    def __str__(self) -> str:
        return f"{self.name} {self.relation} {self.value:.3g} {UNITS[self.name]}".strip()


def limits(prior: Prior, peak: Array, covariance: Array) -> list[Limit]:
    """Those of a Gaussian likelihood, worst first. None lies beyond the edge, where the likelihood is a guess."""
    points = np.vstack([peak, peak + np.linalg.cholesky(covariance).T])
    margins, found = _LIMIT_SIGMAS * np.sqrt(covariance.diagonal()), []
    for relation, beyond, values in (
        ("<", prior.low - points, np.maximum(peak + margins, prior.low)),
        (">", points - prior.highest(points), np.minimum(peak - margins, prior.highest(peak))),
    ):
        overshoots = beyond[0] / np.linalg.norm(beyond[1:] - beyond[0], axis=0)
        found += [
            Limit(name, relation, float(value * scale), float(overshoot))
            for (name, scale), value, overshoot in zip(SCALES.items(), values, overshoots, strict=True)
            if overshoot > CUT
        ]
    return sorted(found, key=lambda limit: -limit.overshoot)


def problems(found: list[Limit]) -> list[str]:
    outside = " and ".join(str(limit) for limit in found if limit.overshoot > OUTSIDE)
    return [f"they fit best beyond the prior's edge: if nothing else is wrong, {outside}"] if outside else []
