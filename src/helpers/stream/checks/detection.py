"""Whether a sample shows an impact at all: one verdict, for the page, the file and the terminal.

An impact must beat no impact twice. The network sets it against the model's own stream, and would take any other
smooth stream for an impact. So it is also set against a `smooth_track` that is fitted to the same stars.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from helpers.dynamics.units import Array, G
from helpers.inference.posterior import Density
from helpers.inference.threads import one_thread
from helpers.inputs import Seed
from helpers.stream.checks import matched_streams, predictive, smooth_track
from helpers.stream.model.streams import AAU
from helpers.stream.posterior import Posterior
from helpers.stream.prior import MASS, RADIUS, W_PAR, W_PERP, B
from helpers.survey.nuisances import Nuisances
from helpers.survey.stars import Sample

#: km/s. A fly-by whose `impulse` is less than this counts as none.
NEGLIGIBLE = 0.1
#: A detection needs both Bayes factors to reach this.
STRONG = 20.0
_SLIGHT = 3.0
_DRAWS, _STREAMS, _CHECKED = 20_000, 400, 100
# More batches of streams are simulated while the factor is this rough and within this range of logs.
_MOST_BATCHES, _ROUGH, _IN_DOUBT = 8, 0.2, (1.0, 7.0)
_MOST_IN_FULL = 1e6


def impulse(theta: Array) -> Array:
    """G M / (w sqrt(b^2 + r^2)) in km/s: about the most that the fly-bys at points ``theta`` change a velocity by."""
    speed, reach = np.hypot(theta[..., W_PERP], theta[..., W_PAR]), np.hypot(theta[..., B], 10 ** theta[..., RADIUS])
    return G * 10 ** theta[..., MASS] / (speed * reach)


class BayesFactor(NamedTuple):
    """How much the stars raise the odds of an impact. As text, it has the digits that its error allows."""

    #: Its natural logarithm.
    log: float
    #: Monte Carlo's, as a share of the factor. It is near one where a single draw makes the sum.
    error: float

    @property
    def strong(self) -> bool:
        """Whether it reaches 20, as a detection needs."""
        return bool(self.log >= np.log(STRONG))

    def __str__(self) -> str:
        if abs(self.log) > np.log(_MOST_IN_FULL):
            return f"10^({self.log / np.log(10):.1f} ± {max(self.error / np.log(10), 0.1):.1f})"
        value = np.exp(self.log)
        digits = 1 - int(np.floor(np.log10(value * max(self.error, 0.01))))
        return " ± ".join(f"{round(each, digits):,.{max(digits, 0)}f}" for each in (value, value * self.error))


def _mean(logs: Array) -> tuple[float, float]:
    """The log of the mean of exp(``logs``), and that mean's relative error."""
    return float(logsumexp(logs) - np.log(len(logs))), float(softmax(logs).std() * np.sqrt(len(logs)))


def against_model(density: Density, rng: np.random.Generator) -> BayesFactor:
    """The posterior's odds against `NEGLIGIBLE` fly-bys, over the prior's.

    A sharp posterior hardly ever draws one, so the prior's draws are pooled with its own, and all are weighted.
    """
    prior, own = density.prior, density.draw(_DRAWS, rng)
    others = prior.sample(rng, (_DRAWS,))
    log_probs = np.append(own.log_prob, density.log_prob(others))
    logs, weak = log_probs - np.logaddexp(log_probs, prior.log_density), impulse(np.r_[own.theta, others]) < NEGLIGIBLE
    (hit, hit_error), (none, none_error) = (_mean(np.where(each, logs, -np.inf)) for each in (~weak, weak))
    share = (impulse(prior.sample(rng, (20 * _DRAWS,))) < NEGLIGIBLE).mean()
    return BayesFactor(float(hit - none + np.log(share / (1 - share))), float(np.hypot(hit_error, none_error)))


class Verdict(NamedTuple):
    """Whether a sample shows an impact. `judge` gives one."""

    #: For an impact, against the model's own stream.
    over_model: BayesFactor
    #: For an impact, against a smooth track that is fitted to the stars.
    over_track: BayesFactor
    #: (2, observables, nodes): the track fitted with no impact, and with the impact that fits best.
    tracks: Array
    #: Whether the model fits. Its nodes are those of `tracks` too.
    check: predictive.FitCheck

    @property
    def factor(self) -> BayesFactor:
        """The lesser of the two."""
        return min(self.over_model, self.over_track)

    @property
    def detected(self) -> bool:
        """Whether both factors are strong, and the model fits."""
        return self.factor.strong and not self.check.problems()

    @property
    def headline(self) -> str:
        """The verdict in a few words."""
        if self.check.problems():
            return "The model does not fit these stars, so nothing is claimed"
        if self.detected:
            return "An impact is detected"
        hint = self.factor.log >= np.log(_SLIGHT)
        return "There is a hint of an impact, but no detection" if hint else "No impact is detected"

    @property
    def reason(self) -> str:
        """The sentences that say why."""
        if problems := self.check.problems():
            return f"The fit fails because {', and '.join(problems)}."
        return (
            f"The Bayes factor for an impact is {self.over_track} against a smooth track, and {self.over_model} "
            f"against the model's own stream. A detection needs {STRONG:g} in both."
        )

    @property
    def meta(self) -> dict[str, Any]:
        """For the header of a table of samples."""
        return {
            "DETECTED": self.detected,
            "VERDICT": f"{self.headline}. {self.reason}",
            "BAYES_FACTOR": float(np.exp(self.factor.log)),
            "BAYES_FACTOR_ERROR": float(np.exp(self.factor.log) * self.factor.error),
            "PROBLEMS": self.check.problems(),
        }


def _trial(
    sample: Sample, posterior: Posterior, rng: np.random.Generator
) -> tuple[matched_streams.Streams, smooth_track.Fit, Array]:
    """A batch of streams; the fit with no impact and then with each; and the logs of their importance weights."""
    model, prior, draws = posterior.model, posterior.prior, posterior.density.draw(_STREAMS, rng)
    streams = matched_streams.streams_for(sample, [prior.impact(theta) for theta in draws.theta], model, rng)
    quiet = matched_streams.quiet(model).tracks
    fit = smooth_track.fit(sample, model, streams.nodes, np.concatenate([quiet, streams.tracks]) - quiet)
    # The network only proposes: its density is divided out, which leaves the mean over the prior.
    return streams, fit, fit.log_evidences[1:] - fit.log_evidences[0] + prior.log_density - draws.log_prob


def judge(sample: Sample, posterior: Posterior, nuisances: Nuisances, seed: Seed = 0) -> Verdict:
    """Whether some of AAU's members show an impact. It simulates hundreds of streams, which takes seconds.

    Args:
        sample: The stars, from `read_members`.
        posterior: Theirs, from an estimator that allows for a real stream's flaws, such as ``real_stream``.
        nuisances: Those flaws: the ones of the estimator's survey.
        seed: Sets the Monte Carlo draws.
    """
    rng, model = np.random.default_rng(seed), posterior.model
    if not isinstance(nuisances, Nuisances):
        raise TypeError(f"a verdict needs the Nuisances that the estimator was trained with, not {nuisances!r}")
    if model.rotation != AAU.rotation:
        raise ValueError("a verdict is for AAU alone, since its smooth track has that stream's sizes and step")
    with one_thread():
        over_model = against_model(posterior.density, rng)
        streams, fit, logs = _trial(sample, posterior, rng)
        check = predictive.check(sample, streams.first(_CHECKED), model, nuisances, rng)
        for _ in range(_MOST_BATCHES - 1):
            log, error = _mean(logs)
            if error > _ROUGH and _IN_DOUBT[0] < log < _IN_DOUBT[1]:
                logs = np.append(logs, _trial(sample, posterior, rng)[2])
    tracks = fit.tracks[[0, 1 + int(fit.log_evidences[1:].argmax())]]
    return Verdict(over_model, BayesFactor(*_mean(logs)), tracks, check)
