"""The observing scenarios, by name."""

import tomllib
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from helpers.survey.models import RandomSurvey, Survey, SurveyModel
from helpers.survey.nuisances import Nuisances


def _survey(name: str, random: bool = False, nuisances: dict[str, Any] | None = None, **fields: Any) -> SurveyModel:
    kind = RandomSurvey if random else Survey
    return kind(name, nuisances=None if nuisances is None else Nuisances(**nuisances), **fields)


_TABLES = tomllib.loads((files(__package__) / "scenarios.toml").read_text())

#: The survey of each scenario that has a network of its own.
SURVEYS: dict[str, Any] = {name: _survey(name, **table) for name, table in _TABLES.items() if "parts" not in table}
#: Every scenario, and the surveys that it is made of.
SCENARIOS = {name: tuple(SURVEYS[part] for part in table.get("parts", [name])) for name, table in _TABLES.items()}
#: The names of the paper's scenarios.
PAPER_SCENARIOS = [*(f"ideal_{n}d" for n in (6, 5, 3, 2)), "present_6d", "future_2d", "future_6d", "future_combined"]


def surveys_of(scenario: str) -> tuple[Any, ...]:
    if scenario not in SCENARIOS:
        raise ValueError(f"unknown scenario {scenario!r}; choose from {', '.join(SCENARIOS)}")
    return SCENARIOS[scenario]


def with_parts(scenarios: Sequence[str] | None = None) -> list[str]:
    """The names of some scenarios and of those that they are made of, in the book's order.

    Args:
        scenarios: Their names. None stands for all whose samples have one size.
    """
    scenarios = scenarios or [name for name, surveys in SCENARIOS.items() if isinstance(surveys[0], Survey)]
    wanted = {*scenarios, *(survey.name for scenario in scenarios for survey in surveys_of(scenario))}
    return [name for name in SCENARIOS if name in wanted]
