"""Stored results, at ``data/runs/<profile>/<name>/<key>/``.

A new recipe gets a new folder, so trying a parameter loses nothing, and going back costs nothing.
The link ``current`` points at the folder that later stages read.
"""

import copy
import time
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from helpers.files import atomic, discard_fragments, read_arrays, read_json, write_arrays, write_json
from helpers.pipeline.recipes import Recipe, key_of, make_recipe

FORMAT = 1
_MARKS = ("data/profiles.toml", "book/_toc.yml")
_RECORD, _ARRAYS = "result.json", "arrays.npz"

_INSTALLED = Path(__file__).parents[1] / "project"
#: The notebooks, pages and profiles that came with the package: inside it in a wheel, and about it in a checkout.
PROJECT = _INSTALLED if _INSTALLED.exists() else Path(__file__).parents[3]


class Result:
    """A folder of files, made by one recipe."""

    def __init__(self, name: str, folder: Path, recipe: Recipe) -> None:
        self.name, self.folder, self.recipe = name, folder, recipe
        self._opened = time.monotonic()

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def record(self) -> dict[str, Any] | None:
        record = read_json(self.folder / _RECORD)
        if record and record["format"] != FORMAT:
            raise ValueError(f"{self.folder} has format {record['format']}, and this release reads format {FORMAT}")
        return record

    def damaged(self) -> list[Path]:
        """The files that have gone, or changed size, since the result was finished."""
        sizes = {self.folder / name: size for name, size in (self.record or {"files": {}})["files"].items()}
        return [path for path, size in sizes.items() if not path.exists() or path.stat().st_size != size]

    @property
    def finished(self) -> bool:
        return self.record is not None and not self.damaged()

    def finish(self, **notes: Any) -> None:
        """Record what was made, with ``notes`` for the status page. Later stages now read this result."""
        if not self.finished:
            files = {
                path.name: path.stat().st_size for path in sorted(self.folder.glob("[!.]*")) if path.name != _RECORD
            }
            seconds = time.monotonic() - self._opened
            record = {
                "format": FORMAT,
                "recipe": self.recipe,
                "seconds": seconds,
                "notes": notes,
                "files": files,
            }
            write_json(self.folder / _RECORD, record)
        with atomic(self.folder.parent / "current") as link:
            link.symlink_to(self.key)

    def arrays(self, make: Callable[[], Mapping[str, Any]]) -> dict[str, np.ndarray]:
        """What ``make`` gives, now or when the result was first finished."""
        if not self.finished:
            write_arrays(self.folder / _ARRAYS, **make())
        self.finish()
        return read_arrays(self.folder / _ARRAYS)


def project_root() -> Path:
    """The nearest folder, from the working one upwards, that has ``data/profiles.toml``; or else the working one."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "data" / "profiles.toml").exists()), here)


class Run:
    """One profile's settings and stored results."""

    def __init__(self, profile: str) -> None:
        self.root = project_root()
        profiles = tomllib.loads(self.source("data/profiles.toml").read_text())
        if profile not in profiles:
            raise ValueError(f"unknown profile {profile!r}; choose from {', '.join(profiles)}")
        self.profile = profile
        self.settings: dict[str, Any] = profiles[profile]
        self.folder = self.root / "data" / "runs" / profile

    def source(self, name: str) -> Path:
        """A file or folder of the project: the user's own if there is one, and otherwise the package's."""
        # A folder named notebooks or book is ours only beside our profiles and our contents.
        own = name.startswith("data/") or all((self.root / each).exists() for each in _MARKS)
        return self.root / name if own and (self.root / name).exists() else PROJECT / name

    def within(self, name: str) -> Run:
        """The same profile, with its results in a folder of their own."""
        inner = copy.copy(self)
        inner.folder = self.folder / name
        return inner

    def open(
        self, name: str, parameters: Mapping[str, Any], inputs: Iterable[Result], sources: Iterable[str]
    ) -> Result:
        """The folder for this recipe, with whatever sound files an earlier attempt left in it."""
        recipe = make_recipe(parameters, {result.name: result.key for result in inputs}, sources)
        result = Result(name, self.folder / name / key_of(recipe), recipe)
        result.folder.mkdir(parents=True, exist_ok=True)
        if damaged := result.damaged():
            for path in (*damaged, result.folder / _RECORD):
                path.unlink(missing_ok=True)
        if not result.finished:
            discard_fragments(result.folder)
        return result

    def keep(
        self,
        name: str,
        parameters: Mapping[str, Any],
        inputs: Iterable[Result],
        sources: Iterable[str],
        make: Callable[[], Mapping[str, np.ndarray]],
    ) -> dict[str, np.ndarray]:
        """Some arrays, which ``make`` computes only if their recipe is new."""
        return self.open(name, parameters, inputs, sources).arrays(make)

    def kept(self, name: str) -> dict[str, np.ndarray]:
        return read_arrays(self.current(name).folder / _ARRAYS)

    def publish(self, result: Result, file: str, name: str) -> Path:
        """Link one of a result's files into the profile's ``estimators`` folder, where users look for it."""
        path = self.folder / "estimators" / name
        if path.exists() and not path.is_symlink():
            raise FileExistsError(f"{path} is a file of your own, where the build puts a link. Move it away.")
        with atomic(path) as link:
            link.symlink_to(Path("..", result.name, result.key, file))
        return path

    def find(self, name: str) -> Result | None:
        """The current result of that name, if there is a whole one."""
        folder = (self.folder / name / "current").resolve()
        record = read_json(folder / _RECORD)
        result = Result(name, folder, record["recipe"]) if record else None
        return result if result and result.finished else None

    def current(self, name: str) -> Result:
        """The current result of that name, provided that it was made from the current ones before it."""
        result = self.find(name)
        advice = f"run its notebook, or `make book PROFILE={self.profile}`"
        if result is None:
            raise FileNotFoundError(f"the {self.profile} profile has no {name} yet: {advice}")
        for source, key in result.recipe["inputs"].items():
            if self.current(source).key != key:
                raise ValueError(f"{name} was made from an earlier {source}: {advice}")
        return result
