"""A posterior over impacts, in the paper's parameters and with units."""

from functools import cached_property
from typing import cast

import astropy.units as u
import numpy as np
from astropy.table import Table

from helpers.inference.posterior import Density
from helpers.inference.refinement.rounds import Simulator, refine
from helpers.inference.threads import one_thread
from helpers.inputs import Seed, whole_number
from helpers.samples import Limit, Sampled
from helpers.stream.checks import edges
from helpers.stream.model.impact import UNITS, Impact
from helpers.stream.model.sites import azimuths, place_of
from helpers.stream.model.streams import Stream
from helpers.stream.prior import PLACE, TIME, Prior, require_uniform

_DRAWS_FOR_LIMITS = 2000
_MOST_ROUNDS, _FEWEST_STREAMS, _MOST_STREAMS = 20, 500, 100_000


def _site(model: Stream, time: object, phi1: object) -> str:
    default = f"the stretch that was at phi_a = {model.impact_azimuth} deg {model.impact_time} Gyr ago"
    place = default if phi1 is None else f"phi1 = {phi1} deg"
    return f"{model.impact_time if time is None else time} Gyr ago ({place})"


def require_site(
    prior: Prior, ours: Stream, theirs: Stream, time: object = None, phi1: object = None, profile: str = "plummer"
) -> None:
    """Refuse an impact on the stream ``theirs`` whose profile, time or place differs from one that the prior fixes."""
    if profile != prior.profile:
        raise ValueError(f"the estimator is for a {prior.profile} subhalo, not a {profile} one")
    if not prior.timed and (fixed := _site(ours, prior.time, prior.phi1)) != (given := _site(theirs, time, phi1)):
        raise ValueError(f"the estimator is for one time and place of impact, {fixed}, and not {given}")


class Posterior(Sampled):
    """What one observation says about the impact. Its samples have `Impact`'s first six fields.

    If the time and the place are inferred, as by ``real_stream``, they also have ``impact_time`` (T_a),
    ``impact_azimuth`` (phi_a), and ``impact_phi1``, which is where the stretch that was hit lies today.

    `Estimator.posterior` makes one from a ``density``, its ``model``, and the ``simulator`` that refines it, if any.
    """

    #: The estimator's stream.
    model: Stream
    #: The estimator's prior.
    prior: Prior

    def __init__(self, density: Density, model: Stream, simulator: Simulator | None) -> None:
        super().__init__(density)
        self.model, self.prior, self._simulator = model, cast(Prior, density.prior), simulator

    @cached_property
    def limits(self) -> list[Limit]:
        """A one-sided 95% limit for each parameter whose samples the prior's edge cuts off.

        Quote it in place of their width. The other parameters then hold only if the truth is inside the prior.
        """
        theta = self.density.draw(_DRAWS_FOR_LIMITS, np.random.default_rng(0)).theta
        return list(edges.limits(theta, self.prior).values())

    def table(self, theta: np.ndarray) -> Table:
        """Points ``theta`` (n, d) of the prior, as a table of samples."""
        table = Table([*10 ** theta.T[:2], *theta.T[2:TIME]], names=list(UNITS), units=UNITS)
        table.meta["LIMITS"] = list(map(str, self.limits))
        if self.prior.timed:
            times, places = theta[:, TIME], theta[:, PLACE]
            table["impact_time"], table["impact_azimuth"] = times * u.Gyr, azimuths(self.model, times, places) * u.deg
            table["impact_phi1"] = places * u.deg
        return table

    def log_prob(self, impact: Impact, model: Stream | None = None) -> float:
        """The log density per unit log10 mass, log10 radius, km/s, km/s, kpc and deg; -inf outside the prior.

        If the time and the place are inferred, it is also per Gyr and per deg of ``impact_phi1``.

        Args:
            impact: Where to take it.
            model: Gives the time and the place of an impact that has none; by default, the estimator's stream does.
        """
        if not isinstance(impact, Impact):
            raise TypeError(f"impact must be an Impact, not {type(impact).__name__}")
        time, phi1, theta = impact.time, impact.phi1, impact.theta
        if self.prior.timed:
            require_site(self.prior, self.model, self.model, profile=impact.profile)
            phi1 = place_of(model or self.model) if phi1 is None else phi1
            if (time := time or (model or self.model).impact_time) is None:
                raise ValueError("the impact needs a time, since this estimator infers it")
            theta = np.append(theta, [time, phi1])
        else:
            site = (self.prior.time, self.prior.phi1) if (time, phi1, model) == (None,) * 3 else (time, phi1)
            require_site(self.prior, self.model, model or self.model, *site, impact.profile)
        return float(self.density.log_prob(theta[None])[0])

    def refine(self, rounds: int = 5, n_streams: int = 3_000, seed: Seed = None) -> Posterior:
        """A sharper posterior under the same prior, from new simulations aimed at these stars. It takes minutes.

        Args:
            rounds: How many times to narrow the aim, up to 20. Refining the result adds more.
            n_streams: How many to simulate in each round, from 500 to 100,000.
            seed: The same seed gives the same posterior, on any number of cores.

        Raises:
            ValueError: If no impact reproduces the stars as closely as their noise requires.
        """
        if self._simulator is None:
            raise ValueError("only the posterior of a scenario with a fixed sample can be refined")
        require_uniform(self.prior, "refinement")
        rounds = whole_number("rounds", rounds, _MOST_ROUNDS)
        n_streams = whole_number("n_streams", n_streams, _MOST_STREAMS, least=_FEWEST_STREAMS)
        with one_thread():
            density = refine(self.density, self._simulator, rounds, n_streams, np.random.default_rng(seed))
        return Posterior(density, self.model, self._simulator)
