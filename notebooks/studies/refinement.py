# %% [markdown]
# # Refinement
#
# *How much sharper is a refined posterior, and does it still hold the truth?* The impacts are the first that this seed
# draws from the prior, and the mock AAU. The seed took no part in designing the method.

# %% tags=["parameters"]
seed = 1401
n_impacts = 10
scenario = "ideal_6d"
rounds = 5
n_streams = 3_000

# %%
import time
from functools import partial

import joblib
import numpy as np

from helpers import page, stream
from helpers.inference.ranks import ranks_of
from helpers.pipeline import studies
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.stream import paper
from helpers.stream.campaign import Campaign

run, campaign = Run(studies.PROFILE), Campaign({}, seed)
estimator = stream.load_estimator(scenario)
settings = dict(seed=seed, scenario=scenario, rounds=rounds, n_streams=n_streams)


# %% [markdown]
# Observe an impact as a user would, and refine its posterior.


# %%
def trial(index, impact):
    rng = campaign.rng("test", index, "refinement")
    seen = stream.observe(stream.simulate(impact, seed=rng), scenario, seed=rng)
    amortised, started = estimator.posterior(seen), time.monotonic()
    refined = amortised.refine(rounds, n_streams, seed=rng)
    found = {"core_seconds": (time.monotonic() - started) * joblib.cpu_count()}
    for name, posterior in {"amortised": amortised, "refined": refined}.items():
        theta = paper.as_theta(posterior.sample(4_000, seed=rng))
        theta = stream.PRIOR.unwrap(theta, impact.theta)
        found[f"{name}_spread"] = paper.spread(theta)
        found[f"{name}_ranks"] = ranks_of(impact.theta, theta, stream.PRIOR, rng)
        found[f"{name}_gain"] = (
            posterior.log_prob(impact) - stream.PRIOR.log_density
        )
        if impact == stream.MOCK_AAU:
            found[f"{name}_samples"] = theta[:600]
    return found


# %%
impacts = [stream.MOCK_AAU, *(campaign.impact("test", k) for k in range(n_impacts))]
rows = []
for index, impact in enumerate(impacts):
    name, make = f"studies/refinement/{index}", partial(trial, index, impact)
    found = run.keep(name, settings, [], stream_jobs.TRIAL_SOURCES, make)
    rows.append({"mock": index == 0, "truth": impact.theta, **found})

# %%
cost = np.sum([row["core_seconds"] for row in rows])
studies.save(run, "refinement", rows, cost, **settings)
page.table(
    ["Gain, amortised", "Gain, refined"],
    [
        (f"{row['amortised_gain']:.1f}", f"{row['refined_gain']:.1f}")
        for row in rows
    ],
)
