"""What a survey reports, as a table with units; and such a table as a sample again."""

import json
from dataclasses import asdict

import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, Table, vstack

from helpers.inputs import Seed
from helpers.stream.model.simulator import model_of
from helpers.stream.model.streams import Stream
from helpers.stream.scenarios import Survey, surveys_of
from helpers.survey import random_samples
from helpers.survey.frames import Sun as Sun
from helpers.survey.measuring import draw_varied, measure, select
from helpers.survey.stars import COLUMNS, DISTANCE, UNITS, Sample, in_window
from helpers.survey.tables import read_columns


def _as_masked_table(sample: Sample) -> Table:
    assert sample.errors is not None
    table, missing = Table(list(sample.values[:DISTANCE]), names=COLUMNS[:DISTANCE]), np.isnan(sample.values)
    for suffix, rows in (("", sample.values), ("_error", sample.errors)):
        for row, name in list(enumerate(COLUMNS))[DISTANCE:]:
            table[name + suffix] = MaskedColumn(rows[row], mask=missing[row])
    for column in table.itercols():
        column.unit = UNITS[column.name.removesuffix("_error")]
    return table


def _as_table(sample: Sample, survey: Survey) -> Table:
    columns = {name: sample.values[COLUMNS.index(name)] << UNITS[name] for name in survey.columns}
    if sample.errors is not None:
        columns |= {f"{name}_error": sample.errors[COLUMNS.index(name)] << UNITS[name] for name in survey.noisy_columns}
    if {"pm1", "pm2"} <= set(survey.noisy_columns):
        columns["pm1_pm2_corr"] = sample.pm_correlation
    if sample.magnitudes is not None:
        columns["g"], columns["r"] = sample.magnitudes.astype(float) << u.mag
    return Table(columns, copy=False)


def observe(stars: Table, scenario: str | Survey, seed: Seed = None, *, model: Stream | None = None) -> Table:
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
    surveys = (scenario,) if isinstance(scenario, Survey) else surveys_of(scenario)
    model = model or model_of(stars)
    rng = np.random.default_rng(seed)
    inside = in_window(read_columns(stars, {name for survey in surveys for name in survey.columns}), model)
    if inside.shape[1] == 0:
        raise ValueError(f"no star has phi1 in the window from {model.window[0]:g} to {model.window[1]:g} deg")
    if any(survey.n_stars for survey in surveys):
        inside = inside.take(rng.permutation(inside.shape[1]), axis=1)

    tables = [
        _as_masked_table(draw_varied(inside, survey, model, rng, random_samples.SIZES[0]))
        if survey.varied
        else _as_table(measure(select(inside, survey), survey, model, rng), survey)
        for survey in surveys
    ]
    if len(tables) > 1:
        for table, survey in zip(tables, surveys, strict=True):
            table["survey"] = survey.name
    seen = vstack(tables) if len(tables) > 1 else tables[0]
    seen.meta = {**stars.meta, "SURVEYS": json.dumps([asdict(survey) for survey in surveys])}
    return seen


def surveys_in(seen: Table) -> list[Survey]:
    """The surveys that `observe` made a table with; none for a table from elsewhere."""
    return [Survey(**fields) for fields in json.loads(seen.meta.get("SURVEYS", "[]"))]


def read_sample(seen: Table, survey: Survey, model: Stream) -> Sample:
    """The stars in the window, from a table that has ``survey``'s columns and errors."""
    values = read_columns(seen, survey.columns)
    if not survey.noisy_columns:
        return Sample(in_window(values, model))
    errors = read_columns(seen, survey.noisy_columns, suffix="_error")
    for name in survey.noisy_columns:
        if (errors[COLUMNS.index(name)] < 0).any():
            raise ValueError(f"column '{name}_error' has negative values")
    both = in_window(np.vstack([values, errors]), model)
    return Sample(both[:6], both[6:])
