"""The paper's results, to set beside ours."""

import tomllib
from pathlib import Path

#: Those of Sheng et al. (2026): ``sky_rms`` in km/s; ``widths`` in the units of `Galaxy.theta`; ``information`` in
#: nats; and the ``coverage`` of its 68% intervals.
PAPER = tomllib.loads(Path(__file__).with_name("paper.toml").read_text())
