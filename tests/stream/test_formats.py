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


def test_estimator_format_2():
    """Another, with a guard; -16.372 is the answer that it gave when it was saved."""
    seen, estimator = (
        Table.read(RELEASED / "seen.ecsv"),
        stream.load_estimator(RELEASED / "estimator-format-2.safetensors"),
    )
    seen.meta.clear()
    assert estimator.posterior(seen).log_prob(stream.MOCK_AAU) == pytest.approx(-16.372, abs=0.01)
    seen["phi2"] *= 1e4
    with pytest.raises(ValueError, match="beyond that of any simulation"):
        estimator.posterior(seen)


@pytest.mark.parametrize("version", [3, 4])
def test_estimator_formats_3_and_4(version):
    """Another, which takes any sample and infers the time and the place. The second file is the first, saved again."""
    seen = Table.read(RELEASED / "seen.ecsv")
    posterior = stream.load_estimator(RELEASED / f"estimator-format-{version}.safetensors").posterior(seen)
    assert posterior.log_prob(stream.MOCK_AAU) == pytest.approx(-20.275, abs=0.01)
