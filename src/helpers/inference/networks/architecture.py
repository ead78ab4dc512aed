"""A network's description, from which it can be built again whatever the defaults have become."""

import inspect
from dataclasses import dataclass, field
from typing import Any

from helpers.inference.networks.chain import Chain
from helpers.inference.networks.conditional import Network
from helpers.inference.networks.flow_matching import FlowMatching
from helpers.inference.networks.gaussian import Gaussian
from helpers.inference.networks.transformer import Transformer
from helpers.records import Recorded

_KINDS: dict[str, Any] = {
    "chain": Chain,
    "transformer": Transformer,
    "gaussian": Gaussian,
    "flow_matching": FlowMatching,
}


@dataclass(frozen=True)
class Architecture(Recorded):
    """A network's design. An estimator's file holds it, and so opens whatever the defaults have become."""

    #: "chain", "transformer", "gaussian" or "flow_matching"; or your own subclass of `Network`.
    kind: str | type[Network]
    #: Of one example's features: (bins, channels).
    shape: tuple[int, ...]
    #: Whether each coordinate of the density wraps around.
    periodic: tuple[bool, ...]
    #: The network's further arguments. Those left out are filled in.
    options: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if isinstance(self.kind, str) and self.kind not in _KINDS:
            raise ValueError(f"unknown network {self.kind!r}; choose from {', '.join(_KINDS)}")
        bound = inspect.signature(self._class).bind(self.shape, self.periodic, **self.options)
        bound.apply_defaults()
        object.__setattr__(self, "options", dict(list(bound.arguments.items())[2:]))

    @property
    def _class(self) -> Any:
        return _KINDS[self.kind] if isinstance(self.kind, str) else self.kind

    def as_fields(self) -> dict[str, Any]:
        ours = [name for name, each in _KINDS.items() if each is self._class]
        return super().as_fields() | {"kind": ours[0] if ours else self.kind}

    def build(self, seed: int = 0) -> Network:
        """An untrained network, whose weights follow from ``seed``."""
        return self._class.seeded(seed, tuple(self.shape), tuple(self.periodic), **self.options)
