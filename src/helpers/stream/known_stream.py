"""Star by star, where the stream is known: a network's samples, weighted by the full simulator's likelihood."""

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.inference.reweighting import Reweighted
from helpers.inference.threads import one_thread
from helpers.inputs import Seed
from helpers.stream.estimator import Estimator
from helpers.stream.features.offsets import Offsets
from helpers.stream.fitting import likelihood, selection
from helpers.stream.fitting.freedom import NODES
from helpers.stream.fitting.judge import observed
from helpers.stream.fitting.stars import stars_of
from helpers.stream.fitting.templates import at_places, moments, place_of
from helpers.stream.members import offsets_from_track
from helpers.stream.model.routes import prepare
from helpers.stream.model.sites import subhalo
from helpers.stream.model.spray import spray
from helpers.stream.model.streams import Stream
from helpers.stream.posterior import Posterior
from helpers.stream.prior import Prior, require_uniform
from helpers.survey import frames
from helpers.survey.stars import PHI1

MOST_STARS = 500
_SIMULATED_PER_STAR, _FEWEST_SIMULATED = 45, 3000
# Each simulated star is spread by this share of the stream's width there, and by at most so much of the quiet one's.
_SPREAD, _MOST_SPREAD = 0.7, 0.85
_HOT_ODDS = -3.5  # log odds; they give the tails that the simulated stars are too few for


class SimulatedLikelihood:
    """Of some members, for a point of the ``prior``: they lie about the stars of one simulated stream."""

    def __init__(self, table: Table, model: Stream, prior: Prior) -> None:
        stars = stars_of(table, model)
        track = np.array(
            [np.interp(stars.values[PHI1], Offsets.of(model).nodes, row) for row in Offsets.of(model).track]
        )
        self._model, self._prior, self._stars = model, prior, observed(stars, track)[0]
        self._counts = selection.count_table(self._stars.place, NODES)
        self._n_simulated = max(_SIMULATED_PER_STAR * len(self._stars.place), _FEWEST_SIMULATED)
        self._quiet_widths = moments(*self._simulated([], 0))[2]

    def _simulated(self, subhaloes: list, seed: int) -> tuple[Array, Array]:
        """The rising places of those in the window, and their offsets."""
        states = spray(prepare(self._model), subhaloes, self._n_simulated, np.random.default_rng(seed), even=True)
        stars = frames.to_sky(states, self._model).astype(float)
        places = place_of(stars[PHI1], self._model)
        kept = np.flatnonzero((places > -0.5) & (places < NODES - 0.5))
        kept = kept[places[kept].argsort()]
        return places[kept], offsets_from_track(stars[:, kept], self._model)

    def __call__(self, theta: Array, seed: int) -> float:
        places, offsets = self._simulated([subhalo(self._prior.impact(theta), self._model)], seed)
        if len(places) < NODES:
            return -np.inf
        mean, residuals, widths = moments(places, offsets)
        spreads = np.minimum(_SPREAD * widths, _MOST_SPREAD * self._quiet_widths)
        # They are drawn in towards their mean by as much as their spread adds, so the stream keeps its width.
        residuals *= at_places(np.sqrt(1 - (spreads / widths) ** 2), places)
        tracers = np.array([places, np.full(len(places), (NODES - 1) / len(places)), *residuals], np.float32)
        fields = np.vstack([mean, np.log(spreads), np.full(NODES, _HOT_ODDS)])
        logs = likelihood.score(self._stars, tracers, np.zeros_like(mean), fields)[0]
        return float(logs.sum() + selection.log_counts(self._counts, tracers, NODES))


def fit_known(stars: Table, estimator: Estimator, seed: Seed = 0) -> Posterior:
    """An estimator's posterior, sharpened star by star with the full simulator. It takes ten seconds to a few minutes.

    Like the estimator, it takes the stream and the Galaxy for exact; real stars need `fit`. The samples repeat, and
    their ``meta["N_EFF"]`` is how many they are worth.

    Args:
        stars: At most 500, as for `Estimator.posterior`.
        estimator: Gives the stream, the prior and the first samples.
        seed: The same seed gives the same posterior, on any number of cores.

    Raises:
        ValueError: If the estimator refuses the stars, or too few of its samples fit them.
    """
    if not isinstance(estimator, Estimator):
        raise TypeError(f"estimator must be an Estimator, such as load_estimator gives, not {type(estimator).__name__}")
    if any(member.survey.nuisances for member in estimator.members):
        raise ValueError("this estimator allows for a real stream's flaws, and so must its likelihood: use stream.fit")
    if isinstance(stars, Table) and len(stars) > MOST_STARS:
        raise ValueError(
            f"fit_known takes at most {MOST_STARS} stars, not {len(stars):,}; for more, refine the posterior"
        )
    require_uniform(estimator.prior, "a fit star by star")
    with one_thread():
        rough = estimator.posterior(stars).density
        log_likelihood = SimulatedLikelihood(stars, estimator.model, estimator.prior)
        density = Reweighted(rough, log_likelihood, np.random.default_rng(seed))
    return Posterior(density, estimator.model, None)
