"""The file of a stream estimator, and the migrations from its earlier formats."""

from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import torch

from helpers.inference.storage import Tensors, interpreting, read_model, restore, write_model
from helpers.records import CLASS, from_record, to_record
from helpers.stream.checks.guard import Guard
from helpers.stream.model.streams import Stream
from helpers.stream.observing import upgraded_survey
from helpers.stream.prior import ALPHA, NAMES, TIME, W_PERP, Prior
from helpers.stream.survey_network import SurveyNetwork

type Tempering = tuple[tuple[float, float], ...]

FORMAT = 4
_KIND = "stream estimator"
_OLD_FEATURES = {"offsets": "stream.Offsets", "tracks": "stream.Tracks", "paper": "stream.ArcBins"}


def write(
    path: str | Path, model: Stream, prior: Prior, members: Sequence[SurveyNetwork], power: float, tempering: Tempering
) -> None:
    described = ("survey", "features", "architecture", "sample_sizes")
    rows = [
        to_record({name: getattr(member, name) for name in described})
        | {"history": member.history, "provenance": member.provenance}
        for member in members
    ]
    header = to_record({"format": FORMAT, "model": model, "prior": prior, "power": power, "tempering": tempering})
    networks = {str(index): member.network for index, member in enumerate(members)}
    guards = {
        f"guard/{index}/{name}": array
        for index, member in enumerate(members)
        if member.guard
        for name, array in asdict(member.guard).items()
    }
    write_model(path, _KIND, header | {"members": rows}, networks, **guards)


def _upgrade(header: dict[str, Any], tensors: Tensors) -> None:
    """Formats 1 to 3 named no classes, and gave the prior as its box."""
    sides = list(zip(header["prior"]["low"], header["prior"]["high"], strict=True))
    sides[:W_PERP] = [(10**low, 10**high) for low, high in sides[:W_PERP]]
    ranges: dict[str, Any] = dict(zip((*NAMES[:ALPHA], "time", "phi1"), sides[:ALPHA] + sides[TIME:], strict=False))
    header |= to_record({"model": Stream(**header["model"]), "prior": Prior(**ranges)})
    for index, member in enumerate(header["members"]):
        member["survey"] = upgraded_survey(member["survey"])
        member["features"][CLASS] = _OLD_FEATURES[member["features"].pop("kind")]
        member["architecture"][CLASS] = "inference.Architecture"
        if header["format"] == 1 and (widening := f"{index}/widening") in tensors:
            # One number widened every component of every factor.
            tensors[widening] = tensors[widening] * torch.tensor([[1], [0]]).expand(2, len(sides))


def _member(saved: dict[str, Any], tensors: Tensors, index: int) -> SurveyNetwork:
    survey, features, architecture = (from_record(saved[name]) for name in ("survey", "features", "architecture"))
    names = [f"guard/{index}/{field.name}" for field in fields(Guard)]
    guard = Guard(*(tensors[name].numpy() for name in names)) if names[0] in tensors else None
    network, sizes = restore(architecture, tensors, str(index)), tuple(saved["sample_sizes"])
    return SurveyNetwork(survey, features, architecture, network, sizes, saved["history"], saved["provenance"], guard)


def read(path: str | Path) -> tuple[Stream, Prior, tuple[SurveyNetwork, ...], float, Tempering]:
    header, tensors = read_model(path, _KIND, FORMAT)
    with interpreting(path):
        if header["format"] < 4:
            _upgrade(header, tensors)
        members = tuple(_member(saved, tensors, index) for index, saved in enumerate(header["members"]))
        model, prior = from_record(header["model"]), from_record(header["prior"])
        return model, prior, members, header["power"], tuple(map(tuple, header["tempering"]))
