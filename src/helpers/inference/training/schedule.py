"""How long a network trains, how fast, and on what share of real examples."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from helpers.records import Recorded

_DECAYS: dict[str, Callable[[float], float]] = {
    "linear": lambda done: min((1 - done) / 0.7, 1),  # flat at first
    "cosine": lambda done: (1 + math.cos(math.pi * done)) / 2,
}
# With synthetic examples to hand, the real ones are saved for the last steps, and shown too seldom to be memorised.
_LAST_STEPS, _EARLY_PASSES, _LAST_PASSES, _MOST_REAL = 0.3, 2, 5, 0.9


@dataclass(frozen=True)
class Schedule(Recorded):
    """How to train. It is counted in steps, not seconds, so that a run can be repeated."""

    #: The optimiser's steps.
    steps: int
    #: "soap" or "adamw".
    optimiser: str = "soap"
    #: The examples in each step.
    batch_size: int = 512
    #: At its peak.
    learning_rate: float = 1.5e-2
    #: Per step, as a multiple of the learning rate.
    weight_decay: float = 0.04
    #: The share of the steps over which the learning rate rises.
    warm_up: float = 0.02
    #: Of the learning rate: "linear", which is flat at first, or "cosine".
    decay: str = "linear"
    #: How many times to validate, and to save a checkpoint.
    checks: int = 25
    #: Stop once this many checks in a row have failed to beat the best.
    patience: int = 8
    #: Allow matrix products in bfloat16, which a recent processor does half as fast again. It suits wide posteriors.
    coarse: bool = False

    def __post_init__(self) -> None:
        for name in ("steps", "batch_size", "checks", "patience"):
            if not isinstance(getattr(self, name), int) or getattr(self, name) < 1:
                raise ValueError(f"{name} must be a positive whole number, not {getattr(self, name)!r}")

    @classmethod
    def paper(cls, steps: int = 785_000) -> Schedule:
        """Section 3.2 of Nguyen et al. (2025). Fewer ``steps`` shrink its warm-up and decay in proportion."""
        return cls(
            steps,
            "adamw",
            batch_size=256,
            learning_rate=9e-4,
            weight_decay=3e-4,
            warm_up=35 / 785,
            decay="cosine",
        )

    def rate(self, step: int) -> float:
        """The learning rate at a ``step``."""
        rising = self.warm_up * self.steps
        if step < rising:
            return self.learning_rate * min((step + 1) / rising, 1)
        return self.learning_rate * _DECAYS[self.decay]((step - rising) / (self.steps - rising))

    def real_examples(self, step: int, n_simulations: int) -> int:
        """How many of the batch at a ``step`` are among the ``n_simulations``, when the rest can be synthetic."""
        last = step >= (1 - _LAST_STEPS) * self.steps
        passes_per_step = (_LAST_PASSES / _LAST_STEPS if last else _EARLY_PASSES / (1 - _LAST_STEPS)) / self.steps
        return math.ceil(min(passes_per_step * n_simulations, _MOST_REAL * self.batch_size, n_simulations))
