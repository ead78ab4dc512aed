"""Trained networks, with all that it takes to turn a table of stars into a posterior."""

from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from astropy.table import Table

from helpers.dynamics.units import Array
from helpers.inference.networks.architecture import Architecture
from helpers.inference.posterior import Density, NetworkDensity
from helpers.inference.product import Product
from helpers.inference.storage import SHIPPED, Tensors, interpreting, read_model, restore, write_model
from helpers.stream.aimed_simulations import LookAlikes, Part
from helpers.stream.checks.guard import Guard
from helpers.stream.features.offsets import describe, from_description
from helpers.stream.model.simulator import model_of
from helpers.stream.model.sites import Sites
from helpers.stream.model.streams import Stream
from helpers.stream.posterior import Posterior
from helpers.stream.prior import Prior
from helpers.stream.scenarios import SCENARIOS, Survey
from helpers.stream.survey_network import SurveyNetwork

#: The version of the file that `Estimator.save` writes.
FORMAT = 3
_KIND = "stream estimator"


@dataclass(frozen=True)
class Estimator:
    """Turns one scenario's observations into posteriors. It has a member for each of the scenario's surveys."""

    model: Stream
    prior: Prior
    members: tuple[SurveyNetwork, ...]
    #: What the product of several members' posteriors is tempered by; at 1 it is the paper's Eq. 5.1.
    power: float = 1.0
    #: That product's 68% coverage on validation streams at each power tried, as (power, coverage) pairs.
    tempering: tuple[tuple[float, float], ...] = ()

    def posterior(self, seen: Table) -> Posterior:
        """The posterior for a table like those of `observe`.

        ``flexible`` and ``real_stream`` also take those of `read_catalog`: any columns, with blanks and errors.

        Raises:
            ValueError: If its simulations could not have made the table: another survey or stream, far more or fewer
                stars, a track far from any of theirs, or more scatter than an impact gives. The message says which.
        """
        if not isinstance(seen, Table):
            raise TypeError(f"expected an astropy Table, not {type(seen).__name__}")
        ours, theirs = asdict(self.model), asdict(model_of(seen, default=self.model))
        inferred = ("impact_time", "impact_azimuth") if self.prior.timed else ()
        if different := [name for name in ours if ours[name] != theirs[name] and name not in inferred]:
            raise ValueError(
                f"these stars were simulated from another stream: its {', '.join(different)} is not the estimator's. "
                'To see what a wrong model makes of them, delete their meta["STREAM"]'
            )
        parts = [
            Part(member.survey, member.features, *member.summarise(self._rows_for(member, seen), self.model))
            for member in self.members
        ]
        sites = Sites(self.model, self.prior)
        for member, part in zip(self.members, parts, strict=True):
            member.check_scatter(part.sample, part.features, sites)
        look_alikes = None if self.members[0].survey.varied else LookAlikes(self.model, parts, self.density)
        return Posterior(self.density(*(part.features for part in parts)), sites, look_alikes)

    def _rows_for(self, member: SurveyNetwork, seen: Table) -> Table:
        if member.survey.varied:
            return seen
        labels = np.asarray(seen["survey"] if "survey" in seen.columns else [], str)
        if np.isin(
            labels, [*SCENARIOS, *(each.survey.name for each in self.members)]
        ).any():  # else it is the user's own
            return seen[labels == member.survey.name]
        if len(self.members) > 1:
            names = " or ".join(repr(member.survey.name) for member in self.members)
            raise ValueError(f"the table has no column 'survey' that says whether each star is from {names}")
        return seen

    def density(self, *features: Array, rough: bool = False) -> Density:
        """The posterior on plain arrays, from each member's features. Several are combined as a `Product`."""
        factors = [
            NetworkDensity(member.network, each, self.prior)
            for member, each in zip(self.members, features, strict=True)
        ]
        return factors[0] if len(factors) == 1 else Product(factors, self.power, rough)

    def save(self, path: str | Path) -> None:
        """Write one safetensors file, which describes itself."""
        members = [
            {
                "survey": asdict(member.survey),
                "features": describe(member.features),
                "architecture": asdict(member.architecture),
                "sample_sizes": member.sample_sizes,
                "history": member.history,
                "provenance": member.provenance,
            }
            for member in self.members
        ]
        header = {
            "format": FORMAT,
            "model": asdict(self.model),
            "prior": asdict(self.prior),
            "members": members,
            "power": self.power,
            "tempering": self.tempering,
        }
        networks = {str(index): member.network for index, member in enumerate(self.members)}
        guards = {
            f"guard/{index}/{name}": array
            for index, member in enumerate(self.members)
            if member.guard
            for name, array in asdict(member.guard).items()
        }
        write_model(path, _KIND, header, networks, **guards)


def shipped_path(scenario: str) -> Path:
    return SHIPPED / f"stream-{scenario}.safetensors"


def shipped_scenarios() -> list[str]:
    """Those whose estimators come with the package."""
    return [name for name in SCENARIOS if shipped_path(name).exists()]


def _guard(tensors: Tensors, index: int) -> Guard | None:
    names = [f"guard/{index}/{field.name}" for field in fields(Guard)]
    return Guard(*(tensors[name].numpy() for name in names)) if names[0] in tensors else None


def load_estimator(path: str | Path) -> Estimator:
    """Open the estimator that comes with the package, by its scenario's name, or one that a run saved, by its path.

    The file holds arrays and JSON, and runs no code.
    """
    if path in shipped_scenarios():
        path = shipped_path(str(path))
    elif str(path).isidentifier() and not Path(path).exists():
        raise ValueError(
            f"no estimator comes for {str(path)!r}; give a file, or one of {', '.join(shipped_scenarios())}"
        )
    header, tensors = read_model(path, _KIND, FORMAT)
    with interpreting(path):
        estimator = _parse(header, tensors)
    return estimator if estimator.members else _with_shipped_members(estimator, path)


def _with_shipped_members(estimator: Estimator, path: str | Path) -> Estimator:
    """The shipped file of a scenario of several surveys leaves the networks to theirs, and so does a copy of it."""
    for name in (name for name in shipped_scenarios() if len(SCENARIOS[name]) > 1):
        if _parse(*read_model(shipped_path(name), _KIND, FORMAT)) == estimator:
            return replace(estimator, members=tuple(load_estimator(each.name).members[0] for each in SCENARIOS[name]))
    raise ValueError(f"{path} holds no networks, and was tempered for others than those that come with this release")


#: `load_estimator`, once for each name.
shipped = cache(load_estimator)


def _parse(header: dict[str, Any], tensors: Tensors) -> Estimator:
    members = []
    for index, saved in enumerate(header["members"]):
        architecture = Architecture(**saved["architecture"])
        survey, features = Survey(**saved["survey"]), from_description(**saved["features"])
        if header["format"] == 1 and (widening := f"{index}/widening") in tensors:
            # One number widened every component of every factor.
            tensors[widening] = tensors[widening] * torch.tensor([[1], [0]]).expand(2, len(architecture.periodic))
        members.append(
            SurveyNetwork(
                survey,
                features,
                architecture,
                restore(architecture, tensors, str(index)),
                tuple(saved["sample_sizes"]),
                saved["history"],
                saved["provenance"],
                _guard(tensors, index),
            )
        )
    model, prior, tempering = (
        Stream(**header["model"]),
        Prior(**header["prior"]),
        tuple(map(tuple, header["tempering"])),
    )
    return Estimator(model, prior, tuple(members), header["power"], tempering)
