# %% [markdown]
# # The mock's bias
#
# *With perfect data, the shipped estimator puts the mock's mass too high in draw after draw. Would the exact posterior?* There
# is no exact likelihood, so a refined posterior stands for it: it has the same prior, and is calibrated for this one impact.

# %% tags=["parameters"]
seed = 1402
n_draws = 12
scenario = "ideal_6d"
rounds = 3
n_streams = 2_500

# %%
import time

import joblib
import numpy as np

from helpers import page, stream
from helpers.pipeline import Run, save_study

run, estimator = Run("full"), stream.load_estimator(scenario)
settings = dict(seed=seed, scenario=scenario, rounds=rounds, n_streams=n_streams)


# %% [markdown]
# Draw the mock's stars afresh. Keep each posterior's median mass and its 68% and 95% intervals, as multiples of the truth.


# %%
def trial(index):
    rng, started = np.random.default_rng([seed, index]), time.monotonic()
    stars = stream.simulate(stream.MOCK_AAU, seed=rng)
    amortised = estimator.posterior(stream.observe(stars, scenario, seed=rng))
    refined, found = amortised.refine(rounds, n_streams, seed=rng), {}
    for name, posterior in {"amortised": amortised, "refined": refined}.items():
        ratios = (
            np.array(posterior.sample(4_000, rng)["mass"]) / stream.MOCK_AAU.mass
        )
        found[name] = np.percentile(ratios, [2.5, 16, 50, 84, 97.5])
    return found | {
        "core_seconds": (time.monotonic() - started) * joblib.cpu_count()
    }


rows = [run.step(f"studies/mock_bias/{k}", trial, k) for k in range(n_draws)]
cost = np.sum([row["core_seconds"] for row in rows])
save_study("mock_bias", rows, cost, **settings)

# %% tags=["hide-input"]
page.table(
    ["Median / truth, amortised", "Refined"],
    [(f"{row['amortised'][2]:.3f}", f"{row['refined'][2]:.3f}") for row in rows],
)
