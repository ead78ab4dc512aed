"""Links name real files, and the site points them at its pages. On a toy project."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import sync_playwright

from helpers.pipeline.building import links
from helpers.pipeline.building.builder import build
from helpers.pipeline.building.jobs import Job
from helpers.pipeline.building.scheduler import BuildError
from helpers.pipeline.building.staging import Staging
from helpers.pipeline.building.standalone import standalone
from helpers.pipeline.project import PROJECT
from helpers.pipeline.run import Run

FILES = {
    "data/profiles.toml": "[toy]",
    "_config.yml": (PROJECT / "_config.yml").read_text(),
    "book/references.bib": "",
    "book/_toc.yml": """format: jb-book
root: index
parts:
- chapters:
  - file: one/method
  - glob: one/training/*
- chapters:
  - file: two/method
- chapters:
  - file: status
""",
    "book/one/method.md": "# Method\n\n## The prior\n\nSee [training](../../notebooks/one/01_training.py).",
    "book/two/method.md": "# Unbuilt",
    "notebooks/two/01_stage.py": "",
    "notebooks/studies/long.py": "# A study",
    "notebooks/index.py": """# %% [markdown]
# # Front
#
# ![A fly-by](../book/flyby.gif)
#
# Read [the prior](../book/one/method.md#The-prior), [a study](studies/long.py), [part two](../book/two/method.md)
# and [its stage](two/01_stage.py).

# %% tags=["remove-input"]
from IPython.display import Markdown

Markdown(f"It took {6 * 7} [steps](one/01_training.py#answer).")
""",
    "notebooks/one/01_training.py": """# %% [markdown]
# # Training
#
# Skip to [the answer](01_training.py#answer), or go [home](../index.py).

# %% tags=["parameters"]
scenario = "b"

# %% [markdown]
# ## Answer
""",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("a project")
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    shutil.copy(PROJECT / "book/flyby.gif", root / "book")
    shutil.copytree(PROJECT / "book/_static", root / "book/_static")
    jobs = [Job("index", "index.py", {}, ())]
    jobs += [Job(f"one/training/{name}", "one/01_training.py", {"scenario": name}, (), subtitle=name) for name in "ab"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        build(run := Run("toy"), jobs, root / "site")
    return run, jobs, root / "site"


def addresses(page):
    article = page.read_text().partition("<article")[2].partition("</article>")[0]
    found = re.findall(r'<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>', article)
    return {re.sub("<.*?>", "", text): address for address, text in found if text != "#"}


def test_links_in_cells_and_outputs_reach_pages_and_their_headings(built):
    *_, site = built
    found = addresses(site / "index.html")
    assert (site / found.pop("a study")).read_text() == "# A study"
    assert found == {"the prior": "one/method.html#the-prior", "steps": "one/training/b.html#answer"}
    assert "part two\nand its stage." in (site / "index.html").read_text()
    assert not (site / "two").exists()


def test_a_notebook_of_several_pages_is_reached_at_the_readers_scenario_or_at_its_default(built):
    *_, site = built
    assert addresses(site / "one/method.html") == {"training": "training/b.html"}
    assert addresses(site / "one/training/a.html") == {"the answer": "#answer", "home": "../../index.html"}


def test_a_link_to_no_file_stops_the_build(built, tmp_path):
    run, jobs, _ = built
    (page := run.root / "book/lost.md").write_text("[gone](../notebooks/one/02_gone.py)")
    with pytest.raises(BuildError, match=r"book/lost\.md links to notebooks/one/02_gone\.py"):
        Staging(run, jobs, tmp_path).write_all()
    page.unlink()


def test_a_downloaded_notebook_has_its_results_and_its_animation_and_links_back(built, serve, chromium):
    address = serve(built[2])
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        tab.goto(address + "index.html")
        tab.locator(".dropdown-download-buttons > button").click()
        with tab.expect_download() as download:
            tab.locator(".btn-download-source-button").click()
        assert download.value.suggested_filename == "index.ipynb"
        nbformat.validate(json.loads(text := Path(download.value.path()).read_text()))
    opening, result = nbformat.reads(text, as_version=4).cells
    assert "![A fly-by](attachment:flyby.gif)" in opening.source
    assert opening.attachments["flyby.gif"]["image/gif"].startswith("R0lGOD")
    assert f"[the prior]({address}one/method.html#the-prior), a study, part two" in opening.source
    assert result.outputs[0].data["text/markdown"] == f"It took 42 [steps]({address}one/training/b.html#answer)."


@pytest.mark.parametrize(
    "text",
    [
        "`f[0](x)`",
        "```python\nf[0](x)\n\ng[1](y)\n```",
        "$[a](b)$ and $$\n[a](b)\n$$",
        r"\[a\](b)",
        "[a](https://example.org/b.md), [c](#d) and [e](mailto:f)",
    ],
)
def test_what_is_not_a_link_to_a_file_is_left_alone(text):
    assert links.rewrite(text, "book/page.md", lambda link: "changed") == text


def test_a_links_text_may_hold_code_brackets_and_a_line_break():
    text = "[`b` in\n[kpc]](../a%20b.md#c)"
    expected = links.Link("`b` in\n[kpc]", "book/a b.md", "#c", False)
    assert links.rewrite(text, "book/one/page.md", repr) == repr(expected)


def test_a_report_keeps_only_the_links_that_work_anywhere():
    cell = nbformat.v4.new_markdown_cell("See [the rule](../../book/rule.md) of [Li](https://example.org).")
    page = standalone(nbformat.v4.new_notebook(cells=[cell]), "")
    assert 'See the rule of <a href="https://example.org">Li</a>.' in page
