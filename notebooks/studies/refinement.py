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

import joblib
import numpy as np

from helpers import inference, page, plots, stream
from helpers.pipeline import Run, save_study

run, campaign = Run("full"), stream.Campaign(seed=seed)
estimator, prior = stream.load_estimator(scenario), campaign.prior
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
        theta = prior.thetas(posterior.sample(4_000, seed=rng))
        theta = prior.unwrap(theta, impact.theta)
        found[f"{name}_spread"] = plots.spread(theta)
        found[f"{name}_ranks"] = inference.ranks_of(impact.theta, theta, prior, rng)
        found[f"{name}_gain"] = posterior.log_prob(impact) - prior.log_density
        if impact == stream.MOCK_AAU:
            found[f"{name}_samples"] = theta[:600]
    return found


# %%
impacts = [stream.MOCK_AAU, *(campaign.impact("test", k) for k in range(n_impacts))]
rows = []
for index, impact in enumerate(impacts):
    found = run.step(f"studies/refinement/{index}", trial, index, impact)
    rows.append({"mock": index == 0, "truth": impact.theta, **found})

cost = np.sum([row["core_seconds"] for row in rows])
save_study("refinement", rows, cost, **settings)

# %% tags=["hide-input"]
page.table(
    ["Gain, amortised", "Gain, refined"],
    [
        (f"{row['amortised_gain']:.1f}", f"{row['refined_gain']:.1f}")
        for row in rows
    ],
)
