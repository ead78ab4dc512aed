import shutil
from dataclasses import replace

import pytest

from helpers.pipeline import sources
from helpers.pipeline.building.builder import with_overrides
from helpers.pipeline.contents import book
from helpers.pipeline.run import Run


@pytest.fixture
def run(monkeypatch, request):
    monkeypatch.chdir(request.config.rootpath)
    return Run("quick")


@pytest.mark.parametrize(("part", "folders"), [("", {"stream", "halo"}), ("stream", {"stream"}), ("halo", {"halo"})])
def test_a_part_makes_all_that_it_reads(run, part, folders):
    jobs = book.jobs(run, part)
    assert {job.page.split("/")[0] for job in jobs} == {"index", *folders}
    assert {name for job in jobs for name in job.reads} <= {name for job in jobs for name in job.writes}


def test_part_ones_parameters_leave_part_two_alone(run):
    jobs = book.jobs(run)
    changed = with_overrides(run, jobs, {"seed": 1, "n_stars": 500, "steps": 9, "network": "paper"})
    assert {new.page.split("/")[0] for old, new in zip(jobs, changed, strict=True) if old != new} == {"stream"}


def test_a_profile_with_no_table_for_a_part_builds_the_other(run):
    del run.settings["halo"]
    assert not any(job.page.startswith("halo") for job in book.jobs(run))
    with pytest.raises(ValueError, match=r"no table quick\.halo"):
        book.jobs(run, "halo")


def test_options_that_would_do_nothing_are_refused(run, tmp_path):
    with pytest.raises(ValueError, match="HALODANCE is for the halo part"):
        book.jobs(run, "stream", halodance=str(tmp_path))
    with pytest.raises(FileNotFoundError, match="must name a folder"):
        book.jobs(run, halodance=str(tmp_path / "absent"))


@pytest.mark.parametrize(
    ("edited", "parts"),
    [
        ("stream/model/spray.py", {"stream"}),
        ("stream/prior.py", {"stream"}),
        ("stream/scenarios.toml", {"stream"}),
        ("halo/model/orbit.py", {"halo"}),
        ("halo/prior.py", {"halo"}),
        ("dynamics/forces.py", {"stream", "halo"}),
    ],
)
def test_an_edit_makes_stale_only_the_part_that_uses_it(run, tmp_path, monkeypatch, edited, parts):
    package = shutil.copytree(sources.PACKAGE, tmp_path / "helpers", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(sources, "PACKAGE", package)
    jobs = [replace(job, reads=()) for job in book.jobs(run) if job.page != "index"]
    before = [job.recipe(run) for job in jobs]
    with (package / edited).open("a") as file:
        file.write("\n# edited\n")
    assert {job.page.split("/")[0] for job, old in zip(jobs, before, strict=True) if job.recipe(run) != old} == parts
