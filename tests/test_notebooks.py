"""What lets every notebook read the same live, on the site and downloaded. None of them is run."""

import ast
import re

import jupytext
import pytest
from jupytext.config import load_jupytext_configuration_file

from helpers.pipeline.building import links, notebooks
from helpers.pipeline.building.api import NAMESPACES, public_names
from helpers.pipeline.project import PROJECT

NOTEBOOKS = sorted(path for path in PROJECT.glob("notebooks/**/*.py") if ".ipynb_checkpoints" not in path.parts)
PAGES = sorted(path for path in PROJECT.glob("book/**/*.md") if "_build" not in path.parts)


def name_of(path):
    return path.relative_to(PROJECT).as_posix()


every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=name_of)


def prose(path):
    """Its Markdown cells, and its strings, which may be displayed."""
    if path.suffix == ".md":
        return [path.read_text()]
    texts = [cell.source for cell in jupytext.read(path).cells if cell.cell_type == "markdown"]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            texts.append(node.value)
        elif isinstance(node, ast.JoinedStr):
            texts.append("".join(each.value if isinstance(each, ast.Constant) else " " for each in node.values))
    return texts


@every_notebook
def test_a_save_changes_no_byte(path):
    text, config = path.read_text(), load_jupytext_configuration_file(str(PROJECT / "pyproject.toml"))
    assert text.startswith("# %% [markdown]\n# # ")
    assert jupytext.writes(jupytext.reads(text, "py", config=config), "py", config=config) == text


@every_notebook
def test_the_prose_has_no_role_and_no_directive(path):
    pattern = r"(?m)\{[a-z:-]+\}`|^\s*(?:```|:::)+\{.*|^\(\S+\)=$"
    assert not [found for text in prose(path) for found in re.findall(pattern, text)]


@pytest.mark.parametrize("path", NOTEBOOKS + PAGES, ids=name_of)
def test_every_link_names_a_file_that_jupyterlab_can_open(path):
    files = set()
    for text in prose(path):
        links.rewrite(text, name_of(path), lambda link: files.add(link.file) or "")
    # A wheel has only these folders.
    assert not [file for file in files if not ((PROJECT / file).exists() and re.match("book|notebooks|data", file))]


@every_notebook
def test_the_bibliography_has_every_paper_that_is_cited(path):
    cited = re.findall(r"\((https://(?:arxiv\.org|ui\.adsabs\.harvard\.edu)/[^\s)]+)\)", "\n".join(prose(path)))
    assert set(cited) <= set(re.findall(r"url = \{(.*)\}", (PROJECT / "book/references.bib").read_text()))


@every_notebook
def test_only_public_names_are_used(path):
    nodes, spaces, used = list(ast.walk(ast.parse(path.read_text()))), {}, set()
    for node in (node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)):
        for alias in node.names:
            name = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            if name.split(".")[0] == "helpers":
                used.add(name)
                spaces |= {alias.asname or alias.name: name} if name.count(".") == 1 else {}
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in spaces:
            used.add(f"{spaces[node.value.id]}.{node.attr}")
    public = {f"helpers.{space}.{name}" for space in NAMESPACES for name in public_names(space)}
    assert not used - public - {f"helpers.{space}" for space in NAMESPACES}


def test_the_tables_that_notebooks_mark_are_those_of_the_measured_page():
    blocks = re.findall(r"<!-- measured: (\S+) -->", (PROJECT / "book/measured.md").read_text())
    assert sorted(name for path in NOTEBOOKS for name in notebooks.measured_names(path)) == sorted(blocks)
