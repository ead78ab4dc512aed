"""The results of Nguyen et al. (2025), and their measure of an impact's strength."""

import tomllib
from importlib.resources import files

import numpy as np

from helpers.dynamics.units import Array, G

#: The paper's ``gain`` in nats and its ``table_2``, each by scenario.
PAPER = tomllib.loads((files(__package__) / "paper.toml").read_text())


def kick(theta: Array) -> Array:
    """The size of the impulse in km/s (the paper's Eq. 5.7), at points ``theta`` of a `Prior`."""
    log_mass, log_radius, w_perp, w_par, b = theta.T[:5]
    return G * 10**log_mass * np.abs(w_perp) / ((w_perp**2 + w_par**2) * np.hypot(b, 10**log_radius))
