import numpy as np
import pytest

from helpers import halo
from helpers.halo.summaries.scores import Exact, score


@pytest.fixture(scope="session")
def reference(reference_data):
    return reference_data / "halo"


@pytest.fixture(scope="session")
def stars():
    """Many of the fiducial galaxy's, as an array."""
    return Exact().draw(halo.FIDUCIAL.theta, 150_000, np.random.default_rng(1))


@pytest.fixture(scope="session")
def scored(stars):
    return score(Exact(), stars, halo.FIDUCIAL.theta[:4])


@pytest.fixture(scope="session")
def catalogue():
    return halo.simulate(halo.FIDUCIAL, 5000, seed=3)


@pytest.fixture(scope="session")
def estimator():
    return halo.load_estimator()
