"""The stream with no impact that best fits some members."""

from typing import NamedTuple

import numpy as np
from astropy.table import Table

from helpers.inference.threads import one_thread
from helpers.inputs import Seed
from helpers.progress import progress
from helpers.stream.fitting.fitted_stream import FittedStream
from helpers.stream.fitting.judge import BEND_SCALES, Judge
from helpers.stream.fitting.stars import Stars, read_stars
from helpers.stream.fitting.templates import PLACES, Template, nodes_of, stream_on, trial_templates
from helpers.stream.fitting.track import Track, TrackFitter
from helpers.stream.model.simulator import simulate_array
from helpers.stream.model.streams import Stream
from helpers.survey.stars import PHI1

_FINAL_STARS, _MOST_RANKED = 40_000, 3000
_LIGHT = 5e4  # Msun


class Progenitor(NamedTuple):
    log_evidence: float
    phi1: float
    mass: float
    age: float

    @property
    def heavy(self) -> bool:
        """A heavy one's wide stream may be the best guess with no impact, and wrong with one."""
        return self.mass > _LIGHT


class Smooth(NamedTuple):
    """The fitted line, and the best light and the best heavy progenitor at each place along it."""

    stars: Stars
    track: Track
    progenitors: list[Progenitor]

    def model(self, progenitor: Progenitor) -> Stream:
        return stream_on(self.track, self.stars.patch, *progenitor[1:])


def _progenitors(stars: Stars, track: Track, seed: int) -> list[Progenitor]:
    judge, found = Judge(stars, track, _MOST_RANKED), []
    places = stars.patch.window[0] + PLACES * np.ptp(stars.patch.window)
    places = places[(track.line.points[PHI1, 0] <= places) & (places <= track.line.points[PHI1, -1])].tolist()
    with progress(len(places), "places") as report:
        for done, phi1 in enumerate(places, 1):
            trials = [
                Progenitor(judge(template).best.log_evidence, phi1, model.mass, model.age)
                for model, template in trial_templates(track, stars.patch, phi1, seed)
            ]
            for heavy in (False, True):
                found += sorted(each for each in trials if each.heavy == heavy)[-1:]
            report(done)
    if not found:
        raise ValueError(
            "no progenitor on the orbit that best fits these stars leaves a stream among them. Are they one stream's, "
            "with proper motions and velocities as they were observed, and in the usual units?"
        )
    return found


def _best(smooth: Smooth, seed: int) -> tuple[Stream, Template]:
    model = smooth.model(max(smooth.progenitors))
    stars = simulate_array(None, _FINAL_STARS, np.random.default_rng(seed), model)
    return model, Template.of(stars, smooth.track.line, model)


def find(stars: Stars, seed: int) -> Smooth:
    fitter = TrackFitter(stars)
    track = fitter.first()
    first = Smooth(stars, track, _progenitors(stars, track, seed))
    # A stream lies a little off its progenitor's orbit, so the orbit must miss the stars by as much.
    return first._replace(track=fitter.refit(track, nodes_of(stars.patch), _best(first, seed)[1].mean))


def describe(smooth: Smooth, seed: int) -> FittedStream:
    judge, (model, template) = Judge(smooth.stars, smooth.track), _best(smooth, seed)
    best = max((judge(template, scale) for scale in BEND_SCALES), key=lambda each: each.best.log_evidence)
    return FittedStream.of(model, smooth.track.line, template, best, judge)


def fit_stream(stars: Table, seed: Seed = 0) -> FittedStream:
    """Find the stream with no impact that best fits some members: its frame, Galaxy, progenitor and smooth offsets.

    Args:
        stars: 20 to 100,000 members of one thin stream, at least ten of them with proper motions. Any value but a
            position may be missing. It is a table from `read_catalog` or `observe`, whose frame is kept; or one with
            ``ra``, ``dec``, ``pmra`` and ``pmdec``, and any of ``distance``, ``vr``, the ``_error`` of each,
            ``pmra_pmdec_corr`` and ``membership``.
        seed: Sets the simulated stars.

    Raises:
        ValueError: If the stars are too few, or no orbit through them makes a stream. A poor fit is returned, and
            its `FittedStream.problems` say what is wrong.
    """
    members, entropy = read_stars(stars), int(np.random.default_rng(seed).integers(2**63))
    with one_thread():
        return describe(find(members, entropy), entropy)
