# %% [markdown]
# # Head to head
#
# *On the same streams, how soon does our network reach the gain that the paper's has after one core-hour?*

# %% tags=["parameters"]
seed = 31
n_streams = 120_000  # the paper's number
n_tests = 4_000
budget = 3_600  # seconds of one core
divisors = (240, 80, 20, 5)  # of the budget, for our runs

# %%
from dataclasses import replace
from functools import partial

from helpers import inference, page, stream
from helpers.pipeline import Run, gather, save_study

run = Run("full")
settings = run.settings["stream"]

# %% [markdown]
# Each stream is summarised twice, by our features and by the paper's.

# %%
campaign, survey = stream.Campaign(seed=seed), stream.SURVEYS["ideal_6d"]
by_us = stream.Observer(campaign, survey, stream.features_for(survey, stream.AAU))
by_them = stream.Observer(
    campaign, replace(survey, name="ideal_6d_paper"), stream.ArcBins()
)
sizes = {"training": n_streams, "validation": 3 * n_tests // 4, "test": n_tests}
offsets, bins = run.datasets(
    {"studies/offsets": (by_us, sizes), "studies/bins": (by_them, sizes)}
).values()

chain = stream.chain_for(offsets, **settings["sizes"])
shape = bins.read("test", "features").shape[2:]
transformer = inference.Architecture("transformer", shape, chain.periodic)


# %% [markdown]
# A short run on one core tells how long a step takes, for the network and for any surrogate. The first steps are slow, and are left out.


# %%
def paces(dataset, network, schedule, surrogate_steps):
    few = replace(
        dataset, sizes={"training": min(n_streams, 4000), "validation": 10}
    )
    (member,) = stream.train(few, network, schedule, surrogate_steps).members
    return [
        (each["seconds"][-1] - each["seconds"][len(each["step"]) // 2])
        / (each["step"][-1] - each["step"][len(each["step"]) // 2])
        for each in (member.history, member.provenance["surrogate_history"])
        if each
    ]


our_schedule = partial(stream.schedule_for, batch_size=settings["batch_size"])
pilots = {
    "theirs": (bins, transformer, inference.Schedule.paper(100), 0),
    "ours": (offsets, chain, our_schedule(100), 100),
}
(their_pace,), (our_pace, surrogate_pace) = gather(
    [
        partial(run.step, f"studies/pace/{name}", paces, *pilot)
        for name, pilot in pilots.items()
    ]
)

# %% [markdown]
# The paper's warm-up and decay shrink to fit the budget. A schedule pays off at its end, so ours is run whole within each of a few shorter
# budgets. Its surrogate's time counts, and takes as many steps, up to a cap. Each run has a core of its own.

# %%
their_steps = max(round(budget / their_pace), 1)
runs = [(bins, transformer, inference.Schedule.paper(their_steps))]
for seconds in (budget / divisor for divisor in divisors):
    surrogate_steps = min(round(seconds / (our_pace + surrogate_pace)), 16_000)
    steps = max(round((seconds - surrogate_steps * surrogate_pace) / our_pace), 1)
    runs.append((offsets, chain, our_schedule(steps), surrogate_steps))
rows = gather(
    [
        partial(run.step, f"studies/head_to_head/{k}", stream.train_and_test, *each)
        for k, each in enumerate(runs)
    ]
)

cost = sum(row["seconds"] for row in rows) + rows[0]["simulation_seconds"]
given = dict(seed=seed, n_streams=n_streams, budget=budget, divisors=divisors)
save_study("head_to_head", rows, cost, **given)

# %% tags=["hide-input"]
page.table(
    ["Features", "Steps", "Seconds", "Gain [nats]"],
    [
        (r["scenario"], r["steps"], f"{r['seconds']:.0f}", f"{r['gain']:.2f}")
        for r in rows
    ],
)
