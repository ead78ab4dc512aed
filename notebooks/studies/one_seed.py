# %% [markdown]
# # One seed
#
# *What is it worth to give every stream the same stars, as the paper does?* The same training is run on two sets of
# streams, with the same impacts. In one the stars are fresh each time.

# %% tags=["parameters"]
seed = 32
n_streams = 12_000
steps = 700

# %%
from helpers import page
from helpers.pipeline import studies
from helpers.pipeline.run import Run
from helpers.stream import experiments
from helpers.stream.campaign import Campaign
from helpers.stream.experiments import SMALL, Experiment

run = Run(studies.PROFILE)
scenarios = ["ideal_6d", "ideal_2d"]
sizes = {"training": n_streams, "validation": 1_000, "test": 2_000}

# %%
fresh, shared = (
    experiments.store_streams(
        run, name, Campaign(sizes, seed, one_seed=one), scenarios
    )
    for name, one in (("fresh", False), ("shared", True))
)

# %% [markdown]
# Every network is also tested on fresh stars, which is what the sky has.

# %%
rows = []
for streams in (fresh, shared):
    runs = [
        Experiment.ours(streams, name, steps, steps, **SMALL) for name in scenarios
    ]
    found = experiments.outcomes(runs, also_on=fresh)
    rows += [{"one_seed": streams is shared, **row} for row in found]

# %%
cost = experiments.core_seconds(rows, fresh, shared)
studies.save(
    run, "one_seed", rows, cost, seed=seed, n_streams=n_streams, steps=steps
)
page.table(
    ["Scenario", "One seed", "Gain [nats]"],
    [(row["scenario"], row["one_seed"], f"{row['gain']:.2f}") for row in rows],
)
