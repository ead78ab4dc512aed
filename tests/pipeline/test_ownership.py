"""What a build replaces, and what `make clean` deletes."""

import shutil
import subprocess
import sys

import pytest

from helpers.pipeline.building import ownership
from helpers.pipeline.project import PROJECT
from helpers.pipeline.run import Run

SPHINX = ".stamp.json .buildinfo objects.inv searchindex.js index.html search.html genindex.html _static/book.css"
OLD = f"{SPHINX} _images/old.png halo/old.html _sources/halo/old.ipynb"
NEW = f"{SPHINX} stream/new.html _sources/stream/new.md"
MINE = "CNAME .git/HEAD talk.html stream/notes.txt"


def write(folder, names, text):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def read(folder):
    paths = (path for path in folder.rglob("*") if not path.is_dir() and path.name != ".files.txt")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in paths}


def each(names, text):
    return dict.fromkeys(names.split(), text)


@pytest.fixture(params=["listed", "as release 0.3.0 left it"])
def site(request, tmp_path):
    site = tmp_path / "book/_build/html"
    if request.param == "listed":
        ownership.replace_site(site, write(tmp_path / "first", OLD, "old"))
    else:
        write(site, OLD, "old")
    return site


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", ".python-version"):
        shutil.copy(PROJECT / name, tmp_path)
    (tmp_path / "src").symlink_to(PROJECT / "src")
    return lambda target: subprocess.run(["make", target, f"PYTHON='{sys.executable}'"], cwd=tmp_path, check=True)


def test_a_new_site_replaces_the_old_one_and_keeps_the_users_files(site, tmp_path):
    write(site, MINE, "mine")
    for text in ("new", "newer"):
        ownership.replace_site(site, write(tmp_path / "rendered", NEW, text))
        assert read(site) == each(NEW, text) | each(MINE, "mine")
    assert not (site / "halo").exists()


def test_a_page_never_takes_the_place_of_a_users_file(site, tmp_path):
    before = read(write(site, "stream/new.html", "mine"))
    with pytest.raises(FileExistsError, match=r"stream/new\.html"):
        ownership.replace_site(site, write(tmp_path / "rendered", NEW, "new"))
    assert read(site) == before


@pytest.mark.parametrize("moves", [0, 1, 5, 10, 11])
def test_an_interrupted_replacement_is_finished_by_the_next(site, tmp_path, monkeypatch, moves):
    left, move = iter(range(moves)), shutil.move
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(shutil, "move", lambda *paths: (next(left), move(*paths)))
        ownership.replace_site(site, write(tmp_path / "rendered", NEW, "new"))
    assert read(site) == each(OLD, "old") or not (site / ownership.STAMP).exists()
    ownership.replace_site(site, write(tmp_path / "again", NEW, "new"))
    assert read(site) == each(NEW, "new")


@pytest.mark.parametrize("mine", ["", "html/CNAME latex/book.pdf"])
def test_make_clean_deletes_our_site_alone(site, make, mine):
    write(site.parent, mine, "mine")
    make("clean")
    assert (read(site.parent), site.parent.exists()) == (each(mine, "mine"), bool(mine))


def test_make_clean_leaves_a_site_of_the_users_own(tmp_path, make):
    names = NEW.removeprefix(".stamp.json")
    site = write(tmp_path / "book/_build/html", names, "mine")
    make("clean")
    assert read(site) == each(names, "mine")


def test_only_make_clean_results_deletes_the_results_and_it_deletes_nothing_else(tmp_path, make, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = Run("quick")
    for name in ("stream/estimator", "own/estimator", "studies/tuning/estimator"):
        run.keep(name, 1)
        write(run.current(name).folder, "estimator.safetensors", "ours")
        run.publish(name, name.split("/")[0])
    write(run.folder, "pages/index/input.ipynb pages/index/page.json site/book/_toc.yml", "ours")
    mine = "notes.txt theirs/site/a.html theirs/output/202701051200/a.csv "
    mine += "quick/estimators/mine.safetensors quick/stream/plot.png"
    write(run.folder.parent, mine, "mine")
    make("clean")
    assert run.load("stream/estimator") == 1
    make("clean-results")
    assert read(run.folder.parent) == each(mine, "mine")
    assert not (run.folder / "stream/estimator").exists()
