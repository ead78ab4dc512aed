"""Whether something hit a stream, and what, from its members star by star."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from astropy.table import Table
from scipy.stats import siegelslopes

from helpers.dynamics.threads import share_out
from helpers.dynamics.units import Array
from helpers.files import discard_fragments, read_arrays, write_arrays
from helpers.inference import evidence
from helpers.inference.importance import Weighted
from helpers.inference.refinement.proposals import resample
from helpers.inference.threads import one_thread
from helpers.inputs import Seed
from helpers.progress import progress
from helpers.stream.fitting import smooth, tables
from helpers.stream.fitting.comparison import Comparison
from helpers.stream.fitting.coordinates import PLACE, TIME
from helpers.stream.fitting.fitted_stream import FittedStream
from helpers.stream.fitting.flybys import FlyBys
from helpers.stream.fitting.model_error import undiscounted, widened
from helpers.stream.fitting.stars import read_stars
from helpers.stream.fitting.templates import place_of
from helpers.stream.model.impact import Impact
from helpers.survey.stars import COLUMNS, Patch

#: The Bayes factors that make a detection, and a hint.
STRONG, SLIGHT = 20.0, 3.0
_RUNS, _MOST_ROUNDS, _SAMPLES, _TRIALS, _RETRIED = 2, 120, 10_000, 4000, 300
_TILT_STARS, _LARGEST_LOG = 1500, 700.0
_MOST_LUCK = 3.0  # nats, beyond which a factor that falls short may yet be a strong one
_MOST_NOISE = 1 / 3  # of a peak's height, for its samples to be quoted
_CHECKPOINTS = "likelihoods-*.npz"


@dataclass(frozen=True, eq=False)
class ImpactFit:
    """A stream with one impact, set against the same with none. `fit` makes one."""

    #: The natural log of the Bayes factor for one impact from the prior, against none. What fresh simulated stars
    #: do not bear out has been taken off, and is ``samples.meta["LUCK"]``.
    log_bayes_factor: float
    #: Each sign that the sampler has not converged, in words. With any, there is no verdict.
    doubts: tuple[str, ...]
    #: Of the impact, if there was one, and spread by the model's own error. ``meta["N_EFF"]`` is how many they are
    #: worth. The columns are those of `trials`; the ``impact_azimuth``; and the ``subhalo_ra``, ``subhalo_dec`` and
    #: ``subhalo_distance`` today. Two describe a sample before it was spread: its ``mode``, counted from the
    #: likeliest, and its ``log_ratio``, which is over the best stream with no impact.
    samples: Table
    #: 4,000 impacts from the prior, each tried on a stream that fits with none. The columns are `Impact`'s first six;
    #: the ``impact_time`` and ``impact_phi1``; the ``kick``, as in `FlyBys.kicks`; and the ``log_ratio`` of the
    #: likelihoods with it and without. Far below zero that is rough.
    trials: Table
    #: The best stream with no impact, as from `fit_stream`.
    quiet: FittedStream
    #: The one that fits best, in the fitted Galaxy.
    impact: Impact
    #: The stream that goes with it. Only the 2,500 best measured stars are scored, and any others have NaN.
    hit: FittedStream
    #: The observables (6, n) of the points that its cold stars lie about. They show any spur or fold.
    tracers: Array

    @property
    def problems(self) -> list[str]:
        """Those of the stream with an impact, if the Bayes factor is at least 3, or else of the one with none."""
        return (self.hit if self.log_bayes_factor >= np.log(SLIGHT) else self.quiet).problems()

    @property
    def detected(self) -> bool:
        """Whether the sampler converged, the stream with an impact fits, and the Bayes factor is at least 20."""
        return bool(not self.doubts and not self.problems and self.log_bayes_factor >= np.log(STRONG))

    @property
    def measured(self) -> bool:
        """Whether there is a detection whose samples can be quoted. If they cannot, the `verdict` says why."""
        return self.detected and not self._reservation()

    def _reservation(self) -> str:
        if not self.detected:
            return ""
        if problems := self.quiet.problems():
            return f" But it may be the model's own fault, and is not measured: with none, {', and '.join(problems)}."
        luck = self.samples.meta["LUCK"]
        if luck > _MOST_NOISE * (self.log_bayes_factor + luck):
            return (
                " But it is not measured, since over a third of its peak is the simulated stars' noise, which may hide"
                " a truer one. Search a shorter stretch."
            )
        return ""

    @property
    def verdict(self) -> str:
        """In plain words."""
        if self.doubts:
            return f"The fit did not converge, so nothing is claimed: {', and '.join(self.doubts)}."
        if self.problems:
            return f"The model does not describe this stream, so nothing is claimed: {', and '.join(self.problems)}."
        hinted = self.log_bayes_factor >= np.log(SLIGHT)
        hint = "There is a hint of an impact, but no detection" if hinted else "No impact is detected"
        return (
            f"{'An impact is detected' if self.detected else hint}. The log of the Bayes factor is "
            f"{self.log_bayes_factor:.1f}, and a detection needs {np.log(STRONG):.1f}.{self._reservation()}"
        )

    @property
    def meta(self) -> dict[str, Any]:
        """For the header of a file of the samples."""
        return {
            "DETECTED": self.detected,
            "MEASURED": self.measured,
            "VERDICT": self.verdict,
            "BAYES_FACTOR": float(np.exp(min(self.log_bayes_factor, _LARGEST_LOG))),
            "LOG_BAYES_FACTOR": self.log_bayes_factor,
            "PROBLEMS": [*self.doubts, *self.problems],
            "ROTATION": [list(row) for row in self.quiet.model.rotation],
        }

    def simulate(self, n_stars: int = 12_000, seed: Seed = None) -> Table:
        """``n_stars`` of the best stream with an impact, from the full simulator and a ``seed``.

        That holds the progenitor still where the fit lets the impact move it, so its shift and tilt are taken out.
        """
        stars, nodes = self.hit.simulate(self.impact, n_stars, seed), self.hit.nodes
        phi1 = np.asarray(stars["phi1"])
        inside = np.flatnonzero((nodes[0] < phi1) & (phi1 < nodes[-1]))
        for name, track in zip(COLUMNS[1:], self.hit.track, strict=True):
            misses = np.asarray(stars[name]) - np.interp(phi1, nodes, track)
            line = siegelslopes(misses[inside[:_TILT_STARS]], phi1[inside[:_TILT_STARS]]) if len(inside) > 2 else (0, 0)
            stars[name] -= np.polyval(line, phi1)
        return stars


def _remembered(comparison: Comparison, folder: Path) -> Callable[[Array], Array]:
    """A run asks for the same points each time, so to keep the answers is to keep the run."""

    def log_likelihoods(points: Array) -> Array:
        key = hashlib.sha256(comparison.quiet.tobytes() + points.tobytes()).hexdigest()[:16]
        if (path := folder / _CHECKPOINTS.replace("*", key)).exists():
            return read_arrays(path)["logs"]
        write_arrays(path, logs=(logs := comparison.log_likelihoods(points)))
        return logs

    discard_fragments(folder, _CHECKPOINTS)
    return log_likelihoods


def _sample(comparison: Comparison, folder: Path | None, rng: np.random.Generator) -> tuple[Weighted, list[str]]:
    log_likelihoods = _remembered(comparison, folder) if folder else comparison.log_likelihoods
    generators, runs = rng.spawn(_RUNS), dict[int, evidence.Search]()
    leads: list[Array | None] = [None] * _RUNS

    def advance(share: int, shares: int) -> None:
        for k in range(share, _RUNS, shares):
            if k not in runs:
                runs[k] = evidence.Search(comparison, log_likelihoods, generators[k])
            runs[k].advance(leads[k])

    with progress(_MOST_ROUNDS, "rounds") as report:
        for done in range(1, _MOST_ROUNDS + 1):
            share_out(advance, _RUNS)
            report(done)
            if not (doubts := evidence.doubts(both := [runs[k] for k in range(_RUNS)])):
                break
            leads[:] = evidence.leads(both)
    return evidence.pooled(both), doubts


def _focus(near: tuple[float, float], patch: Patch) -> Array:
    low, high = patch.window
    if np.shape(near) != (2,) or not (near[0] < near[1] and near[0] < high and low < near[1]):
        raise ValueError(f"near must be a rising range of phi1 that overlaps the stars' {low:.1f} to {high:.1f} deg")
    return place_of(np.clip(near, low, high), patch)


def fit(
    stars: Table,
    prior: FlyBys | None = None,
    seed: Seed = 0,
    folder: str | Path | None = None,
    near: tuple[float, float] | None = None,
) -> ImpactFit:
    """The evidence that a subhalo hit a stream in the last 2 Gyr, and its posterior. It takes a minute or several.

    Args:
        stars: Any thin stream's members, as for `fit_stream`.
        prior: Of the subhalo; `FlyBys`' defaults if None.
        seed: The same seed gives the same result, on any number of cores.
        folder: For checkpoints, from which an interrupted fit resumes. They are deleted when it ends.
        near: A range of phi1 in deg, to search alone and in finer detail. The Bayes factor still pays for the whole
            stream, so the range may be chosen by eye.

    Raises:
        ValueError: As `fit_stream` does.
    """
    if not isinstance(prior := prior or FlyBys(), FlyBys):
        raise TypeError(f"prior must be a FlyBys or None, not {type(prior).__name__}")
    members, rng, folder = read_stars(stars), np.random.default_rng(seed), Path(folder) if folder else None
    focus = None if near is None else _focus(near, members.patch)
    entropy = int(rng.integers(2**63))
    with one_thread():
        found = smooth.find(members, entropy)
        quiet, comparison = smooth.describe(found, entropy), Comparison(found, prior, entropy, focus)
        posterior, doubts = _sample(comparison, folder, rng)
        picks = resample(posterior.log_weights, _SAMPLES, rng)
        points, best = posterior.theta[picks], posterior.theta[picks[posterior.log_target[picks].argmax()]]
        hit, tracers = comparison.fitted(best)
        favoured = posterior.log_normaliser > np.log(SLIGHT)
        luck = comparison.luck(points[:_RETRIED]) if favoured else 0.0
        if luck > _MOST_LUCK and posterior.log_normaliser - luck < np.log(STRONG):
            doubts.append(f"{luck:.0f} nats of its evidence are the simulated stars' noise, which leaves it in doubt")
        log_ratios = undiscounted(posterior.log_target[picks] - luck) + comparison.log_quiet - comparison.quiet.max()
        modes = tables.modes(points[:, TIME], points[:, PLACE])
        samples = tables.samples(comparison, widened(comparison, points, rng), log_ratios, modes)
        trials = tables.impacts(comparison, *comparison.trials(_TRIALS, rng))
    samples.meta |= {"N_EFF": posterior.effective_size, "LUCK": luck}
    for path in folder.glob(_CHECKPOINTS) if folder else ():
        path.unlink()
    impact = Impact(*[*tables.impacts(comparison, best[None], np.zeros(1))[0]][:8])
    return ImpactFit(posterior.log_normaliser - luck, tuple(doubts), samples, trials, quiet, impact, hit, tracers)
