"""Which folder may import which, and that every public name is documented."""

import ast
import inspect
import pkgutil
import re
import subprocess
import sys
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import pytest

import helpers
from helpers import records
from helpers.pipeline.building.api import NAMESPACES, comments, documented_bases, public_names
from helpers.pipeline.project import PROJECT

PACKAGE = Path(helpers.__file__).parent
PLUMBING = {"files", "inputs", "parallel", "progress", "records", "samples"}
SHARED = {"dynamics", "survey", "inference"}
SCIENCE = SHARED | {"stream", "halo"}
#: Besides itself and the plumbing. book/architecture.md draws this.
MAY_IMPORT = dict.fromkeys(PLUMBING, frozenset()) | {
    "samples": {"inference"},  # for the type of a density
    "dynamics": set(),
    "inference": set(),
    "survey": {"dynamics"},
    "stream": SHARED,
    "halo": SHARED,
    "plots": SCIENCE,
    "pipeline": SCIENCE,
    "page": {"pipeline"},
    "__main__": {"pipeline"},
    "__init__": set(),
}


def imports(path):
    """The full name of all that a module imports, inside its functions too."""
    package = ".".join(path.relative_to(PACKAGE.parent).parent.parts)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def imports_of(top):
    paths = (PACKAGE / top).rglob("*.py") if (PACKAGE / top).is_dir() else [PACKAGE / f"{top}.py"]
    return [(path.relative_to(PACKAGE).as_posix(), name.split(".")) for path in paths for name in imports(path)]


def test_every_folder_and_file_has_its_place():
    assert {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in PACKAGE.rglob("*.py")} == set(MAY_IMPORT)


@pytest.mark.parametrize("top", sorted(MAY_IMPORT))
def test_a_folder_imports_only_those_below_it_and_never_through_a_namespace(top):
    ours = [(path, parts[1:]) for path, parts in imports_of(top) if parts[0] == "helpers" and parts[1:]]
    assert not [(path, parts) for path, parts in ours if parts[0] not in {top, *PLUMBING, *MAY_IMPORT[top]}]
    assert not [
        (path, parts)
        for path, parts in ours
        if parts[0] in NAMESPACES and (len(parts) == 1 or (len(parts) == 2 and parts[1] in public_names(parts[0])))
    ]


WITHOUT_ASTRONOMY = """
import importlib, pkgutil, sys
sys.modules.update(gala=None, astropy=None)
from helpers import inference
for module in pkgutil.walk_packages(inference.__path__, "helpers.inference."):
    importlib.import_module(module.name)
"""


def test_inference_needs_neither_gala_nor_astropy():
    assert not [(path, parts) for path, parts in imports_of("inference") if parts[0] in ("gala", "astropy")]
    subprocess.run([sys.executable, "-c", WITHOUT_ASTRONOMY], check=True)


def arguments(function):
    return [name for name in inspect.signature(function).parameters if name not in ("self", "cls") and name[0] != "_"]


def unexplained(label, text, names=()):
    if not text:
        return [f"{label} has no docstring"]
    return [f"{label} does not explain {name}" for name in names if not re.search(rf"\b{name}\b", text)]


def faults_of_class(cls):
    bases = documented_bases(cls)
    # A dataclass with no docstring is given its signature for one.
    own = {base: base.__doc__ for base in bases if base.__doc__ and not base.__doc__.startswith(f"{base.__name__}(")}
    fields = {name for base in bases for owner, name in comments(base.__module__) if owner == base.__name__}
    takes = [] if issubclass(cls, Exception) else [name for name in arguments(cls) if name not in fields]
    made_here = any({"__init__", "__new__"} & vars(base).keys() for base in bases)
    yield from unexplained(cls.__name__, cls in own and " ".join(own.values()), takes if made_here else ())
    members = {name for base in bases for name in vars(base) if name[0] != "_" or name == "__call__"}
    for name in sorted(members - vars(records.Recorded).keys()):
        member = getattr(cls, name)
        if inspect.isfunction(member) or inspect.ismethod(member):
            yield from unexplained(f"{cls.__name__}.{name}", inspect.getdoc(member), arguments(member))
        elif isinstance(member, property) or type(member).__name__ == "cached_property":
            yield from unexplained(f"{cls.__name__}.{name}", inspect.getdoc(member))


def faults(name, module):
    value = getattr(import_module(module), name)
    if inspect.isclass(value):
        return list(faults_of_class(value))
    if inspect.isroutine(value):
        return unexplained(name, inspect.getdoc(value), arguments(value))
    return unexplained(name, comments(module).get(("", name)))


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_every_public_name_has_a_docstring_that_names_its_arguments(namespace):
    found = [fault for name, module in public_names(namespace).items() for fault in faults(name, module)]
    assert not found, "\n".join(found)


@pytest.mark.parametrize("namespace", NAMESPACES)
def test_every_namespace_has_its_page(namespace):
    assert f".. public-names:: {namespace}\n" in (PROJECT / f"book/api/{namespace}.md").read_text()
    assert f"- file: api/{namespace}\n" in (PROJECT / "book/_toc.yml").read_text()


def test_every_class_that_a_file_may_name_is_found_by_that_name():
    names = (each.name for each in pkgutil.walk_packages(helpers.__path__, "helpers."))
    classes = {
        each
        for module in map(import_module, names)
        for each in vars(module).values()
        if inspect.isclass(each) and issubclass(each, records.Named) and each.__module__ != records.__name__
    }

    def found(cls):
        try:
            return records.class_named(records.name_of(cls), records.Named)
        except ValueError:
            return None

    assert classes
    # A file names these networks by their kind, and the last two live only while a posterior is refined.
    unnamed = {"FlowMatching", "Gaussian", "Transformer", "_Aimed", "Sheets"}
    assert {each.__name__ for each in classes if found(each) is not each} == unnamed
