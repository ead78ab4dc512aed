# %% [markdown]
# # Gain against the number of simulations
#
# *Do more streams help?* The same network and schedule are given more and more of them.

# %% tags=["parameters"]
seed = 31
n_streams = 120_000
steps = 600

# %%
from dataclasses import replace

from helpers import page
from helpers.pipeline import studies
from helpers.pipeline.run import Run
from helpers.stream import experiments
from helpers.stream.campaign import Campaign
from helpers.stream.experiments import PAPER_BINS, SMALL, Experiment

run = Run(studies.PROFILE)

# %% [markdown]
# The large sample shares the head-to-head's streams. The small one takes thin streams.

# %%
sizes = {"training": n_streams, "validation": 3_000, "test": 4_000}
scenarios = ["ideal_6d", PAPER_BINS]
large = experiments.store_streams(run, "common", Campaign(sizes, seed), scenarios)
thin = Campaign(sizes, seed, n_stars=700)
small = experiments.store_streams(run, "thin", thin, ["present_6d"])

# %% [markdown]
# The last run changes only the features, to the paper's.

# %%
kinds = [
    Experiment.ours(large, "ideal_6d", steps, steps, **SMALL),
    Experiment.ours(large, "ideal_6d", steps, **SMALL),
    Experiment.ours(small, "present_6d", steps, **SMALL),
]
runs = [
    replace(each, n_streams=n_streams // k) for each in kinds for k in (64, 8, 1)
]
runs.append(
    replace(Experiment.ours(large, PAPER_BINS, steps, **SMALL), n_streams=n_streams)
)
rows = [
    {"n_streams": each.n_streams, "surrogate": each.surrogate_steps > 0, **row}
    for each, row in zip(runs, experiments.outcomes(runs), strict=True)
]

# %%
cost = experiments.core_seconds(rows, large, small)
studies.save(
    run, "scaling", rows, cost, seed=seed, n_streams=n_streams, steps=steps
)
page.table(
    ["Scenario", "Streams", "Surrogate", "Gain [nats]"],
    [
        (row["scenario"], row["n_streams"], row["surrogate"], f"{row['gain']:.2f}")
        for row in rows
    ],
)
