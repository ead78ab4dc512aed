"""A profile's settings, and the steps whose results it keeps."""

import copy
import inspect
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from helpers.files import atomic
from helpers.inference.dataset import Dataset, Maker
from helpers.pipeline import cluster, shards
from helpers.pipeline.describing import Unkeyable
from helpers.pipeline.project import PROJECT, project_root, with_defaults
from helpers.pipeline.recipes import recipe_of_call
from helpers.pipeline.results import Result
from helpers.records import Recorded, to_record

_MARKS = ("data/profiles.toml", "book/_toc.yml")
_DEFAULT_PROFILE = "laptop"


def _seeds(parameters: Any) -> Iterator[int]:
    for name, value in parameters.items() if isinstance(parameters, dict) else ():
        yield from [value] if name == "seed" and isinstance(value, int) else _seeds(value)


def _compute(result: Result, call: Callable[..., Any]) -> None:
    result.write(call(folder=result.folder) if "folder" in inspect.signature(call).parameters else call())


def _train(result: Result, call: Callable[..., Any]) -> str:
    from helpers.inference.training.device import best_device

    _compute(result, call)
    return best_device().type


class Run(Unkeyable):
    """One profile's settings and stored results, in ``data/runs/<profile>/`` of the project or the working folder.

    Args:
        profile: A table of ``data/profiles.toml``. None takes the one whose book was built last, or else ``laptop``.
    """

    #: The profile's name.
    profile: str
    #: The profile's table.
    settings: dict[str, Any]
    #: The project's folder.
    root: Path

    def __init__(self, profile: str | None = None) -> None:
        self.root = project_root()
        profiles = tomllib.loads(self.source("data/profiles.toml").read_text())
        if profile is None:
            built = {
                path.stat().st_mtime: name
                for name in profiles
                for path in self.root.glob(f"data/runs/{name}/pages/index/page.json")
            }
            profile = built[max(built)] if built else _DEFAULT_PROFILE
        if profile not in profiles:
            raise ValueError(f"unknown profile {profile!r}; choose from {', '.join(profiles)}")
        self.profile, self.settings = profile, with_defaults(profiles[profile])
        self.folder = self.root / "data" / "runs" / profile
        self._loaded: dict[str, str] = {}

    def __repr__(self) -> str:
        return f"Run({self.profile!r})"

    def source(self, name: str) -> Path:
        """A file or folder of the project: the user's own if there is one, and otherwise the package's.

        Args:
            name: Its path within the project.
        """
        # A folder named notebooks or book is ours only beside our profiles and our contents.
        own = name.startswith("data/") or all((self.root / each).exists() for each in _MARKS)
        return self.root / name if own and (self.root / name).exists() else PROJECT / name

    def _open(self, name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Result:
        if not re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", name):
            raise ValueError(f"a result's name must be words joined by /, such as 'mine/estimator', not {name!r}")
        return Result.open(self.folder, name, recipe_of_call(function, *args, **kwargs))

    def _finish(self, result: Result, **notes: Any) -> Any:
        seed = next(_seeds(result.recipe["parameters"]["arguments"]), None)
        made_from = {name: key for name, key in self._loaded.items() if name != result.name}
        result.finish(made_from, **notes, **({} if seed is None else {"seed": seed}))
        return result.read()

    def step[T](self, name: str, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """``function(*args, **kwargs)``, computed only if no stored result has the same key.

        The key covers the arguments, the function's code, and every function, class and global variable that the
        code uses. It does not cover a file that the function opens, unless that is passed as a `Path`.

        Args:
            name: Where to keep it, such as ``"mine/estimator"``.
            function: Returns numbers, text, arrays, the package's objects, or lists and dicts of them. If it has an
                argument named ``folder``, it is given the result's, for checkpoints and for files of its own.
            *args: For the function.
            **kwargs: For the function.
        """
        result = self._open(name, function, *args, **kwargs)
        if not result.finished:
            _compute(result, partial(function, *args, **kwargs))
        return self._finish(result)

    def train[T](self, name: str, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """A `step` that trains a network. It runs on a cluster's worker if there is one, and its device is noted.

        Args:
            name: Where to keep it.
            function: As for `step`.
            *args: For the function.
            **kwargs: For the function.
        """
        result = self._open(name, function, *args, **kwargs)
        task = partial(_train, result, partial(function, *args, **kwargs))
        return self._finish(result, device="" if result.finished else cluster.train(task))

    def keep[T](self, name: str, value: T) -> T:
        """Store a value as it is, for a later notebook to `load`.

        Args:
            name: Where to keep it.
            value: Anything that a `step` may return.
        """
        return self.step(name, copy.copy, value)

    def datasets(
        self, wanted: Mapping[str, tuple[Maker, Mapping[str, int]]], shard_size: int = 500
    ) -> dict[str, Dataset]:
        """Several of `dataset` in one pass, so that their makers can share each simulation.

        Args:
            wanted: For each name, its maker and its sizes.
            shard_size: The rows in each file.
        """
        found = {name: self._open(name, shards.fill, [each], shard_size) for name, each in wanted.items()}
        unmade = [(result, *wanted[name]) for name, result in found.items() if not result.finished]
        for result, make, sizes in unmade:
            result.write(Dataset(result.folder, sizes, to_record(make) if isinstance(make, Recorded) else None))
        shards.fill([(result.folder, make, sizes) for result, make, sizes in unmade], shard_size)
        return {name: self._finish(result) for name, result in found.items()}

    def dataset(self, name: str, make: Maker, sizes: Mapping[str, int], shard_size: int = 500) -> Dataset:
        """Simulations, made on every core or on a cluster. They are keyed as a `step` is, and resume if interrupted.

        Args:
            name: Where to keep them.
            make: ``make(split, index)`` gives one row, as a dict of numbers and arrays. Its randomness must follow
                from those two alone.
            sizes: The number of rows in each split.
            shard_size: The rows in each file.
        """
        return self.datasets({name: (make, sizes)}, shard_size)[name]

    def _current(self, name: str, checked: set[str]) -> Result:
        from helpers.pipeline import advice  # which needs the book's contents, and so this class

        result = Result.find(self.folder, name)
        if result is None:
            raise FileNotFoundError(f"the {self.profile} profile has no {name} yet. {advice.to_make(self, name)}")
        for source, key in result.made_from.items():
            if source not in checked and self._current(source, checked | {name}).key != key:
                raise ValueError(f"{name} was made from an earlier {source}. {advice.to_make(self, name)}")
        return result

    def current(self, name: str) -> Result:
        """The result that `load` would read: its ``folder``, its ``key``, and its ``record`` of recipe and cost.

        Args:
            name: As it was given to `step`.
        """
        return self._current(name, set())

    def load(self, name: str) -> Any:
        """The value that was last stored under a name. It is refused if what it was made from has since been replaced.

        Args:
            name: As it was given to `step`, `keep` or `dataset`.
        """
        result = self.current(name)
        self._loaded[name] = result.key
        try:
            return result.read()
        except ValueError as error:
            raise ValueError(f"{name} cannot be loaded: {error}") from error

    def publish(self, name: str, label: str) -> Path:
        """Link a stored estimator as ``estimators/<label>.safetensors`` in the profile's folder, and give that path.

        Args:
            name: The estimator's, as it was given to `train`.
            label: The link's.
        """
        result, path = self.current(name), self.folder / "estimators" / f"{label}.safetensors"
        if path.exists() and not path.is_symlink():
            raise FileExistsError(f"{path} is a file of your own, where the build puts a link. Move it away.")
        with atomic(path) as link:
            link.symlink_to(Path("..", name, result.key, "estimator.safetensors"))
        return path
