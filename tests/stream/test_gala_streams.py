"""The streams that the fit is validated on."""

from dataclasses import replace

import numpy as np
import pytest

from helpers.stream import MOCK_AAU as MOCK
from helpers.stream import gala_stream


def test_galas_impact_bends_the_stream_where_it_is_aimed():
    def track(hit):
        phi1, phi2 = gala_stream(np.random.default_rng(1), 2000, hit)[:2]
        return np.array([np.median(phi2[np.abs(phi1 - centre) < 1]) for centre in centres])

    centres = np.arange(-17, 10, 2)
    steps = np.abs(np.diff(track(replace(MOCK, time=0.25, phi1=-8.0)) - track(None)))
    assert steps.max() > 0.5
    assert centres[steps.argmax()] + 1 == pytest.approx(-8, abs=2)
    with pytest.raises(ValueError, match="its own time and phi1"):
        gala_stream(np.random.default_rng(1), 100, MOCK)
