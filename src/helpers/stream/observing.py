"""What a survey reports of a simulated stream, as a table with units; and such a table as a sample again."""

import json
from typing import Any

import numpy as np
from astropy.table import Table, vstack

from helpers.inputs import Seed
from helpers.records import CLASS, to_record
from helpers.stream.model.simulator import model_of
from helpers.stream.model.streams import Stream
from helpers.stream.scenarios import surveys_of
from helpers.survey.frames import Sun as Sun
from helpers.survey.models import RandomSurvey, SurveyModel
from helpers.survey.models import Survey as Survey
from helpers.survey.nuisances import Nuisances
from helpers.survey.stars import COLUMNS, Sample, in_window
from helpers.survey.tables import read_observables


def observe(stars: Table, scenario: str | SurveyModel, seed: Seed = None, *, model: Stream | None = None) -> Table:
    """See simulated stars as a survey would.

    Args:
        stars: A table like those of `simulate`.
        scenario: A name from `SCENARIOS`, or a `Survey` of your own.
        seed: Sets the sample, the magnitudes and the noise.
        model: The stream. By default it is the one that the table was simulated from.

    Returns:
        The survey's columns, an ``<name>_error`` for each noisy one, and g and r where the survey has
        a depth. A window with too few stars gives them all. ``future_combined`` stacks two samples with
        no star in common, and its ``survey`` column tells them apart. ``flexible`` and ``real_stream``
        draw a survey at random, as their training does, and mask what it does not measure.
    """
    surveys: Any = (scenario,) if isinstance(scenario, SurveyModel) else surveys_of(scenario)
    model = model or model_of(stars)
    rng = np.random.default_rng(seed)
    inside = in_window(read_observables(stars, {name for survey in surveys for name in survey.columns}), model)
    if inside.shape[1] == 0:
        raise ValueError(f"no star has phi1 in the window from {model.window[0]:g} to {model.window[1]:g} deg")
    if any(isinstance(survey, Survey) and survey.n_stars for survey in surveys):
        inside = inside.take(rng.permutation(inside.shape[1]), axis=1)

    tables = [survey.table(survey.samples(inside, model, rng)[0]) for survey in surveys]
    if len(tables) > 1:
        for table, survey in zip(tables, surveys, strict=True):
            table["survey"] = survey.name
    seen = vstack(tables) if len(tables) > 1 else tables[0]
    seen.meta = {**stars.meta, "SURVEYS": json.dumps(to_record(surveys))}
    return seen


def upgraded_survey(record: dict[str, Any]) -> dict[str, Any]:
    """A survey's record as it is now. Up to release 0.3 it named no class, and two flags stood for the random ones."""
    if CLASS in record:
        return record
    fields = {name: value for name, value in record.items() if name not in ("varied", "realistic")}
    nuisances = Nuisances() if record.get("realistic") else None
    return dict(
        to_record(RandomSurvey(record["name"], nuisances=nuisances) if record.get("varied") else Survey(**fields))
    )


def surveys_in(seen: Table) -> list[dict[str, Any]]:
    """The records of the surveys that `observe` made a table with; none for a table from elsewhere."""
    return [upgraded_survey(record) for record in json.loads(seen.meta.get("SURVEYS", "[]"))]


def read_sample(seen: Table, survey: Survey, model: Stream) -> Sample:
    """A table's stars in the window, as plain arrays.

    Args:
        seen: It has the survey's columns and errors, as those of `observe` do.
        survey: Says which to read.
        model: The stream, which has the window.
    """
    values = read_observables(seen, survey.columns)
    if not survey.noisy_columns:
        return Sample(in_window(values, model))
    errors = read_observables(seen, survey.noisy_columns, suffix="_error")
    for name in survey.noisy_columns:
        if (errors[COLUMNS.index(name)] < 0).any():
            raise ValueError(f"column '{name}_error' has negative values")
    both = in_window(np.vstack([values, errors]), model)
    return Sample(both[:6], both[6:])
