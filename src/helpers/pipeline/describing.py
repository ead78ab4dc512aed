"""Any argument of a step as plain JSON, which differs whenever the argument could give another result.

A user's function or class is described by its code and by all that the code refers to. One of the package's is
described by its name, and brings its source files with it. A library's is described by its name and version.
"""

import dis
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import is_dataclass
from functools import cached_property
from importlib import import_module
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from helpers.inference.dataset import Dataset
from helpers.pipeline.sources import digest
from helpers.records import CLASS, Recorded

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_ACCESSORS = {property: ("fget", "fset"), cached_property: ("func",)}


class Unkeyable:
    """What a step must not use, since no key could cover what it gives. Its docstring says what to do instead."""


def _is_users(module: str) -> bool:
    if module.partition(".")[0] in ("helpers", *sys.stdlib_module_names):
        return False
    return not (getattr(sys.modules.get(module), "__file__", None) or "").startswith(_LIBRARIES) or module == "__main__"


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        yield from _nested(constant) if isinstance(constant, CodeType) else ()


class Describer:
    """Call it on each argument. ``modules`` gathers those of the package that the arguments' code is in."""

    def __init__(self) -> None:
        self.modules: set[str] = set()
        self._open: list[Any] = []

    def __call__(self, value: Any) -> Any:
        if value is None or type(value) in (bool, int, float, str):
            return value
        for depth, each in enumerate(self._open):
            if each is value:
                return f"a cycle to depth {depth}"
        self._open.append(value)
        try:
            return self._describe(value)
        finally:
            self._open.pop()

    def _describe(self, value: Any) -> Any:
        match value:
            case Unkeyable():
                raise TypeError(f"a step cannot use a {type(value).__name__}: load what it needs, and pass that in")
            case Dataset():
                return f"the dataset {value.folder.name} of {dict(value.sizes)}"
            case np.generic():
                return self(value.item())
            case bytes():
                return digest(value)
            case Path():
                return [str(value), digest(value.read_bytes()) if value.is_file() else None]
            case np.ndarray() if type(value) is np.ndarray and not value.dtype.hasobject:
                return f"{value.dtype}{value.shape} {digest(value.tobytes())}"
            case list() | tuple() if type(value) in (list, tuple):
                return [self(each) for each in value]
            case set() | frozenset():
                return sorted(str(self(each)) for each in value)
            case dict() if type(value) is dict:
                return {key if isinstance(key, str) else repr([self(key)]): self(each) for key, each in value.items()}
            case ModuleType():
                return self._module(value, sorted(name for name in dir(value) if not name.startswith("_")))
            case MethodType():
                return [self(value.__func__), self(value.__self__)]
            case FunctionType():
                return self._function(value)
            case type():
                return self._class(value)
        return self._instance(value)

    def _name(self, module: str, name: str) -> str:
        top = module.partition(".")[0]
        self.modules |= {module} if top == "helpers" else set()
        return f"{module}.{name} {getattr(sys.modules.get(top), '__version__', '')}".strip()

    def _module(self, module: ModuleType, names: list[str]) -> Any:
        """Only those of its attributes that are among ``names``."""
        if not (_is_users(module.__name__) or module.__name__.partition(".")[0] == "helpers"):
            return self._name(module.__name__, "")
        found = {name: getattr(module, name) for name in names if name in dir(module)}
        inner = {name: each for name, each in found.items() if isinstance(each, ModuleType)}
        rest = [name for name in names if name not in inner]
        return {name: self._module(each, rest) if name in inner else self(each) for name, each in found.items()}

    def _function(self, function: FunctionType) -> Any:
        module = function.__globals__.get("__name__", "__main__")
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        enclosed = {name: cell.cell_contents for name, cell in cells if name != "__class__"}
        if not _is_users(module):
            name = self._name(module, function.__qualname__)
            inner = getattr(function, "__wrapped__", enclosed)
            return [name, self(inner)] if inner else name
        codes = list(_nested(function.__code__))
        steps = [step for code in codes for step in dis.get_instructions(code)]
        used = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
        enclosed |= {name: function.__globals__[name] for name in sorted(used & function.__globals__.keys())}
        enclosed |= {step.argval: import_module(step.argval) for step in steps if step.opname == "IMPORT_NAME"}
        names = sorted({name for code in codes for name in code.co_names})
        # Not its file or its line numbers, which change as a notebook is edited elsewhere.
        body = [
            (code.co_code, code.co_names, code.co_varnames, [c for c in code.co_consts if not isinstance(c, CodeType)])
            for code in codes
        ]
        return {
            "code": digest(repr(self([body, function.__defaults__, function.__kwdefaults__])).encode()),
            **{
                name: self._module(each, names) if isinstance(each, ModuleType) else self(each)
                for name, each in enclosed.items()
            },
        }

    def _class(self, cls: type) -> Any:
        if not _is_users(cls.__module__):
            return self._name(cls.__module__, cls.__qualname__)
        own = {
            name: each
            for name, each in vars(cls).items()
            if not name.startswith(("__", "_abc")) or (isinstance(each, FunctionType) and "annotate" not in name)
        }
        return {"name": cls.__qualname__, "bases": self(cls.__bases__), **self(own)}

    def _instance(self, value: Any) -> Any:
        kind = type(value)
        if kind in _ACCESSORS:
            return [self(getattr(value, name)) for name in _ACCESSORS[kind]]
        if hasattr(value, "__wrapped__"):  # a cached, compiled, static or class function
            return self(value.__wrapped__)
        if kind.__module__.startswith("torch") and hasattr(value, "numpy"):
            return self(value.numpy(force=True))
        if isinstance(value, Recorded):
            return {CLASS: self(kind), **self(value.as_fields())}
        if is_dataclass(value) and hasattr(value, "__dict__"):
            cached = {name for name in vars(value) if isinstance(getattr(kind, name, None), cached_property)}
            return {CLASS: self(kind), **{name: self(each) for name, each in vars(value).items() if name not in cached}}
        if isinstance(value, Mapping) and kind.__name__ == "mappingproxy":
            return self(dict(value))
        try:
            pickled = value.__reduce_ex__(4)
        except TypeError as error:
            raise TypeError(f"a step's key cannot cover a {kind.__name__}, so the step cannot use one") from error
        parts = [pickled] if isinstance(pickled, str) else pickled
        return digest(repr([self(list(each) if isinstance(each, Iterator) else each) for each in parts]).encode())
