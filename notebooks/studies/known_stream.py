# %% [markdown]
# # A known stream, star by star
#
# *How much does a network's summary lose, that the stars' own likelihood keeps?* `stream.fit_known` is set against the shipped estimator,
# on the same stars and under the paper's prior. Its kernel was tuned on other seeds.

# %% tags=["parameters"]
seed = 3202
n_streams = 100
mock_draws = {"present_6d": 6, "future_6d": 3}

# %%
import time
from functools import partial

import numpy as np

from helpers import page, stream
from helpers.pipeline import Run, gather, save_study

campaign = stream.Campaign(seed=seed)

# %% [markdown]
# A posterior's gain is its log density at the truth, less the prior's. A parameter's rank is the share of the samples below the truth. If
# the fit refuses, the network's answer stands for it.


# %%
def trial(scenario, index, mock):
    impact = stream.MOCK_AAU if mock else campaign.impact("test", index)
    rng = campaign.rng("test", index, f"{scenario} {mock}")
    seen = stream.observe(stream.simulate(impact, seed=rng), scenario, seed=rng)
    estimator, started = stream.load_estimator(scenario), time.process_time()
    row = {"scenario": scenario, "mock": mock, "refused": False}
    try:
        network = fit = estimator.posterior(seen)
    except ValueError:
        return row | {"refused": True, "seconds": 0.0}
    try:
        fit = stream.fit_known(seen, estimator, rng)
    except ValueError:
        row["refused"] = True
    row["seconds"] = time.process_time() - started
    for name, posterior in {"network": network, "fit": fit}.items():
        theta = stream.PRIOR.thetas(samples := posterior.sample(4000, rng))
        truth = stream.PRIOR.unwrap(impact.theta, stream.PRIOR.centre(theta))
        row[name] = {
            "gain": posterior.log_prob(impact) - stream.PRIOR.log_density,
            "ranks": (theta < truth).mean(axis=0).round(3),
            "b": np.percentile(samples["b"], [16, 50, 84]).round(3),
        }
    return row


# %%
run = Run("full")
cases = [(name, k, True) for name, n in mock_draws.items() for k in range(n)][::-1]
cases += [("present_6d", k, False) for k in range(n_streams)]
tasks = [
    partial(run.step, "studies/known_stream/{}/{}-{}".format(*each), trial, *each)
    for each in cases
]
rows = gather(tasks, "streams")
save_study("known_stream", rows, sum(row["seconds"] for row in rows), seed=seed)

# %% tags=["hide-input"]
tests = [row for row in rows if "fit" in row and not row["mock"]]
page.table(
    ["Posterior", "Gain [nats]"],
    [
        (name, f"{np.mean([row[name]['gain'] for row in tests]):.2f}")
        for name in ("network", "fit")
    ],
)
