"""What the members' density says, when the survey's selection is unknown but bounded.

A survey can hide stars, and cannot make them. So each stretch of the window shows its own share of the model's
stars: between all of them and a tenth, or now and then far fewer. Those shares and the number of stars in all are
summed over. A gap in the data then favours a model with one by a few nats at most, since the survey may have left
it. But a model pays in full for emptying a stretch that has members.
"""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import poisson

from helpers.dynamics.compiler import kernel
from helpers.dynamics.units import Array

_STRETCHES = 16
_LOG_STEP = 0.25
_LOG_SHARES, _USUAL, _HOLES = -_LOG_STEP * np.arange(32), 10, 0.15  # the first so many are usual; the rest's chance
_LOG_COUNTS = _LOG_STEP * np.arange(-24, 60)  # those expected before the selection, at which the table is made
_LOG_TOTALS = _LOG_STEP * np.arange(-2, 16)  # the model's stars, over the members
_FOREIGN = 0.02  # of the mean density


def count_table(place: Array, nodes: int) -> Array:
    """For stars at ``place`` (in nodes): the log likelihood of each stretch's count at each of `_LOG_COUNTS`."""
    counts = np.histogram(place, _STRETCHES, (0, nodes - 1))[0]
    usual = np.arange(len(_LOG_SHARES)) < _USUAL
    chances = np.where(usual, (1 - _HOLES) / usual.sum(), _HOLES / (~usual).sum())
    means = np.exp(_LOG_COUNTS[:, None] + _LOG_SHARES) * len(place) / _STRETCHES
    # A large count would fall between the shares that are tried, so each stands for a range of them.
    spread = np.exp(_LOG_STEP * (np.arange(16) - 7.5) / 16)
    logs = poisson.logpmf(counts[:, None, None, None], means[..., None] * spread)
    return np.asarray(logsumexp(logs, axis=(2, 3), b=chances[:, None] / len(spread)))


@kernel
def log_counts(table: Array, tracers: Array, nodes: int) -> float:
    """The log likelihood of the counts, for `likelihood.score`'s ``tracers``."""
    density = np.full(_STRETCHES, _FOREIGN)
    for j in range(tracers.shape[1]):
        if 0 <= tracers[0, j] < nodes - 1:
            density[int(tracers[0, j] * _STRETCHES / (nodes - 1))] += tracers[1, j] * _STRETCHES / (nodes - 1)
    logs = np.zeros(len(_LOG_TOTALS))
    for stretch in range(_STRETCHES):
        at = (np.log(density[stretch] / density.mean()) + _LOG_TOTALS[0] - _LOG_COUNTS[0]) / _LOG_STEP
        row, part = max(int(at), 0), at % 1
        for k in range(len(logs)):
            logs[k] += (1 - part) * table[stretch, row + k] + part * table[stretch, row + k + 1]
    return logs.max() + np.log(np.exp(logs - logs.max()).mean())
