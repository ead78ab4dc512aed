"""Objects as JSON, and back as objects of the same class. Reading a record runs no code from the file."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

CLASS, ARRAY, TYPE = "class", "array in file", "the class itself"
_PARTS = ("dynamics", "survey", "inference", "stream", "halo")


class UnknownClassError(ValueError):
    """A record names a class that this process does not have."""


class Named:
    """A class that a stored file may name."""


class Recorded(Named):
    """A frozen dataclass that is stored by its fields. To add a setting in a subclass, make it a field."""

    def as_fields(self) -> dict[str, Any]:
        """The arguments that make it again."""
        own = fields(self)  # type: ignore[arg-type]
        for name in vars(self).keys() - {each.name for each in own}:
            if not isinstance(getattr(type(self), name, None), cached_property):
                raise TypeError(f"{type(self).__name__}.{name} would be lost in storing it; make it a dataclass field")
        return {each.name: getattr(self, each.name) for each in own if each.init}

    @classmethod
    def from_fields(cls, **values: Any) -> Self:
        return cls(**values)


class Saved(Named):
    """What has a file format of its own."""

    #: Its name in a result's folder.
    FILE: ClassVar[str]

    def save(self, path: Path) -> None:
        raise NotImplementedError

    @classmethod
    def load(cls, path: Path) -> Self:
        raise NotImplementedError


def name_of(cls: type) -> str:
    """The package's classes go by their documented names, which outlast any move of their code."""
    package, *path = cls.__module__.split(".")
    return f"{path[0]}.{cls.__name__}" if package == "helpers" else f"{cls.__module__}:{cls.__qualname__}"


def _subclasses(cls: type) -> Iterator[type]:
    children: list[type] = cls.__subclasses__()
    for each in children:
        yield from (each, *_subclasses(each))


def class_named[T](name: str, base: type[T]) -> type[T]:
    """A user's class must be defined already, since importing what a file names could run anything."""
    part, _, own = name.partition(".")
    found = [getattr(import_module(f"helpers.{part}"), own, None)] if part in _PARTS and ":" not in name else []
    for each in found or reversed(list(_subclasses(Named))):
        if isinstance(each, type) and issubclass(each, base) and name_of(each) == name:
            return each
    module, _, own = name.rpartition(":")
    raise UnknownClassError(
        f"it was made with the class {own} of {module or 'another release'}, which is not defined here. "
        "Define it, or import it, first"
    )


def to_record(value: Any, arrays: dict[str, np.ndarray] | None = None, path: str = "") -> Any:
    """``value`` as plain lists and dicts. Its arrays are moved into ``arrays``, if that is given."""
    if isinstance(value, Recorded):
        return {CLASS: name_of(type(value))} | to_record(value.as_fields(), arrays, path)
    if isinstance(value, Mapping) and all(isinstance(key, str) and key not in (CLASS, ARRAY, TYPE) for key in value):
        return {key: to_record(each, arrays, f"{path}/{key}") for key, each in value.items()}
    if isinstance(value, type) and issubclass(value, Named):
        return {TYPE: name_of(value)}
    if type(value) in (list, tuple):
        return [to_record(each, arrays, f"{path}/{k}") for k, each in enumerate(value)]
    if type(value) is np.ndarray and arrays is not None:
        name = path.removeprefix("/") or "value"
        if arrays.setdefault(name, value) is not value:
            raise TypeError(f"two arrays would both be stored as {name!r}")
        return {ARRAY: name}
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    raise TypeError(
        f"cannot store the {type(value).__name__} at {path or '/'}. Use numbers, text, plain arrays, the package's "
        "objects, and lists and dicts of them, with text for keys"
    )


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def from_record(record: Any, arrays: Mapping[str, np.ndarray] | None = None) -> Any:
    """The inverse of `to_record`. A sequence comes back as a list, or as a tuple if it is an object's field."""
    if isinstance(record, list):
        return [from_record(each, arrays) for each in record]
    if not isinstance(record, dict):
        return record
    if arrays is not None and ARRAY in record:
        return arrays[record[ARRAY]]
    if TYPE in record:
        return class_named(record[TYPE], Named)
    values = {key: from_record(each, arrays) for key, each in record.items() if key != CLASS}
    if CLASS not in record:
        return values
    return class_named(record[CLASS], Recorded).from_fields(**{key: _frozen(each) for key, each in values.items()})
