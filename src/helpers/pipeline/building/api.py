"""The package's public names, and the Sphinx directive ``public-names`` that documents those of one namespace."""

import ast
import inspect
from importlib import import_module
from pathlib import Path
from typing import Any

from docutils import nodes
from docutils.statemachine import StringList
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.pycode import ModuleAnalyzer
from sphinx.util.docutils import SphinxDirective

from helpers.records import Recorded

_PACKAGE = Path(__file__).parents[2]
NAMESPACES = (*sorted(path.parent.name for path in _PACKAGE.glob("*/__init__.pyi")), "page")


def public_names(namespace: str) -> dict[str, str]:
    """Each name in a folder's ``__init__.pyi``, or each public function of ``page``, and the module that has it."""
    if namespace == "page":
        body = ast.parse((_PACKAGE / "page.py").read_text()).body
        return {each.name: "helpers.page" for each in body if isinstance(each, ast.FunctionDef) and each.name[0] != "_"}
    body = ast.parse((_PACKAGE / namespace / "__init__.pyi").read_text()).body
    return {
        alias.name: f"helpers.{namespace}.{each.module}"
        for each in body
        if isinstance(each, ast.ImportFrom)
        for alias in each.names
    }


def comments(module: str) -> dict[tuple[str, str], list[str]]:
    """The lines of each ``#:`` comment, by class and name. A constant's class is empty."""
    return ModuleAnalyzer.for_module(module).find_attr_docs()


def documented_bases(cls: type) -> list[type]:
    """The class, and those of its ancestors whose members the pages show."""
    return [each for each in cls.__mro__ if each.__module__.startswith("helpers.") and each not in Recorded.__mro__]


def _entry(namespace: str, name: str, module: str) -> list[str]:
    value = getattr(import_module(module), name)
    if not (inspect.isclass(value) or inspect.isroutine(value)):
        return [f".. py:data:: {name}", "", *(f"   {line}" for line in comments(module).get(("", name), ()))]
    home = value.__module__.removeprefix("helpers.").partition(".")[0]
    if home != namespace and home in NAMESPACES and name in public_names(home):
        return [f".. py:data:: {name}", "", f"   The same as :py:obj:`helpers.{home}.{name}`."]
    if not inspect.isclass(value):
        return [f".. autofunction:: {name}"]
    others = ", ".join(each.__name__ for each in value.__mro__ if each not in documented_bases(value))
    options = ["members:", "special-members: __call__", f"inherited-members: {others}"]
    options.append(f"exclude-members: {', '.join(name for name in vars(Recorded) if name[0] != '_')}")
    return [f".. autoclass:: {name}", *(f"   :{option}" for option in options)]


class PublicNames(SphinxDirective):
    """Its argument is a namespace, such as ``stream``."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        (namespace,) = self.arguments
        lines = [f".. currentmodule:: helpers.{namespace}", ""]
        for name, module in sorted(public_names(namespace).items(), key=lambda each: each[0].lower()):
            lines += [*_entry(namespace, name, module), ""]
        self.state.nested_parse(StringList(lines, f"helpers.{namespace}"), 0, parent := nodes.Element())
        for signature in parent.findall(addnodes.desc_signature):  # a field's default is in its class's signature
            signature[:] = [each for each in signature if not each.astext().startswith(" = ")]
        return parent.children


def _name_defaults(app: Sphinx, what: str, name: str, value: Any, options: Any, signature: str, returns: str) -> Any:
    """``model=AAU``, where a dataclass's signature would spell the whole object out."""
    if what != "class" or not signature:
        return None
    for key, constant in vars(import_module(value.__module__)).items():
        if key.isupper() and isinstance(constant, Recorded):
            signature = signature.replace(repr(constant), key)
    return signature, returns


def _keep_colons(app: Sphinx, what: str, name: str, value: Any, options: Any, lines: list[str]) -> None:
    """Napoleon takes the words before a colon in an attribute's first line for its type. A blank comment stops it."""
    if lines and what in ("attribute", "property"):
        lines[:0] = ["..", ""]


def setup(app: Sphinx) -> None:
    app.add_directive("public-names", PublicNames)
    app.connect("autodoc-process-signature", _name_defaults)
    app.connect("autodoc-process-docstring", _keep_colons, priority=100)
