"""A set of simulations, defined by seeds alone. Any worker can remake any of them, so stars are never stored."""

import time
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from helpers.dynamics.units import Array
from helpers.stream.features.offsets import Summariser
from helpers.stream.model.impact import Impact
from helpers.stream.model.simulator import simulate_array
from helpers.stream.model.sites import Sites
from helpers.stream.model.streams import AAU, Stream
from helpers.stream.prior import PRIOR, Prior
from helpers.stream.scenarios import Survey
from helpers.survey.measuring import draw_varied, measure, select
from helpers.survey.random_samples import FEWEST
from helpers.survey.stars import in_window

#: The thin streams are more training streams, with just the stars that a small sample needs.
SPLITS = ("training", "validation", "test", "thin")
TRAINING_SPLITS = ("training", "thin")
THIN_STARS = 700
# A varied survey needs more, to have some left after its footprint. Its other training streams give the large samples.
_VARIED_THIN_STARS, _LARGE_SAMPLE = 1500, 700
_TIMED = 10


class _Steady(np.random.Generator):
    """NumPy's multinomial can take another path at the least change of its odds, and every later draw then differs."""

    def multinomial(self, n: Any, pvals: Any, size: Any = None) -> Any:
        return np.bincount(np.searchsorted(np.cumsum(pvals)[:-1], self.random(n)), minlength=len(pvals))


@dataclass(frozen=True)
class Campaign:
    """Impacts drawn from ``prior``, each with ``n_stars`` fresh stars."""

    #: The number of streams in each of `SPLITS`; none in one that is left out.
    sizes: Mapping[str, int]
    seed: int = 0
    n_stars: int = 12_000
    model: Stream = AAU
    prior: Prior = PRIOR
    #: Give every stream the same stars, as the paper does, and so hide their shot noise.
    one_seed: bool = False
    thin_stars: int = THIN_STARS

    def suited_to(self, survey: Survey) -> Campaign:
        """The campaign whose streams the survey observes."""
        suited = replace(self, thin_stars=_VARIED_THIN_STARS) if survey.varied else self
        if not survey.realistic:
            return suited
        # Its flaws hide the detail that only large samples show, so it needs fewer of those.
        sizes = {split: -(-size // 3) if split == "training" else size for split, size in self.sizes.items()}
        return replace(suited, sizes=sizes, prior=self.prior.with_sites(self.model.window))

    def splits_for(self, survey: Survey) -> list[str]:
        """Those that have streams, and stars enough for the survey."""
        small = survey.varied or (survey.n_stars is not None and survey.n_stars <= 0.6 * self.thin_stars)
        return [split for split in SPLITS if self.sizes.get(split) and (small or split != "thin")]

    def rng(self, split: str, index: int, purpose: str) -> np.random.Generator:
        """A generator of its own for each seed, split, simulation and purpose, so that none can overlap."""
        key = (SPLITS.index(split), int(index), zlib.crc32(purpose.encode()))
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def theta(self, split: str, index: int) -> Array:
        return self.prior.sample(self.rng(split, index, "impact"))

    def impact(self, split: str, index: int) -> Impact:
        return Impact.from_theta(self.theta(split, index))

    def thetas(self, split: str) -> Array:
        return np.array([self.theta(split, index) for index in range(self.sizes[split])])

    def stars(self, split: str, index: int) -> Array:
        """The stars in the window, shape (6, n), in random order."""
        n_stars = min(self.thin_stars, self.n_stars) if split == "thin" else self.n_stars
        own = self.rng(split, index, "stars")
        rng = _Steady(self.rng(SPLITS[0], 0, "shared stars").bit_generator) if self.one_seed else own
        subhalo = Sites(self.model, self.prior).subhalo(self.theta(split, index))
        stars = in_window(simulate_array(subhalo, n_stars, rng, self.model), self.model)
        return stars.take(own.permutation(stars.shape[1]), axis=1) if self.one_seed else stars

    def cost(self, splits: Iterable[str]) -> float:
        """The core-seconds that these splits take to simulate, from timing a few streams of each."""
        self.stars("test", 0)  # compiles
        seconds = 0.0
        for split in splits:
            started = time.process_time()
            for index in range(_TIMED):
                self.stars(split, index)
            seconds += (time.process_time() - started) * self.sizes[split] / _TIMED
        return seconds

    def featurise(
        self, split: str, indices: range, features: Mapping[Survey, Summariser], draws: Mapping[Survey, int]
    ) -> dict[Survey, dict[str, Array]]:
        """Simulate each stream once, and observe and summarise it ``draws[survey]`` times for every survey.

        Gives each survey's ``features``, with the ``theta`` and the sample size ``n_stars`` of each stream.
        """
        rows: dict[Survey, list[tuple[Array, int]]] = {survey: [] for survey in draws}
        fewest = _LARGE_SAMPLE if split == "training" and self.sizes.get("thin") else FEWEST
        for index in indices:
            stars = self.stars(split, index)
            for survey, count in draws.items():
                rng = self.rng(split, index, survey.name)
                if survey.varied:
                    samples = [draw_varied(stars, survey, self.model, rng, fewest) for _ in range(count)]
                    summaries = np.concatenate([features[survey](sample, survey, 1) for sample in samples])
                    rows[survey].append((summaries, samples[0].values.shape[1]))
                else:
                    sample = measure(select(stars, survey, count), survey, self.model, rng)
                    rows[survey].append((features[survey](sample, survey, count), sample.values.shape[1] // count))
        theta = np.array([self.theta(split, index) for index in indices])
        return {
            survey: {
                "features": np.array([row[0] for row in found]),
                "n_stars": np.array([row[1] for row in found]),
                "theta": theta,
            }
            for survey, found in rows.items()
        }


@dataclass(frozen=True)
class Aimed(Campaign):
    """Its impacts are given, one a row, and not drawn from the prior."""

    points: Array = field(kw_only=True)

    def theta(self, split: str, index: int) -> Array:
        return self.points[index]
