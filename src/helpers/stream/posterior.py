"""A posterior over impacts, in the paper's parameters and with units."""

from functools import cached_property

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
from helpers.stream.model.sites import Sites, place_of
from helpers.stream.model.streams import Stream
from helpers.stream.prior import PLACE, TIME

_DRAWS_FOR_LIMITS = 2000
_MOST_ROUNDS, _FEWEST_STREAMS, _MOST_STREAMS = 20, 500, 100_000


class Posterior(Sampled):
    """What one observation says about the impact. Its samples have `Impact`'s fields.

    ``real_stream``'s also have ``impact_time`` (T_a), ``impact_azimuth`` (phi_a), and ``impact_phi1``, which is where
    the stretch that was hit lies today.
    """

    def __init__(self, density: Density, sites: Sites, simulator: Simulator | None) -> None:
        super().__init__(density)
        self.sites, self._simulator = sites, simulator

    @cached_property
    def limits(self) -> list[Limit]:
        """A one-sided 95% limit for each parameter whose samples the prior's edge cuts off.

        Quote it in place of their width. The other parameters then hold only if the truth is inside the prior.
        """
        theta = self.density.draw(_DRAWS_FOR_LIMITS, np.random.default_rng(0)).theta
        return list(edges.limits(theta, self.sites.prior).values())

    def table(self, theta: np.ndarray) -> Table:
        table = Table([*10 ** theta.T[:2], *theta.T[2:TIME]], names=list(UNITS), units=UNITS)
        table.meta["LIMITS"] = list(map(str, self.limits))
        if self.sites.prior.timed:
            table["impact_time"], table["impact_azimuth"] = theta[:, TIME] * u.Gyr, self.sites.azimuths(theta) * u.deg
            table["impact_phi1"] = theta[:, PLACE] * u.deg
        return table

    def log_prob(self, impact: Impact, model: Stream | None = None) -> float:
        """The log density per unit log10 mass, log10 radius, km/s, km/s, kpc and deg; -inf outside the prior.

        ``real_stream``'s is also per Gyr and per deg of ``impact_phi1``, at the time and place of ``model``'s impact.
        Those are the paper's by default.
        """
        if not isinstance(impact, Impact):
            raise TypeError(f"impact must be an Impact, not {type(impact).__name__}")
        model = model or self.sites.model
        if not self.sites.prior.timed and model != self.sites.model:
            raise ValueError("this estimator is for one time and place of impact; real_stream infers them")
        site = [model.impact_time, place_of(model)] if self.sites.prior.timed else []
        return float(self.density.log_prob(np.append(impact.theta, site)[None])[0])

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
        rounds = whole_number("rounds", rounds, _MOST_ROUNDS)
        n_streams = whole_number("n_streams", n_streams, _MOST_STREAMS, least=_FEWEST_STREAMS)
        with one_thread():
            density = refine(self.density, self._simulator, rounds, n_streams, np.random.default_rng(seed))
        return Posterior(density, self.sites, self._simulator)
