# %% [markdown]
# # Refusals
#
# *Do the estimators that take the model for exact refuse the streams that it cannot make, and only those?* The seed took no
# part in setting their limits.

# %% tags=["parameters"]
seed = 1405
n_own = 1_000  # streams from the prior
n_other = 20  # of each other kind

# %%
import time

import numpy as np
from astropy.table import Table

from helpers import page, stream, survey
from helpers.pipeline import Run, save_study

names = [name for name, each in stream.SURVEYS.items() if not each.nuisances]
estimators = {name: stream.load_estimator(name) for name in names}
sizes = {"own": n_own, "hot": n_other, "warm": n_other, "gala": n_other}


# %% [markdown]
# Only the first kind has impacts. A hot stream has about the real AAU's extra scatter, 0.25 deg and 3 km/s, and a warm one
# half that. Those of gala's spray are smooth, in other Galaxies.


# %%
def stars_of(kind, rng):
    if kind == "own":
        impact = stream.Impact.from_theta(stream.PRIOR.sample(rng))
        return stream.simulate(impact, seed=rng)
    if kind == "gala":
        return Table(
            list(stream.gala_stream(rng, 16_000)[:, :10_000]), names=survey.COLUMNS
        )
    stars, heat = stream.simulate(None, seed=rng), 1.0 if kind == "hot" else 0.5
    for name, extra in (("phi2", 0.25), ("vr", 3.0)):
        stars[name] += rng.normal(0, heat * extra, len(stars))
    return stars


# %% [markdown]
# Show each stream to every estimator, as a user would.


# %%
def trial(kind, index):
    rng = np.random.default_rng([seed, list(sizes).index(kind), index])
    started, refused = time.process_time(), dict.fromkeys(estimators, False)
    stars = stars_of(kind, rng)
    for name, estimator in estimators.items():
        seen = stream.observe(stars, name, rng)
        try:
            estimator.posterior(seen)
        except ValueError:
            refused[name] = True
    return refused | {"seconds": time.process_time() - started}


found = Run("full").dataset("studies/refusals", trial, sizes, shard_size=10)
rows = [
    {"kind": kind, "streams": size}
    | {name: found.read(kind, name).sum() for name in names}
    for kind, size in sizes.items()
]
save_study("refusals", rows, found.read(list(sizes), "seconds").sum(), seed=seed)

# %% tags=["hide-input"]
page.table(list(rows[0]), [row.values() for row in rows])
