"""One observation's posterior, sharpened by rounds of simulation aimed at it.

Each round draws from the prior, truncated to where the posterior lies (Deistler et al. 2022, arXiv:2210.04815),
and learns the likelihood L there. A likelihood does not depend on where its simulations were drawn, so the prior
stays the original one. Outside the region nothing changes, and inside it the posterior becomes

    p(theta) ~ L(x | theta)^a q(theta | x)^b

where q is the amortised posterior. The powers are those that best pick out held-out simulations' own parameters,
so an overconfident L is tempered and a useless one is ignored.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from helpers.inference.importance import Importance, Weighted
from helpers.inference.posterior import Density
from helpers.inference.refinement.local_likelihood import LocalLikelihood
from helpers.inference.refinement.proposals import Proposal, adapt, resample, weigh

_LEFT_OUT = 1e-3  # of the posterior's mass, by each truncation
_POOL, _HELD_SHARE, _MOST_HELD = 30_000, 0.12, 500
_RIVAL_POOL, _RIVALS, _RIVAL_POWER = 8000, 128, 0.3
_CAUTION = 0.05  # nats for each unit of power: where the held-out simulations cannot tell, the lower wins
_WORST_FIT = 1.5  # times the worst held-out simulation's chi-squared


class Simulated(NamedTuple):
    """One round's features, which may be made to suit it."""

    observed: np.ndarray
    #: A row for each simulation.
    features: np.ndarray
    #: The amortised posterior of any such row.
    amortised: Callable[[np.ndarray], Density]


#: Takes the parameters (n, d) to simulate, and the best guess so far.
Simulator = Callable[[np.ndarray, np.ndarray, np.random.Generator], Simulated]


@dataclass(frozen=True)
class Round:
    #: Its region is that part of the last one where the log density was above this.
    threshold: float
    observed: np.ndarray
    likelihood: LocalLikelihood
    powers: tuple[float, float]
    log_normaliser: float = 0.0
    #: The observation's chi-squared over the posterior, and the worst held-out simulation's.
    misfit: float = 0.0
    worst_misfit: float = 0.0


class Refined(Importance):
    """The posterior after some ``rounds``. ``proposals`` cover each one's region, and last the posterior itself."""

    FAILURE = ("the refined posterior could not be sampled", "Do the data look like the simulations?")
    rough = False

    def __init__(self, base: Density, rounds: Sequence[Round], proposals: Sequence[Proposal]) -> None:
        self.base, self.rounds, self.proposals, self.prior = base, rounds, proposals, base.prior

    def _walk(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each point is in the last region, and its log density."""
        first = self.base.log_prob(theta)
        inside, current = np.isfinite(first), first.copy()
        for each in self.rounds:
            inside &= current > each.threshold
            (own,) = each.likelihood.table(each.observed[None], theta[inside])
            current[inside] = each.powers[0] * own + each.powers[1] * first[inside] - each.log_normaliser
        return inside, current

    def log_target(self, theta: np.ndarray) -> np.ndarray:
        return self._walk(theta)[1]

    def log_within(self, theta: np.ndarray) -> np.ndarray:
        """`log_target`, but minus infinity outside the last region."""
        return np.where(*self._walk(theta), -np.inf)

    def propose(self, n: int, rng: np.random.Generator) -> list[Weighted]:
        return [weigh(self.log_target, self.proposals, n, rng)]


def _threshold(pool: Weighted) -> float:
    order = pool.log_target.argsort()
    return float(pool.log_target[order][np.searchsorted(np.cumsum(softmax(pool.log_weights[order])), _LEFT_OUT)])


def _aim(current: Refined, n: int, rng: np.random.Generator) -> tuple[float, list[Proposal], np.ndarray, np.ndarray]:
    """The next region's threshold, all the regions' proposals, ``n`` points spread over it, and the best guess."""
    pool = weigh(current.log_within, current.proposals, _POOL, rng)
    threshold, guess = _threshold(pool), pool.theta[pool.log_target.argmax()]

    def log_region(theta: np.ndarray) -> np.ndarray:
        return np.where(current.log_within(theta) > threshold, 0, -np.inf)

    regions = [*current.proposals[:-1], adapt(log_region, current.proposals, rng)]
    pool = weigh(log_region, regions, 5 * n, rng)
    # Gumbel's trick picks without repeats.
    order = np.argsort(-pool.log_weights - rng.gumbel(size=len(pool.theta)))
    return threshold, regions, rng.permutation(pool.theta[order[:n]]), guess


def _fit_powers(
    likelihood: LocalLikelihood, held: Simulated, truths: np.ndarray, pool: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """Set each held-out simulation's parameters against rivals from a ``pool`` that was drawn as they were.

    Most of the pool is plainly wrong, so rivals are picked in proportion to a low power of L, which is then taken off.
    """
    on_pool, on_truth = likelihood.table(held.features, pool), likelihood.table(held.features, truths).diagonal()
    tables = np.empty((2, len(truths), 1 + _RIVALS))
    for k, (truth, features) in enumerate(zip(truths, held.features, strict=True)):
        picks = resample(_RIVAL_POWER * on_pool[k], _RIVALS, rng)
        tables[0, k] = np.append(on_truth[k], on_pool[k, picks])
        tables[1, k] = held.amortised(features).log_target(np.vstack([truth, pool[picks]]))

    def loss(powers: np.ndarray) -> tuple[float, np.ndarray]:
        log_shares = log_softmax(np.tensordot(powers - (_RIVAL_POWER, 0), tables, 1), axis=1)
        slopes = (np.exp(log_shares) * tables).sum(axis=2) - tables[..., 0]
        return _CAUTION * powers.sum() - log_shares[:, 0].mean(), _CAUTION + slopes.mean(axis=1)

    own, amortised = minimize(loss, [0.5, 0.5], jac=True, bounds=[(0, 1), (0, 1)]).x
    return float(own), float(amortised)


def _next_round(current: Refined, simulator: Simulator, n_simulations: int, rng: np.random.Generator) -> Refined:
    threshold, regions, points, guess = _aim(current, n_simulations + _RIVAL_POOL, rng)
    theta, rivals = np.split(points, [n_simulations])
    simulated, n_held = simulator(theta, guess, rng), min(round(_HELD_SHARE * n_simulations), _MOST_HELD)
    likelihood = LocalLikelihood.fit(current.prior, theta, simulated.features, n_held, int(rng.integers(2**31)))
    held = simulated._replace(features=simulated.features[:n_held])
    powers = _fit_powers(likelihood, held, theta[:n_held], rivals, rng)
    latest = Round(threshold, simulated.observed, likelihood, powers)

    unnormalised = Refined(current.base, [*current.rounds, latest], regions).log_within
    proposals = [*regions, adapt(unnormalised, regions, rng)]
    pool = weigh(unnormalised, proposals, _POOL, rng)
    typical = pool.theta[resample(pool.log_weights, 100, rng)]
    latest = replace(
        latest,
        log_normaliser=pool.log_normaliser - (len(current.rounds) + 1) * np.log1p(-_LEFT_OUT),
        misfit=float(np.median(likelihood.misfits(simulated.observed[None], typical))),
        worst_misfit=float(likelihood.misfits(held.features, theta[:n_held]).max()),
    )
    return Refined(current.base, [*current.rounds, latest], proposals)


def refine(
    start: Density, simulator: Simulator, n_rounds: int, n_simulations: int, rng: np.random.Generator
) -> Refined:
    """``start`` is the observation's amortised posterior, or one that is to be refined further."""
    if not isinstance(start, Refined):
        start = Refined(start, [], [Proposal.fit(start.prior, start.draw(4000, rng).theta, rng)] * 2)
    for _ in range(n_rounds):
        start = _next_round(start, simulator, n_simulations, rng)
        if (last := start.rounds[-1]).misfit > _WORST_FIT * last.worst_misfit:
            raise ValueError(
                f"no parameters reproduce these data: their chi-squared is {last.misfit:.0f}, and a simulation's is at "
                f"most {last.worst_misfit:.0f}. The model differs from the data by more than their noise, so a "
                "refined posterior would be sure and wrong"
            )
    return start
