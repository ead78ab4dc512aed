"""A network's description, from which it can be built again whatever the defaults have become."""

import inspect
from dataclasses import dataclass, field
from typing import Any

from helpers.inference.networks.chain import Chain
from helpers.inference.networks.conditional import Network
from helpers.inference.networks.flow_matching import FlowMatching
from helpers.inference.networks.gaussian import Gaussian
from helpers.inference.networks.transformer import Transformer

_KINDS: dict[str, Any] = {
    "chain": Chain,
    "transformer": Transformer,
    "gaussian": Gaussian,
    "flow_matching": FlowMatching,
}


@dataclass(frozen=True)
class Architecture:
    """``periodic`` has an entry for each coordinate of the density. ``options`` left out are filled in."""

    kind: str
    shape: tuple[int, ...]
    periodic: tuple[bool, ...]
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise ValueError(f"unknown network {self.kind!r}; choose from {', '.join(_KINDS)}")
        bound = inspect.signature(_KINDS[self.kind]).bind(self.shape, self.periodic, **self.options)
        bound.apply_defaults()
        object.__setattr__(self, "options", dict(list(bound.arguments.items())[2:]))

    def build(self, seed: int = 0) -> Network:
        return _KINDS[self.kind].seeded(seed, tuple(self.shape), tuple(self.periodic), **self.options)
