"""What `fit_stream` finds: a stream that can be saved and simulated, and whether it describes the stars."""

import json
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.files import write_json
from helpers.inference.storage import interpreting
from helpers.inputs import Seed
from helpers.records import Saved, from_record, to_record
from helpers.stream.fitting.freedom import OWN
from helpers.stream.fitting.judge import Judge, Judgement
from helpers.stream.fitting.likelihood import HOT, HOT_WIDTH, WIDTHS
from helpers.stream.fitting.templates import Template, nodes_of
from helpers.stream.fitting.track import Line, in_observables
from helpers.stream.model.impact import Impact
from helpers.stream.model.simulator import simulate
from helpers.stream.model.streams import Stream
from helpers.survey.stars import COLUMNS, DISTANCE, UNITS

#: The version of the file that `FittedStream.save` writes.
FORMAT = 1
_KIND = "fitted stream"
# The most that a thin stream has. Each is across it in kpc, a share of its distance, and three velocities in km/s.
_MOST_OFFSET, _MOST_WIDTH = (0.5, 0.2, 18.0, 18.0, 18.0), (0.3, 0.2, 12.0, 12.0, 12.0)
_MOST_FOREIGN = 0.25


@dataclass(frozen=True, eq=False)
class FittedStream(Saved):
    """A stream that was fitted to its members. `fit_stream` makes one.

    Its arrays of shape (5, nodes) have rows of phi2, distance, pm1, pm2 and vr, in the units of `survey.UNITS`.
    """

    FILE = "stream.json"

    #: The frame, the window, the progenitor and the Galaxy. Alone, it makes stars without the `offsets`.
    model: Stream
    #: The mean track at the `nodes`, with the offsets.
    track: Array
    #: What the stars need added to the model's own track.
    offsets: Array
    #: The part of them that no change of the orbit or the Galaxy gives.
    bends: Array
    #: The cold stars' standard deviations, without their errors.
    widths: Array
    #: The model's own.
    model_widths: Array
    #: The share of the members that are hot, and so 3.5 times as wide.
    hot_share: float
    #: Shape (3, n): the chance that each row of the table is a cold member, a hot one, or an interloper.
    kinds: Array
    #: Of each row's other observables, given its phi1.
    log_likelihoods: Array
    #: For each thing that was done to some values before the fit, in words, which rows they are in.
    changes: dict[str, list[int]]

    @classmethod
    def of(cls, model: Stream, line: Line, template: Template, fit: Judgement, judge: Judge) -> Self:
        """From a ``model``'s ``template`` about a ``line``, the ``fit`` of its freedom, and the ``judge`` of it."""
        prior, best = fit
        bends = np.matvec(prior.shapes[:WIDTHS, :, :OWN], best.terms[:WIDTHS, :OWN])
        offsets, widths = best.fields[:WIDTHS], np.exp(best.fields[WIDTHS:HOT])
        track = line.at(nodes_of(model)) + template.mean + offsets
        stars = np.full((4, judge.n_stars), np.nan)
        stars[:, judge.rows] = *best.kinds, (1 - best.kinds.sum(axis=0)).clip(0, 1), best.logs
        hot_share = float(1 / (1 + np.exp(-best.fields[HOT, 0])))
        return cls(model, track, offsets, bends, widths, template.widths, hot_share, stars[:3], stars[3], judge.changes)

    @property
    def nodes(self) -> Array:
        """Their phi1 in deg, evenly across the window."""
        return np.linspace(self.model.window[0], self.model.window[1], self.track.shape[1])

    def problems(self) -> list[str]:
        """Each sign that the model does not describe the stars, in words. Claim nothing from a fit that has any."""
        found = []
        if (foreign := np.nanmean(self.kinds[2])) > _MOST_FOREIGN:
            found.append(f"{foreign:.0%} of the stars are far from the fitted stream")
        for what, values, most in (
            ("its {} lies {:.2g} {} off the best orbit's", self.bends, _MOST_OFFSET),
            ("its spread in {} is {:.2g} {}, more than a thin stream's", self.widths, _MOST_WIDTH),
        ):
            sizes, limits = (np.sqrt(np.mean(each**2, axis=1)) for each in (values, self._sizes(most)))
            found += [
                what.format(name, size, UNITS[name])
                for name, size, limit in zip(COLUMNS[1:], sizes, limits, strict=True)
                if size > limit
            ]
        return found

    def _sizes(self, physical: tuple[float, ...]) -> Array:
        return in_observables(physical, self.track[DISTANCE - 1])

    def simulate(self, impact: Impact | list[Impact] | None = None, n_stars: int = 12_000, seed: Seed = None) -> Table:
        """Stars like the members, before any errors: the `model`'s, with the offsets, the widths and the hot stars.

        Args:
            impact: As for `simulate`. Each needs its own time and phi1.
            n_stars: How many to release. Some fall outside the window, where the offsets are those at its ends.
            seed: Sets the stars.
        """
        rng = np.random.default_rng(seed)
        stars = simulate(impact, n_stars, rng, model=self.model)
        scale = np.where(rng.random(len(stars)) < self.hot_share, HOT_WIDTH, 1)
        for name, *rows in zip(COLUMNS[1:], self.offsets, self.widths, self.model_widths, strict=True):
            offset, width, own = (np.interp(stars["phi1"], self.nodes, row) for row in rows)
            extra = np.sqrt(np.maximum((scale * width) ** 2 - own**2, 0))
            stars[name] += offset + extra * rng.standard_normal(len(stars))
        return stars

    def save(self, path: str | Path) -> None:
        """Write one JSON file at ``path``."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        plain = {name: each.tolist() if isinstance(each, np.ndarray) else each for name, each in values.items()}
        write_json(Path(path), {"kind": _KIND, "format": FORMAT} | to_record(plain))

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """What `save` wrote at ``path``. It runs no code."""
        content = Path(path).read_bytes()
        with interpreting(path):
            saved: dict[str, Any] = json.loads(content)
            if saved.pop("kind", None) != _KIND:
                raise ValueError(f"{path} is not a {_KIND}")
            if (version := saved.pop("format")) > FORMAT:
                raise ValueError(f"{path} has format {version}, and this release reads up to {FORMAT}; upgrade it")
            values = from_record(saved)
            return cls(**values | {name: np.array(each, float) for name, each in values.items() if type(each) is list})
