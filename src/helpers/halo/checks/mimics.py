"""Score tests for the faults that pass for another galaxy: a wrong density profile, and a frame that moves in z.

A fit absorbs nearly all of either, so the moments of `guard` barely see them. What is left shows in the
stars' energies before the LMC came. So each star is scored with the distribution function, for the faults and for
the six parameters, and the part of a fault's score that no parameter can explain is set against its scatter.
"""

import numpy as np
from scipy.special import softmax

from helpers.dynamics.units import Array
from helpers.halo.checks.edges import OUTSIDE
from helpers.halo.model.equilibrium import Equilibrium, integrals
from helpers.halo.model.galaxy import Galaxy
from helpers.halo.model.tracers import Tracers
from helpers.samples import Limit

# In each parameter but the LMC's mass, whose score needs no new fit.
_STEPS = np.delete(np.diag([0.1, 0, 0.1, 0.01, 0.01, 0.01]), 1, axis=0)
_STEEPER_AND_BENT = (lambda r: (r / 60) ** -0.01, lambda r: np.exp(-0.01 * np.log(r / 60) ** 2))
# Shares of the greatest binding energy. Nearer escape the scores diverge, and one star would decide a test.
_BINDING = (0.1, 0.95)
# Added to the chi-square if the concentration has only a limit, as it has in most wrong profiles and few right ones.
_AT_EDGE = 5.0
_FEWEST_POINTS, _POINTS_PER_STAR = 2**13, 3

#: Each test's scores, its limit, and what failing it means. A chi-square exceeds the limits 0.4% and 0.2% of the time.
TESTS = {
    "profile": (
        slice(0, 2),
        11.0,
        "their speeds and their distances do not both follow the dark matter's profile: "
        "is this a stellar halo, another form of dark halo, or a wrong scale of distance?",
    ),
    "frame": (slice(2, 3), 10.0, "they drift in z as no LMC would make them: is the Sun's motion taken out correctly?"),
}


def _scores(tracers: Tracers, stars: Array) -> tuple[Array, Array]:
    """Each star's ln f, and its scores up to a factor each: the six parameters', and then those of `TESTS`.

    The stars are run back once. The energy that the LMC gave each is taken to be proportional to its mass.
    """
    fitted, galaxy = tracers.equilibrium, tracers.galaxy
    binding, *momenta = integrals(tracers.run(stars, -1), fitted.host)
    safe = binding.clip(*np.multiply(_BINDING, fitted.deepest))
    radius2, z = np.square(stars[:2], dtype=float).sum(axis=0), stars[2].astype(float)
    potential = fitted.host.potential(radius2, z)

    # A further iteration moves the fit a little, so the others are compared with one that has had it too.
    same = Equilibrium(galaxy, near=fitted)
    log_f = same.of_integrals(safe, *momenta)
    slope = same.of_integrals(safe + 1, *momenta) - log_f
    others = [Equilibrium(Galaxy.from_theta(galaxy.theta + step), near=fitted) for step in _STEPS]
    others += [Equilibrium(galaxy, profile, near=fitted) for profile in _STEEPER_AND_BENT]
    refitted = [
        other.of_integrals(safe, *momenta) - log_f + slope * (potential - other.host.potential(radius2, z))
        for other in others
    ]
    by_lmc = slope * (binding - integrals(stars, fitted.host)[0])
    return fitted.of_integrals(binding, *momenta), np.array([by_lmc, *refitted, slope * stars[5]])


def _misfits(stars: Array, best: Array) -> dict[str, float]:
    """The chi-square of each of `TESTS`, about the best-fitting galaxy."""
    tracers, n, d = Tracers(Galaxy.from_theta(best)), stars.shape[1], len(best)
    points, log_proposal = tracers.quadrature(max(_FEWEST_POINTS, 1 << (_POINTS_PER_STAR * n).bit_length()))
    log_f, scores = _scores(tracers, np.hstack([stars, points], dtype=np.float32))
    weights = softmax(log_f[n:] - log_proposal)
    offset = scores[:, :n].mean(axis=1) - scores[:, n:] @ weights
    # The quadrature's own error counts as that of random points, which also covers its leaving out the settling.
    covariance = np.cov(scores[:, n:], aweights=weights) * (1 / n + weights @ weights)
    explained = np.linalg.solve(covariance[:d, :d], covariance[:d, d:])
    left, scatter = offset[d:] - offset[:d] @ explained, covariance[d:, d:] - covariance[d:, :d] @ explained
    return {name: float(left[k] @ np.linalg.solve(scatter[k, k], left[k])) for name, (k, *_) in TESTS.items()}


def problems(stars: Array, best: Array, limits: dict[Limit, float]) -> list[str]:
    found = _misfits(stars, best)
    # A wrong profile also drives these two over the prior's edge. Neither sign may be enough alone.
    driven = [overshoot for each, overshoot in limits.items() if each.name in ("mw_mass", "concentration")]
    found["profile"] += max([0, *(overshoot for overshoot in driven if overshoot <= OUTSIDE)]) ** 2
    found["profile"] += _AT_EDGE * any(each.name == "concentration" for each in limits)
    return [meaning for name, (_, limit, meaning) in TESTS.items() if not found[name] <= limit]
