"""Whether the prior's edge cuts a posterior off. If so, the stars give only a limit, and no width."""

import numpy as np

from helpers.dynamics.units import Array
from helpers.samples import Limit
from helpers.stream.model.impact import UNITS
from helpers.stream.prior import ALPHA, MASS, RADIUS, W_PAR, W_PERP, B, Prior

#: The density at an edge over that at the peak, for a Gaussian whose peak is about one sigma inside.
_PRESSED = 0.6
_LEVEL = 0.95
_UNITS = {**UNITS, "impact_time": "Gyr", "impact_phi1": "deg"}


def _pressed(values: Array, low: float, high: float) -> tuple[bool, bool]:
    """Whether the samples crowd against each end."""
    values, reach = np.sort(values), np.ptp(np.percentile(values, [16, 84])) / 3
    most = (np.searchsorted(values, values + reach) - np.arange(len(values))).max()
    return (values < low + reach).sum() > _PRESSED * most, (values > high - reach).sum() > _PRESSED * most


def limits(theta: Array, prior: Prior) -> dict[str, Limit]:
    """From samples (n, d), for each parameter that crowds against one edge alone. One that fills its prior has none."""
    found = {}
    for k, name in enumerate(prior.names):
        speed = k in (W_PERP, W_PAR) and prior.low[k] == -prior.high[k]
        values, low = (np.abs(theta[:, k]), 0) if speed else (theta[:, k], prior.low[k])
        below, above = _pressed(values, low, prior.high[k])
        # Nothing lies beyond no speed or a direct hit, and an angle has no edge.
        if k == ALPHA or below == above or (below and (speed or k == B)):
            continue
        value = float(np.quantile(values, _LEVEL if below else 1 - _LEVEL))
        value = 10**value if k in (MASS, RADIUS) else value
        found[name] = Limit(f"|{name}|" if speed else name, "<" if below else ">", value, str(_UNITS[name]))
    return found
