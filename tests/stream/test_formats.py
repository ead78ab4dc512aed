"""Files that a release wrote must give the same answers in every later one."""

from pathlib import Path

import pytest
from astropy.table import Table

from helpers import stream

RELEASED = Path(__file__).parent / "released"


def test_estimator_format_1():
    """A tiny, briefly trained estimator; the table's meta holds the answer that it gave when it was saved."""
    seen = Table.read(RELEASED / "seen.ecsv")
    posterior = stream.load_estimator(RELEASED / "estimator-format-1.safetensors").posterior(seen)
    assert posterior.log_prob(stream.MOCK_AAU) == pytest.approx(seen.meta["log_prob"], abs=0.01)
