"""How a stream is integrated."""

from helpers.stream.model.grid import prepare as prepare
