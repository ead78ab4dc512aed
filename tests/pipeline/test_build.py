"""The build, on a toy project of two notebooks."""

import fcntl
import os
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import jupytext
import pytest

from helpers.files import atomic
from helpers.pipeline import recipes, sources
from helpers.pipeline.building import builder, notebooks
from helpers.pipeline.building.builder import build, with_overrides
from helpers.pipeline.building.jobs import Job
from helpers.pipeline.building.scheduler import BuildError, Scheduler
from helpers.pipeline.run import Run

HEADER = """# ---
# jupyter:
#   kernelspec: {display_name: Python 3, language: python, name: python3}
# ---
"""
FIRST = f"""{HEADER}
# %% [markdown]
# # First
#
# Some prose.

# %% tags=["parameters"]
number = 3  # any

# %%
from helpers.pipeline import Run

Run("toy").step("square", lambda: number**2)
"""
SECOND = f"""{HEADER}
# %% [markdown]
# # Second

# %%
from helpers.pipeline import Run

print("The square is", Run("toy").load("square"))
"""
JOBS = [
    Job("second", "second.py", {}, ("files.py",), reads=("square",), seconds=99),
    Job("first", "first.py", {}, ("files.py",), writes=("square",)),
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    root = tmp_path / "a project"
    files = {
        "data/profiles.toml": "[toy]",
        "notebooks/first.py": FIRST,
        "notebooks/second.py": SECOND,
        "book/_toc.yml": "format: jb-book\nroot: first\nchapters:\n  - glob: sec*\n  - file: status\n",
        "_config.yml": "execute: {execute_notebooks: 'off'}",
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    monkeypatch.chdir(root)
    return Run("toy")


@pytest.fixture
def execute(run, capsys):
    def execute(**overrides):
        with Path("lock").open("w") as lock:
            Scheduler(run, with_overrides(run, JOBS, overrides), lock.fileno()).finish_all()
        return capsys.readouterr().out

    return execute


def edit(name, old, new):
    path = Path("notebooks", name)
    path.write_text(path.read_text().replace(old, new))


def test_only_what_is_stale_runs_and_it_says_why(run, execute):
    assert execute().count("running") == 2

    edit("first.py", "Some prose", "Better prose")
    assert execute().count("up to date") == 2
    assert "Better prose" in notebooks.page(JOBS[1].source(run), JOBS[1].folder(run)).cells[0].source

    said = execute(number=4)
    assert "first: running, because number went from its default to 4" in said
    assert "second: running, because its input square changed" in said
    assert notebooks.page(JOBS[1].source(run), JOBS[1].folder(run)).cells[1].source == "number = 4  # any"
    assert "16" in notebooks.page(JOBS[0].source(run), JOBS[0].folder(run)).cells[1].outputs[0].text

    (run.current("square").folder / "value.json").write_text("1")
    said = execute(number=4)
    assert "because square is missing or damaged" in said
    assert "second: up to date" in said


def test_a_failure_names_its_cell_and_leaves_the_last_good_site(run):
    site = run.root / "site"
    build(run, JOBS, site)
    assert "The square is 9" in (site / "second.html").read_text()
    assert "toy" in (site / "status.html").read_text()

    rendered = (site / "first.html").stat().st_ino
    build(run, JOBS, site)
    assert (site / "first.html").stat().st_ino == rendered
    edit("first.py", "Some prose", "Better prose")
    build(run, JOBS, site)
    assert "Better prose" in (site / "first.html").read_text()

    edit("second.py", "print(", "1 / 0\nprint(")
    with pytest.raises(
        BuildError, match=r"(?s)second: code cell 1 failed, at .*second.py:10.*1 / 0.*ZeroDivisionError"
    ):
        build(run, JOBS, site)
    assert "The square is 9" in (site / "second.html").read_text()
    assert JOBS[0].why_stale(run, JOBS[0].recipe(run))


def test_an_edit_during_the_build_is_not_rendered(run):
    edit("second.py", "print(", 'open("notebooks/first.py", "a").write("number += 1\\n")\nprint(')
    with pytest.raises(BuildError, match="first changed while"):
        build(run, JOBS, run.root / "site")


def test_misspelt_names_are_refused_before_anything_runs(run):
    with pytest.raises(BuildError, match="no notebook has a parameter numbre; they have number"):
        with_overrides(run, JOBS, {"numbre": 1})
    with pytest.raises(ValueError, match="unknown profile 'tyo'; choose from toy"):
        Run("tyo")


def test_a_second_build_waits(run, capsys):
    run.folder.mkdir(parents=True)
    with ThreadPoolExecutor(1) as pool:
        with (run.folder.parent / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            second = pool.submit(builder.execute, run, JOBS[1:])
            while "Waiting for another build" not in capsys.readouterr().out:
                assert not wait([second], 0.05).done
            assert not wait([second], 0.3).done
            assert not JOBS[1].folder(run).exists()
        second.result()
    assert run.load("square") == 9


def test_a_key_follows_parameters_inputs_and_sources(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "PACKAGE", tmp_path)
    (tmp_path / "code.py").write_text("1")
    old = recipes.make_recipe({"a": {"b": 1, "c": 2}}, {"in": "x"}, ["*.py"])
    (tmp_path / "code.py").write_text("2")
    new = recipes.make_recipe({"a": {"b": 5, "c": 2}}, {"in": "y"}, ["*.py"])
    assert recipes.differences(old, new) == ["a.b went from 1 to 5", "its input in changed", "code.py was edited"]
    assert len({recipes.key_of(old | {part: new[part]}) for part in old} | {recipes.key_of(old)}) == 4


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic(path) as scratch:
        scratch.write_text("ne")
        raise OSError("the disk is full")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_part_that_is_not_built_is_left_out_with_the_links_to_it(run):
    files = {
        "notebooks/other/stage.py": SECOND,
        "book/other/method.md": "# Method\n\nSee [the stage](stage.ipynb).",
        "book/manual.md": "# Manual\n\nRead [the other method](other/method.md) too.",
        "book/_toc.yml": "format: jb-book\nroot: first\nparts:\n"
        "- chapters: [{file: other/method}, {file: other/stage}]\n- chapters: [{file: manual}, {file: status}]\n",
    }
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)
    build(run, JOBS[1:], run.root / "site")
    assert "Read the other method too." in Path("site/manual.html").read_text()
    assert not Path("site/other").exists()


def test_a_site_of_the_users_own_is_refused_before_anything_runs(run):
    Path("site").mkdir()
    Path("site/index.html").write_text("mine")
    with pytest.raises(FileExistsError, match=r"index\.html that this book did not make"):
        build(run, JOBS, run.root / "site")
    assert [path.read_text() for path in Path("site").iterdir()] == ["mine"]
    assert not run.folder.exists()


def test_an_estimator_of_the_users_own_is_not_replaced_by_a_link(run):
    run.step("trained", lambda folder: (folder / "estimator.safetensors").write_text("ours"))
    assert run.publish("trained", "best").read_text() == "ours"
    with atomic(path := run.publish("trained", "best")) as scratch:
        scratch.write_text("mine")
    with pytest.raises(FileExistsError, match=r"best\.safetensors is a file of your own"):
        run.publish("trained", "best")
    assert path.read_text() == "mine"


def test_of_a_script_and_an_ipynb_that_differ_the_later_is_built_and_named(run, execute):
    script, twin = run.root / "notebooks/first.py", run.root / "notebooks/first.ipynb"
    jupytext.write(jupytext.read(script), twin)
    assert JOBS[1].source(run) == script

    os.utime(script, (1, 1))
    edit("first.ipynb", "number = 3", "number = 5")
    assert execute().count(f"Using {twin}, which differs from first.py") == 1
    assert run.load("square") == 25
    assert notebooks.page(JOBS[1].source(run), JOBS[1].folder(run)).cells[1].source == "number = 5  # any"

    os.utime(twin, (0, 0))
    assert f"Using {script}, which differs from first.ipynb" in execute()
    assert run.load("square") == 9
    assert script.read_text() == FIRST and "number = 5" in twin.read_text()

    for damaged in ("", "{}", "[1]"):
        twin.write_text(damaged)
        with pytest.raises(ValueError, match=r"first\.ipynb is not a notebook"):
            execute()
