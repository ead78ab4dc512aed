"""``make infer`` and the fetching behind ``make aau``."""

import hashlib
import os
import shutil
import subprocess
import sys
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

from helpers import stream
from helpers.pipeline import reports
from helpers.pipeline.project import PROJECT
from helpers.stream import real_catalogs
from helpers.stream.mock_catalog import EXAMPLE, write_mock_catalog

NAME = "it's $(shell touch made) `touch made`; <b>*{a}* é.csv"
COLUMN = "V <script>x</script> | [a](b), helio"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name == "src"]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def make(tmp_path):
    """The project's Makefile, in an empty folder, with this environment."""
    for name in ("Makefile", ".python-version"):
        shutil.copy(PROJECT / name, tmp_path)
    (tmp_path / ".venv").mkdir()
    (tmp_path / ".venv" / "bin").mkdir()
    (python := tmp_path / ".venv" / "bin" / "python").write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)

    def make(*words):
        command = ["make", "--old-file=environment", *words]
        environment = os.environ | {"COLUMNS": "80", "MAKEFLAGS": ""}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)

    return make


def test_a_report_is_whole_by_itself_and_names_stay_text(tmp_path, make):
    write_mock_catalog(tmp_path / NAME, *EXAMPLE)
    table = Table.read(tmp_path / NAME, format="ascii.csv")
    table.rename_columns(["vr", "vr_error"], [COLUMN, "sigma"])
    table["<i>note</i>"] = "seen"
    table.write(tmp_path / NAME, format="ascii.csv", overwrite=True)

    done = make("infer", f"CATALOG={NAME}", f"COLUMNS=vr={COLUMN} vr_error=sigma")
    assert done.returncode == 0, done.stderr
    assert not (tmp_path / "made").exists()
    (folder,) = (tmp_path / "reports").iterdir()
    page = Page(folder / "report.html")
    assert not page.tags & {"script", "link", "b", "i"}
    assert len(page.sources) == 4
    assert all(source.startswith("data:image/png") for source in page.sources)
    for words in (
        NAME,
        COLUMN,
        "<i>note</i>",
        "listed before",
        "outside the window",
        "quick look",
        "Bayes factor",
        "cold dark matter",
    ):
        assert words in page.text

    samples = Table.read(folder / "samples.ecsv")
    assert (len(samples), samples["impact_time"].unit, samples["subhalo_ra"].unit) == (10_000, "Gyr", "deg")
    assert (samples.meta["DETECTED"], samples.meta["PROBLEMS"]) == (True, [])
    assert samples.meta["VERDICT"] in done.stdout
    assert page.text.index(samples.meta["VERDICT"]) < page.text.index("The stars and the two fits")
    assert np.median(np.log10(samples["mass"])) == pytest.approx(np.log10(EXAMPLE[0].mass), abs=0.5)
    assert samples.meta["SOURCE_SHA256"] == hashlib.sha256((tmp_path / NAME).read_bytes()).hexdigest()


def test_a_model_that_does_not_fit_detects_nothing_anywhere(tmp_path, make):
    write_mock_catalog(tmp_path / "hot.csv", *EXAMPLE)
    table = Table.read(tmp_path / "hot.csv")
    table["vr"] += np.random.default_rng(0).normal(0, 25, len(table))
    table[:80].write(tmp_path / "hot.csv", overwrite=True)
    done = make("infer", "CATALOG=hot.csv", "OUT=.", "OLDEST=0.7")
    samples = Table.read(tmp_path / "samples.ecsv")
    assert samples.meta["DETECTED"] is False
    assert samples["impact_time"].max() <= samples.meta["OLDEST"] == 0.7
    for words in (done.stdout, Page(tmp_path / "report.html").text):
        assert "nothing is claimed" in words
        assert "An impact is detected" not in words
        assert "gave a kick" not in words


def test_results_replace_only_those_of_the_same_catalogue(tmp_path, monkeypatch):
    def report(name, content, index=None, out=None):
        (catalog := Path(name)).parent.mkdir(exist_ok=True)
        catalog.write_text(content)
        (folder := reports.folder_for(catalog, index, out)).mkdir(parents=True, exist_ok=True)
        Table({"mass": [1]}, meta=reports.source_of(catalog, index)).write(folder / reports.SAMPLES, overwrite=True)
        return folder.name

    monkeypatch.chdir(tmp_path)
    assert [report("a/m.csv", "first"), report("b/m.csv", "second")] == ["m-csv", "m-csv-2"]
    assert [report("a/m.csv", "edited"), report("c/m.csv", "second")] == ["m-csv", "m-csv-2"]
    assert report("a/m.csv", "edited", index=1) == "m-csv-3"
    with pytest.raises(ValueError, match="not known to come from"):
        report("d/m.csv", "third", out=Path("reports/m-csv"))
    Path("a/report.html").write_text("the user's own")
    with pytest.raises(ValueError, match="not known to come from"):
        report("d/m.csv", "third", out=Path("a"))


def test_the_catalogue_itself_is_never_overwritten(tmp_path, make):
    write_mock_catalog(tmp_path / "samples.ecsv", *EXAMPLE)
    before = (tmp_path / "samples.ecsv").read_bytes()
    assert "overwrite the catalogue itself" in make("infer", "CATALOG=samples.ecsv", "OUT=.").stderr
    assert (tmp_path / "samples.ecsv").read_bytes() == before


def test_the_tracked_example_is_what_make_writes(tmp_path, make):
    assert make("example").returncode == 0
    made, tracked = (stream.read_catalog(root / "data" / "example.csv") for root in (tmp_path, PROJECT))
    assert len(made) == pytest.approx(len(tracked), rel=0.15)  # another processor's rounding changes the draw
    assert made.colnames == tracked.colnames
    command = [sys.executable, "-m", "helpers", "example", str(tmp_path / "data" / "example.csv")]
    assert "exists" in subprocess.run(command, capture_output=True, text=True, check=False).stderr


def test_a_refusal_gives_the_cause_and_writes_nothing(tmp_path, make):
    write_mock_catalog(tmp_path / "mock.csv", stream.MOCK_AAU)
    table = Table.read(tmp_path / "mock.csv")
    table[:12].write(tmp_path / "few.csv")
    table["distance"] *= 1000
    table["distance_error"] *= 1000
    table.write(tmp_path / "parsecs.csv")
    for name, cause in (("parsecs.csv", "parsecs;"), ("few.csv", "takes 20 to"), ("", "Name a file")):
        done = make("infer", f"CATALOG={name}")
        assert done.returncode != 0
        assert cause in done.stderr
        assert "Traceback" not in done.stderr
    assert "a rising range of phi1" in make("infer", "CATALOG=mock.csv", "NEAR=-5 -9").stderr
    assert "a number of Gyr" in make("infer", "CATALOG=mock.csv", "OLDEST=lately").stderr
    assert "from 0.1 to 2 Gyr" in make("infer", "CATALOG=mock.csv", "OLDEST=500").stderr
    assert "overlaps the stars'" in make("infer", "CATALOG=mock.csv", "NEAR=50 60").stderr
    assert not (tmp_path / "reports").exists()


@pytest.fixture
def published(tmp_path, monkeypatch):
    """Stand-ins for Li et al.'s two files, with their own hashes."""
    (folder := tmp_path / "published").mkdir()
    columns = {"source_id": 5040039054071916672 + np.arange(3), "ra": [19.0, 20, 21], "dec": [-26.6, -27, -27.5]}
    columns |= {"pmra": [0.1] * 3, "pmdec": [-1.0] * 3, "vel_calib": [-110.0] * 3, "pmra_pmdec_corr": [0.0] * 3}
    columns |= dict.fromkeys(("pmra_error", "pmdec_error", "vel_calib_std", "g0_decam", "r0_decam"), np.ones(3))
    Table(columns).write(folder / "aau_members_full.fits")
    rows = "5040039054071916673, 16.7, rrl\n5040039054071916674, 16.8, bhb\n"
    (folder / "table2.csv").write_text("source_id, distance_modulus, type\n" + rows)
    hashes = {name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in real_catalogs.AAU_FILES}
    monkeypatch.setattr(real_catalogs, "AAU_FILES", hashes)
    return folder


def test_the_members_are_fetched_checked_and_joined(tmp_path, published, serve):
    url, cache = serve(published), tmp_path / "cache"
    fetch = partial(real_catalogs.fetch, files=real_catalogs.AAU_FILES)
    fetch(cache, url)
    real_catalogs.join(cache, tmp_path / "aau.ecsv")
    stars = stream.read_catalog(tmp_path / "aau.ecsv")
    assert stars["source_id"][1] == "5040039054071916673"
    assert (stars["distance"].mask.tolist(), stars["vr"].mask.tolist()) == ([True, False, False], [False, True, False])
    assert stars["distance"][1] == pytest.approx(21.88, abs=0.01)

    (published / "table2.csv").write_text("altered")
    fetch(cache, url)  # from the cache
    with pytest.raises(ValueError, match="SHA256 hash"):
        fetch(tmp_path / "another", url)
    with pytest.raises(ValueError, match="not the published file"):
        real_catalogs.join(published, tmp_path / "aau.ecsv")
    with pytest.raises(OSError, match=r"could not fetch.*put it in"):
        fetch(tmp_path / "a third", url + "absent/")


def test_the_real_members_are_read_whole(tmp_path, reference):
    stars = stream.read_catalog(stream.aau_catalog(tmp_path, str(reference / "li2021")), model=None)
    assert (len(stars), stars["distance"].count(), stars["vr"].count()) == (95, 18, 90)
