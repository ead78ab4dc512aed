"""The wheel, outside the checkout."""

import os
import subprocess
import sys
import zipfile

from helpers.pipeline.project import PROJECT

LOOK = """
import helpers
from helpers import contents, stream
from helpers.pipeline import site, studies
from helpers.pipeline import Run

run = Run("quick")
assert "a folder" in helpers.__file__ and run.root.name == "empty"
assert all("a folder" in str(job.source(run)) and job.source(run).exists() for job in contents.jobs(run))
assert {"_config.yml", "_toc.yml", "flyby.gif"} <= site._prose(run).keys()
assert studies.load(run, "scaling").rows and stream.load_estimator("real_stream").prior.timed
"""


def test_the_wheel_carries_the_book_and_nothing_that_was_built(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=PROJECT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert not [name for name in wheel.namelist() if "_build" in name or "/runs/" in name or "data/aau" in name]
        wheel.extractall(tmp_path / "a folder")
    (empty := tmp_path / "empty").mkdir()
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "a folder")}
    subprocess.run([sys.executable, "-c", LOOK], cwd=empty, env=environment, check=True)
