"""The measured page's tables, from a toy project's notebooks."""

from pathlib import Path

import pytest

from helpers.pipeline.building.jobs import Job
from helpers.pipeline.measured import write_tables
from helpers.pipeline.run import Run

PAGE = """# Measured

<!-- measured: squares -->
old squares
<!-- end -->

Some prose.

<!-- measured: unmade -->
an old table
<!-- end -->

<!-- measured: long -->
another
<!-- end -->
"""
OPENING = "# %% [markdown]\n# # A title\n\n# %%\nfrom helpers import page\nfrom helpers.pipeline import Run\n"
FILES = {
    "data/profiles.toml": "[toy]",
    "book/_toc.yml": "",
    "book/measured.md": PAGE,
    "notebooks/first.py": OPENING + 'Run("toy").keep("number", 3)',
    "notebooks/second.py": OPENING
    + r"""page.table(["not"], [["this"]])
page.table(["$\\phi$", "[n](first.py)"], [["a", Run("toy").load("number") ** 2]], measured="squares")
if False:
    page.table(["b"], [], measured="unmade")""",
    "notebooks/long.py": OPENING + 'page.table(1 / 0, [], measured="long")',
}
JOBS = [
    Job("first", "first.py", {}, (), writes=("number",)),
    Job("second", "second.py", {}, (), reads=("number",)),
    Job("long", "long.py", {}, ()),
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    return Run("toy")


def test_only_the_notebooks_needed_run_and_a_table_with_no_result_stays(run, capsys):
    with pytest.raises(ValueError, match="No notebook showed unmade"):
        write_tables(run, JOBS, ["squares", "unmade"])
    table = "\n| $\\phi$ | [n](../notebooks/first.py) |\n| --- | --- |\n| a | 9 |\n"
    assert Path("book/measured.md").read_text() == PAGE.replace("old squares", table)
    assert capsys.readouterr().out.count("running") == 2

    write_tables(run, JOBS, ["squares"])
    assert Path("book/measured.md").read_text() == PAGE.replace("old squares", table)
    assert "running" not in capsys.readouterr().out


def test_a_misspelt_table_is_refused_before_anything_runs(run):
    with pytest.raises(ValueError, match="Unknown table square; choose from squares, unmade, long"):
        write_tables(run, JOBS, ["square"])
    assert not run.folder.exists()


def test_the_installed_page_is_never_written(run):
    Path("book/_toc.yml").unlink()
    with pytest.raises(ValueError, match="run this in a checkout"):
        write_tables(run, JOBS)
