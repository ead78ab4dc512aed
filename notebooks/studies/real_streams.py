# %% [markdown]
# # The real streams
#
# *Has something hit AAU, or GD-1?* Each catalogue is fetched, checked against its hash, and fitted from two seeds. The stars are not ours
# to distribute, so the book keeps what was made of them: the verdicts, some samples and a figure.

# %% tags=["parameters"]
seed = 0
n_kept = 300  # samples from each fit

# %%
import time
from functools import partial

from helpers import stream
from helpers.pipeline import Run, gather

run = Run("full")
files = {"gd1": stream.gd1_catalog(run.root), "aau": stream.aau_catalog(run.root)}


# %% [markdown]
# The fit is the one that `make infer` runs. Its best stream is then made again by the full simulator, which the fit only approximates.


# %%
def fitted(path, its_seed, folder):
    stars, started = stream.read_catalog(path, model=None), time.process_time()
    found = stream.fit(stars, seed=its_seed, folder=folder)
    return {
        "seconds": time.process_time() - started,
        "meta": found.meta | found.samples.meta,
        "samples": {
            name: each.value for name, each in found.samples.columns.items()
        },
        "impact": found.impact,
        "quiet": found.quiet,
        "hit": found.hit,
        "tracers": found.tracers,
    }


cases = [(name, its_seed) for name in files for its_seed in (seed, seed + 1)]
tasks = [
    partial(run.step, f"studies/real_streams/{name}/{k}", fitted, files[name], k)
    for name, k in cases
]
fits = dict(zip(cases, gather(tasks, "fits"), strict=True))
