"""The estimators that come with the package."""

from dataclasses import replace
from functools import cache
from pathlib import Path

from helpers.inference.storage import SHIPPED
from helpers.stream.estimator import Estimator
from helpers.stream.scenarios import SCENARIOS


def shipped_path(scenario: str) -> Path:
    return SHIPPED / f"stream-{scenario}.safetensors"


def shipped_scenarios() -> list[str]:
    files = set(SHIPPED.glob("stream-*.safetensors"))
    return [name for name in SCENARIOS if shipped_path(name) in files]


def ship(estimator: Estimator, scenario: str) -> None:
    """Put an estimator into the package. One of several surveys goes without their networks."""
    (estimator if len(estimator.members) == 1 else replace(estimator, members=())).save(shipped_path(scenario))


def load_estimator(path: str | Path) -> Estimator:
    """Open an estimator. Its file holds arrays and JSON, and runs no code.

    Args:
        path: A scenario's name, for the one that comes with the package; or a file that `Estimator.save` wrote. If it
            was made with classes of your own, define or import them first.
    """
    if path in shipped_scenarios():
        path = shipped_path(str(path))
    elif str(path).isidentifier() and not Path(path).exists():
        raise ValueError(
            f"no estimator comes for {str(path)!r}; give a file, or one of {', '.join(shipped_scenarios())}"
        )
    if (estimator := Estimator.load(path)).members:
        return estimator
    # The shipped file of a scenario of several surveys leaves the networks to theirs, and so does a copy of it.
    for name in (name for name in shipped_scenarios() if len(SCENARIOS[name]) > 1):
        if Estimator.load(shipped_path(name)) == estimator:
            return replace(estimator, members=tuple(load_estimator(each.name).members[0] for each in SCENARIOS[name]))
    raise ValueError(f"{path} holds no networks, and was tempered for others than those that come with this release")


#: `load_estimator`, once for each name.
shipped = cache(load_estimator)
