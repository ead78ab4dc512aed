# %% [markdown]
# # The real streams
#
# *Has something hit AAU, or GD-1?* Each catalogue is fetched, checked against its hash, and fitted. The stars are not ours to distribute, so
# the book keeps what was made of them: the verdicts, some samples and a figure.

# %% tags=["parameters"]
seed = 0
spur = [-45, -30]  # deg of phi1: GD-1's gap, and the spur beside it
n_kept = 200  # samples from each fit

# %%
import time
from functools import partial

import numpy as np

from helpers import page, plots, stream
from helpers.pipeline import Run, gather, save_study

run = Run("full")
files = {"gd1": stream.gd1_catalog(run.root), "aau": stream.aau_catalog(run.root)}


# %% [markdown]
# The fit is the one that `make infer` runs. GD-1 is also searched in finer detail at its spur. Two seeds show how well a result repeats.


# %%
def fitted(path, near, its_seed, folder):
    stars, started = stream.read_catalog(path, model=None), time.process_time()
    found = stream.fit(stars, seed=its_seed, folder=folder, near=near)
    return {
        "seconds": time.process_time() - started,
        "meta": found.meta | found.samples.meta,
        "samples": {
            name: np.array(found.samples[name]) for name in found.samples.columns
        },
        "trials": {
            name: np.array(found.trials[name]) for name in found.trials.columns
        },
        "quiet": found.quiet,
        "hit": found.hit,
        "tracers": found.tracers,
    }


searches = {"spur": ("gd1", spur), "gd1": ("gd1", None), "aau": ("aau", None)}
cases = [(name, k) for name in ("spur", "aau") for k in (seed, seed + 1)]
cases.append(("gd1", seed))


def step(name, its_seed):
    source, near = searches[name]
    where = f"studies/real_streams/{name}/{its_seed}"
    return partial(run.step, where, fitted, files[source], near, its_seed)


# %%
fits = dict(
    zip(cases, gather([step(*each) for each in cases], "fits"), strict=True)
)
