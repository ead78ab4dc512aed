# %% [markdown]
# # The anisotropy stress test
#
# *What happens when the stars' orbits are not those that the likelihood was trained on?* Real halo stars move on radial orbits.
# This stage gives radial haloes to the four MOPED summaries, trained on isotropic ones, and then switches parts of the data off.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
channels = "density,momentum"  # those to keep, of density, momentum and dispersion
shells = "1,2,3"  # those to keep, from the inside out

# %%
import re

import numpy as np

from helpers import halo, page, plots
from helpers.inference import Likelihood
from helpers.pipeline import Run

run = Run(profile)
prior, summaries = run.load("halo/design")["prior"], run.load("halo/summaries")
steps = run.settings["halo"]["likelihood_steps"]

# %% [markdown]
# ## With everything on
#
# Train on the isotropic haloes, and test on both kinds.


# %%
def stress(splits):
    likelihood = Likelihood.fit(
        prior, splits["training"], splits["validation"], steps
    )
    return {
        "isotropic": likelihood.diagnose(*splits["test"]),
        "radial": likelihood.diagnose(*splits["radial"]),
    }


whole = stress(summaries["MOPED"])


# %% tags=["hide-input"]
def pulls(reports):
    series = {k: plots.Series(r, plots.HALO_COLOURS[k]) for k, r in reports.items()}
    return plots.pulls(series, plots.HALO_SYMBOLS[:4])


page.show(
    pulls(whole),
    "Errors in units of the posteriors' widths (the paper's Figure 12). Honest "
    "posteriors follow the dashed curve. Radial haloes give posteriors that are "
    "as narrow, and in the wrong place.",
)

# %% [markdown]
# ## With parts switched off
#
# MOPED reads the Milky Way's mass from the dispersions, which is where anisotropy enters. Make the summaries again
# from the channels and shells that the parameters above keep. To choose others, change them there, or give
# `make book` something like `SET="channels=density,dispersion shells=2,3"`.

# %%
groups = re.findall(r"\w+", str(channels))
kept_shells = [int(shell) for shell in re.findall(r"\w+", str(shells))]

original = run.load("halo/weights")["MOPED"]
moped = halo.Moped.measure(original.basis, run.load("halo/scores"), kept_shells)
compression = moped.compression(original.weights.shape[-1], groups)

# %% [markdown]
# Summarise the catalogues with those weights, and train and test afresh.


# %%
def summarise(datasets, compression):
    return {
        split: (
            dataset.read("catalogues", "theta")[:, :4],
            dataset.read("catalogues", "stars", compression),
        )
        for split, dataset in datasets.items()
    }


splits = ("training", "validation", "test", "radial")
catalogues = {split: run.load(f"halo/catalogues/{split}") for split in splits}
censored = stress(run.step("halo/censored", summarise, catalogues, compression))
cost = np.median(censored["isotropic"].widths / whole["isotropic"].widths, axis=0)

# %% tags=["hide-input"]
kept = f"{' and '.join(groups)}, in shells {', '.join(map(str, kept_shells))}"
page.show(pulls(censored), f"The same, from only {kept}.")
rows = []
for name, reports in (("everything", whole), ("censored", censored)):
    width = np.median(reports["isotropic"].widths, axis=0)
    error = np.median(reports["radial"].medians - reports["radial"].truth, axis=0)
    rows.append(plots.row(f"{name}: median width", width))
    rows.append(plots.row(f"{name}: median error, radial", error, "+.3g"))
    for kind, report in reports.items():
        covered = report.coverage(0.68)
        rows.append(plots.row(f"{name}: 68% covers, {kind}", covered, ".1%"))
for kind, covered in halo.PAPER["coverage"].items():
    rows.append(plots.row(f"*the paper's, {kind}*", covered, ".1%"))
page.table(["From", *plots.HALO_LABELS[:4]], rows, measured="halo-coverage-moped")

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
page.say(
    "**On radial haloes the 68% intervals of "
    f"{plots.listed(plots.HALO_SYMBOLS[:4], '')} cover "
    f"{plots.listed(whole['radial'].coverage(0.68), '.0%')}.** From only {kept}, "
    f"they cover {plots.listed(censored['radial'].coverage(0.68), '.0%')}, and "
    f"are {plots.listed(cost, '.1f')} times as wide. Switching data off finds the "
    "fault, at a price. It cannot mend $q$, since radial orbits also change the "
    "tracers' shape. The next stage cures both."
)
