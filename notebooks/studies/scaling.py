# %% [markdown]
# # Gain against the number of simulations
#
# *Do more streams help?* The same network and schedule are given more and more of them.

# %% tags=["parameters"]
seed = 31
n_streams = 120_000
n_tests = 4_000
steps = 600

# %%
from dataclasses import replace
from functools import partial

from helpers import page, stream
from helpers.pipeline import Run, gather, save_study

run = Run("full")
settings = run.settings["stream"]

# %% [markdown]
# The large sample shares the [head-to-head](head_to_head.py)'s streams, by our features and by the paper's. The small one takes thin streams.

# %%
whole, thin = stream.Campaign(seed=seed), stream.Campaign(n_stars=700, seed=seed)
ideal, present = stream.SURVEYS["ideal_6d"], stream.SURVEYS["present_6d"]
observers = {
    "offsets": stream.Observer(
        whole, ideal, stream.features_for(ideal, stream.AAU)
    ),
    "bins": stream.Observer(
        whole, replace(ideal, name="ideal_6d_paper"), stream.ArcBins()
    ),
    "thin": stream.Observer(
        thin,
        present,
        stream.Offsets.of(stream.AAU),
        settings["draws"]["present_6d"],
    ),
}
sizes = {"training": n_streams, "validation": 3 * n_tests // 4, "test": n_tests}
offsets, bins, small = run.datasets(
    {f"studies/{name}": (observer, sizes) for name, observer in observers.items()}
).values()

# %% [markdown]
# Each kind of run gets the first 1/64, the first 1/8, and all of the streams. The last changes only the features, to the paper's.

# %%
kinds = [(offsets, steps), (offsets, 0), (small, 0)]  # and the surrogate's steps
runs = [(*kind, n_streams // k) for kind in kinds for k in (64, 8, 1)]
runs.append((bins, 0, n_streams))

options = settings["sizes"] | {"filters": (24, 36, 54), "width": 128, "depth": 3}
schedule, tasks = stream.schedule_for(steps, settings["batch_size"]), []
for k, (dataset, surrogate_steps, count) in enumerate(runs):
    first = replace(dataset, sizes=sizes | {"training": count})
    setup = first, stream.chain_for(first, **options), schedule, surrogate_steps
    tasks.append(
        partial(run.step, f"studies/scaling/{k}", stream.train_and_test, *setup)
    )
rows = [
    {"n_streams": count, "surrogate": surrogate_steps > 0, **row}
    for (_, surrogate_steps, count), row in zip(runs, gather(tasks), strict=True)
]

simulating = sum(row["simulation_seconds"] for row in rows[-2:])
cost = sum(row["seconds"] for row in rows) + simulating
save_study("scaling", rows, cost, seed=seed, n_streams=n_streams, steps=steps)

# %% tags=["hide-input"]
page.table(
    ["Scenario", "Streams", "Surrogate", "Gain [nats]"],
    [
        (row["scenario"], row["n_streams"], row["surrogate"], f"{row['gain']:.2f}")
        for row in rows
    ],
)
