# %% [markdown]
# # Head to head
#
# *On the same streams, how soon does our network reach the gain that the paper's has after one core-hour?*

# %% tags=["parameters"]
seed = 31
n_streams = 120_000  # the paper's number
budget = 3_600  # seconds of one core
divisors = (240, 80, 20, 5)  # of the budget, for our runs

# %%
from helpers import page
from helpers.pipeline import studies
from helpers.pipeline.run import Run
from helpers.stream import experiments
from helpers.stream.campaign import Campaign
from helpers.stream.experiments import PAPER_BINS, Experiment, steps_within

run = Run(studies.PROFILE)

# %% [markdown]
# Each stream is summarised twice, by our features and by the paper's.

# %%
sizes = {"training": n_streams, "validation": 3_000, "test": 4_000}
scenarios = ["ideal_6d", PAPER_BINS]
streams = experiments.store_streams(run, "common", Campaign(sizes, seed), scenarios)

# %% [markdown]
# A short run tells how many steps fit in the budget. The paper's warm-up and decay shrink in proportion.

# %%
steps, _ = steps_within(budget, Experiment.papers(streams, 1).pace())
theirs = Experiment.papers(streams, steps)

# %% [markdown]
# A schedule pays off at its end, so ours is run whole within each of a few shorter budgets. Its surrogate's time counts.

# %%
pace = Experiment.ours(streams, "ideal_6d", 1, 1).pace()
ours = [
    Experiment.ours(streams, "ideal_6d", *steps_within(budget / divisor, pace))
    for divisor in divisors
]
rows = experiments.outcomes([theirs, *ours])

# %%
cost = experiments.core_seconds(rows, streams)
settings = dict(seed=seed, n_streams=n_streams, budget=budget, divisors=divisors)
studies.save(run, "head_to_head", rows, cost, **settings)
page.table(
    ["Features", "Steps", "Seconds", "Gain [nats]"],
    [
        (
            row["scenario"],
            row["steps"],
            f"{row['seconds']:.0f}",
            f"{row['gain']:.2f}",
        )
        for row in rows
    ],
)
