"""One execution of a notebook, and whether its last one still stands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from helpers.files import read_json, write_json
from helpers.pipeline.building import notebooks
from helpers.pipeline.recipes import Recipe, differences, make_recipe
from helpers.pipeline.results import Result
from helpers.pipeline.run import Run


def page_sources(*parts: str) -> tuple[str, ...]:
    """An edit to one of these runs a part's notebooks again, over whatever stored results still stand."""
    folders = ("dynamics", "survey", "inference", "plots", *parts)
    data = (pattern for part in parts for pattern in (f"{part}/**/*.toml", f"estimators/{part}*.safetensors"))
    return "*.py", "plots/*.mplstyle", "pipeline/*.py", *(f"{folder}/**/*.py" for folder in folders), *data


def numbered(run: Run, name: str) -> str:
    """The file of the notebook that is called ``<folder>/<name>`` but for its place in the reading order."""
    folder, stem = name.split("/")
    found = sorted((run.source("notebooks") / folder).glob(f"[0-9]*_{stem}.py"))
    return f"{folder}/{found[0].name}" if found else f"{name}.py"


@dataclass(frozen=True)
class Job:
    """A notebook and its parameters, which together make one page."""

    page: str  # its place in the book, with no suffix
    notebook: str  # under notebooks/
    parameters: Mapping[str, Any]
    sources: tuple[str, ...]  # globs within the package
    settings: Mapping[str, Any] = field(default_factory=dict)  # what it takes from the profile
    reads: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    subtitle: str = ""
    trained: bool = False  # its page shows trained networks, and so carries the profile's caveat
    every_core: bool = False
    remote: bool = False  # with a cluster, it only waits for a worker
    seconds: float = 10.0  # a guess, for the time left and for starting long jobs first

    def source(self, run: Run) -> Path:
        return notebooks.latest(run.source("notebooks") / self.notebook)

    def folder(self, run: Run) -> Path:
        return run.folder / "pages" / self.page.replace("/", "-")

    def record(self, run: Run) -> dict[str, Any] | None:
        return read_json(self.folder(run) / "page.json")

    def recipe(self, run: Run) -> Recipe:
        inputs = {name: run.current(name).key for name in self.reads}
        recipe = make_recipe({**self.settings, **self.parameters}, inputs, self.sources)
        recipe["sources"][f"the code of {self.notebook}"] = notebooks.code_digest(self.source(run))
        return recipe

    def why_stale(self, run: Run, recipe: Recipe) -> list[str]:
        """The reasons to run it again; none if its page and its results stand."""
        record = self.record(run)
        if record is None or read_json(self.folder(run) / "executed.ipynb") is None:
            return ["it has not run to the end yet"]
        found = {name: Result.find(run.folder, name) for name in self.writes}
        return differences(record["recipe"], recipe) or [
            f"{name} is missing or damaged" if result is None else f"{name} was replaced"
            for name, result in found.items()
            if result is None or result.key != record["results"].get(name)
        ]

    def forget(self, run: Run) -> None:
        """Drop the last execution, so that an interrupted one cannot pass for it."""
        for name in ("page.json", "executed.ipynb", "progress.json"):
            (self.folder(run) / name).unlink(missing_ok=True)

    def remember(self, run: Run, recipe: Recipe, seconds: float) -> None:
        results = {name: run.current(name).key for name in self.writes}
        write_json(self.folder(run) / "page.json", {"recipe": recipe, "results": results, "seconds": seconds})
