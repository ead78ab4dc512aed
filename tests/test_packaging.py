"""The wheel, outside the checkout."""

import os
import subprocess
import sys
import zipfile

from helpers.pipeline.project import PROJECT

LOOK = """
import helpers
from helpers import pipeline, stream
from helpers.pipeline import measured
from helpers.pipeline.building import api, staging

run = pipeline.Run("quick")
assert "a folder" in helpers.__file__ and run.root.name == "empty"
assert all("a folder" in str(job.source(run)) and job.source(run).exists() for job in measured.candidates(run))
assert {"_config.yml", "_toc.yml", "flyby.gif", "_static/download.js"} <= staging.prose(run).keys()
assert pipeline.load_study("scaling").rows and stream.load_estimator("real_stream").prior.timed
assert "simulate" in api.public_names("halo") and "aau" in stream.STREAMS
"""


def test_the_wheel_carries_the_book_and_nothing_that_was_built(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=PROJECT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert not [name for name in wheel.namelist() if "_build" in name or "/runs/" in name or "data/aau" in name]
        for folder, inside, pattern in (("src/", "", "*.pyi"), ("notebooks/", "helpers/project/notebooks/", "*.py")):
            paths = (path for path in (PROJECT / folder).rglob(pattern) if ".ipynb_checkpoints" not in path.parts)
            assert {f"{inside}{path.relative_to(PROJECT / folder)}" for path in paths} <= set(wheel.namelist())
        wheel.extractall(tmp_path / "a folder")
    (empty := tmp_path / "empty").mkdir()
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "a folder")}
    subprocess.run([sys.executable, "-c", LOOK], cwd=empty, env=environment, check=True)
