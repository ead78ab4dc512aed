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
from functools import partial

import numpy as np
from astropy.table import Table

from helpers import page, stream
from helpers.pipeline import studies
from helpers.parallel import gather
from helpers.pipeline.run import Run
from helpers.stream import estimator
from helpers.stream.gala_streams import gala_stream
from helpers.stream.scenarios import SURVEYS
from helpers.survey.stars import COLUMNS

names = [name for name, survey in SURVEYS.items() if not survey.realistic]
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
        return Table(list(gala_stream(rng, 16_000)[:, :10_000]), names=COLUMNS)
    stars, heat = stream.simulate(None, seed=rng), 1.0 if kind == "hot" else 0.5
    for name, extra in (("phi2", 0.25), ("vr", 3.0)):
        stars[name] += rng.normal(0, heat * extra, len(stars))
    return stars


def trial(kind, index):
    rng = np.random.default_rng([seed, list(sizes).index(kind), index])
    started, refused = time.process_time(), []
    stars = stars_of(kind, rng)
    for name in names:
        seen = stream.observe(stars, name, rng)
        try:
            estimator.shipped(name).posterior(seen)
        except ValueError:
            refused.append(name)
    return refused, time.process_time() - started


rows, cost = [], 0
for kind, size in sizes.items():
    found = gather([partial(trial, kind, k) for k in range(size)], "streams")
    counts = {name: sum(name in refused for refused, _ in found) for name in names}
    rows.append({"kind": kind, "streams": size, **counts})
    cost += sum(seconds for _, seconds in found)

# %%
studies.save(Run(studies.PROFILE), "refusals", rows, cost, seed=seed)
page.table(list(rows[0]), [row.values() for row in rows])
