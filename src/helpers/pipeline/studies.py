"""Experiments too long for a build. Each is a notebook, whose small result is kept in git and plotted by the book."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from helpers.files import atomic
from helpers.pipeline.building.jobs import Job, page_sources
from helpers.pipeline.building.status import commit, processor
from helpers.pipeline.run import Run
from helpers.pipeline.sources import digest

FORMAT = 1
#: Studies take their networks' sizes from this profile, and keep their work in its folder.
PROFILE = "full"


def _file(name: str) -> str:
    return f"data/studies/{name}.json"


def jobs(run: Run, names: Sequence[str] = ()) -> list[Job]:
    """Those named; by default, all."""
    known = sorted(path.stem for path in (run.source("notebooks") / "studies").glob("*.py"))
    if unknown := set(names) - set(known):
        raise ValueError(f"unknown study {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    return [
        Job(f"studies/{name}", f"studies/{name}.py", {}, page_sources("stream"), every_core=True, seconds=1200)
        for name in names or known
    ]


def digests(run: Run, *names: str) -> dict[str, str]:
    """Settings for a page that shows these studies, so that it is made again when they are."""
    return {f"the {name} study": digest(run.source(_file(name)).read_bytes()) for name in names}


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    return float(f"{value:.6g}") if isinstance(value, float) else value


class Study(NamedTuple):
    """A long experiment's stored result."""

    #: Its notebook's.
    name: str
    #: The commit that it was run at.
    commit: str
    #: The processor that it was run on.
    processor: str
    #: The notebook's parameters, its seeds among them.
    settings: dict[str, Any]
    #: Its cost.
    core_seconds: float
    #: One for each run or trial.
    rows: list[dict[str, Any]]

    def where(self, **wanted: Any) -> list[dict[str, Any]]:
        """The rows that have all the ``wanted`` values."""
        return [row for row in self.rows if wanted.items() <= row.items()]

    @property
    def origin(self) -> str:
        """A sentence for the page that shows it."""
        return (
            f"From `make studies STUDIES={self.name}`, which took {self.core_seconds / 60:.0f} core-minutes "
            f"({self.processor}) at commit {self.commit}, with seed {self.settings['seed']}."
        )


def save_study(name: str, rows: Sequence[Mapping[str, Any]], core_seconds: float, **settings: Any) -> None:
    """Write ``data/studies/<name>.json``, with a line for each row.

    Args:
        name: The study's notebook's.
        rows: Dicts of numbers, text and arrays. Numbers keep six figures.
        core_seconds: What it cost.
        **settings: The notebook's parameters. ``seed`` must be among them.
    """
    run = Run(PROFILE)
    study = Study(name, commit(run), processor(), settings, core_seconds, [])
    header = json.dumps(_plain({"format": FORMAT, **study._asdict()})).removesuffix("]}")
    with atomic(run.root / _file(name)) as scratch:
        scratch.write_text(header + "\n" + ",\n".join(json.dumps(_plain(row)) for row in rows) + "\n]}\n")


def load_study(name: str) -> Study:
    """The study of that ``name``: the project's own, or else the one that came with the package."""
    saved = json.loads(Run(PROFILE).source(_file(name)).read_text())
    if (version := saved.pop("format")) != FORMAT:
        raise ValueError(f"{_file(name)} has format {version}, and this release reads format {FORMAT}")
    return Study(**saved)
