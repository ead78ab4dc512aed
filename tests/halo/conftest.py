import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from helpers import halo
from helpers.halo.summaries.scores import Exact, Scored

CELLS = runpy.run_path(str(Path(__file__).with_name("cells.py")))
TINY = """
[tiny.halo]
drift_tracers = 2_000
flow_steps = 20
flow_catalogues = 1
realisations = { central = 40, shifted = 2 }
scored_stars = 4_000
anchors = 1
anchor_stars = 1_000

[tiny.halo.catalogues]
training = 94
validation = 12
test = 12
example = 2
radial = 2
peaked = 2
mixed = 2
mixed_validation = 2
"""


@pytest.fixture(scope="session")
def reference(reference_data):
    return reference_data / "halo"


@pytest.fixture(scope="session")
def functions_of():
    return CELLS["functions_of"]


@pytest.fixture
def run_notebook(tmp_path, monkeypatch):
    """Runs one under a tiny profile, in a project of its own."""
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "profiles.toml").write_text(TINY)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    return partial(CELLS["run_notebook"], profile="tiny")


@pytest.fixture(scope="session")
def stars():
    """Many of the fiducial galaxy's, as an array."""
    return Exact().draw(halo.FIDUCIAL.theta, 150_000, np.random.default_rng(1))


@pytest.fixture(scope="session")
def scored(stars):
    return Scored.of(Exact(), stars, halo.FIDUCIAL.theta[:4])


@pytest.fixture(scope="session")
def catalogue():
    return halo.simulate(halo.FIDUCIAL, 5000, seed=3)


@pytest.fixture(scope="session")
def estimator():
    return halo.load_estimator()
