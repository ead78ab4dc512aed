# %% [markdown]
# # One seed
#
# *What is it worth to give every stream the same stars, as the paper does?* The same training is run on two sets of
# streams, with the same impacts. In one the stars are fresh each time.

# %% tags=["parameters"]
seed = 32
n_streams = 12_000
n_tests = 2_000
steps = 700

# %%
from functools import partial

import numpy as np

from helpers import page, stream
from helpers.pipeline import Run, gather, save_study
from helpers.survey import in_window

run = Run("full")
settings = run.settings["stream"]


# %% [markdown]
# In the other, one generator releases every stream's stars. NumPy's multinomial can take another path at the least change of its odds,
# after which every draw would differ, so this generator has a steadier one.


# %%
class Steady(np.random.Generator):
    def multinomial(self, n, pvals, size=None):
        picks = np.searchsorted(np.cumsum(pvals)[:-1], self.random(n))
        return np.bincount(picks, minlength=len(pvals))


class OneSeed(stream.Campaign):
    def stars(self, split, index):
        shared = Steady(self.rng("training", 0, "shared stars").bit_generator)
        table = stream.simulate(self.impact(split, index), self.n_stars, shared)
        stars = in_window(np.float32([*table.itercols()]), self.model)
        return self.rng(split, index, "stars").permutation(stars, axis=1).copy()


# %%
campaigns = {"fresh": stream.Campaign(seed=seed), "shared": OneSeed(seed=seed)}
sizes = {"training": n_streams, "validation": n_tests // 2, "test": n_tests}
wanted = {}
for kind, campaign in campaigns.items():
    for name in ("ideal_6d", "ideal_2d"):
        survey = stream.SURVEYS[name]
        features = stream.features_for(survey, campaign.model)
        observer = stream.Observer(campaign, survey, features)
        wanted[f"studies/{kind}/{name}"] = observer, sizes
datasets = run.datasets(wanted)

# %% [markdown]
# Every network is also tested on fresh stars, which is what the sky has.

# %%
small = settings["sizes"] | {"filters": (24, 36, 54), "width": 128, "depth": 3}
schedule = stream.schedule_for(steps, settings["batch_size"])
tasks = []
for name, dataset in datasets.items():
    fresh = datasets[name.replace("shared", "fresh")]
    setup = dataset, stream.chain_for(dataset, **small), schedule, steps, fresh
    tasks.append(
        partial(run.step, f"{name}_outcome", stream.train_and_test, *setup)
    )
rows = [
    {"one_seed": "shared" in name, **row}
    for name, row in zip(datasets, gather(tasks), strict=True)
]

cost = sum(row["seconds"] + row["simulation_seconds"] / 2 for row in rows)
save_study("one_seed", rows, cost, seed=seed, n_streams=n_streams, steps=steps)

# %% tags=["hide-input"]
page.table(
    ["Scenario", "One seed", "Gain [nats]"],
    [(row["scenario"], row["one_seed"], f"{row['gain']:.2f}") for row in rows],
)
