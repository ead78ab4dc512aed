# %% [markdown]
# # The anisotropy stress test
#
# *What happens when the stars' orbits are not those that the likelihood was trained on?* Real halo stars move on radial orbits.
# This stage gives radial haloes to the four MOPED summaries, trained on isotropic ones, and then switches parts of the data off.

# %% tags=["parameters"]
profile = "laptop"
channels = "density,momentum"  # those to keep, of density, momentum and dispersion
shells = "1,2,3"  # those to keep, from the inside out

# %% tags=["hide-cell"]
import re

import numpy as np

from helpers import page
from helpers.halo import summary_stages
from helpers.pipeline.run import Run
from helpers.plots import halo_style, posteriors
from helpers.plots.posteriors import Series

run = Run(profile)
groups = re.findall(r"\w+", str(channels))
kept_shells = [int(shell) for shell in re.findall(r"\w+", str(shells))]


def show_pulls(reports, caption):
    series = {
        halo_style.HALOES[k]: Series(r, halo_style.COLOURS[k])
        for k, r in reports.items()
    }
    page.show(posteriors.pulls(series, halo_style.SYMBOLS), caption)


def errors(report):
    return np.median(report.medians - report.truth, axis=0)


# %% [markdown]
# ## With everything on


# %%
def stress(splits):
    likelihood = summary_stages.fit_likelihood(run, splits)
    return {kind: likelihood.diagnose(*splits[kind]) for kind in ("test", "radial")}


whole = stress(summary_stages.load_summaries(run, "MOPED"))

# %% tags=["hide-input"]
show_pulls(
    whole,
    "Errors in units of the posteriors' widths (the paper's Figure 12). Honest posteriors follow the dashed curve. "
    "Radial haloes give posteriors that are as narrow, and in the wrong place.",
)

# %% [markdown]
# ## With parts switched off
#
# MOPED reads the Milky Way's mass from the dispersions, which is where anisotropy enters. Make the summaries again
# from the channels and shells that the parameters above keep, and train and test afresh. To choose others, give
# `make book` something like `SET="channels=density,dispersion shells=2,3"`.

# %%
censored = stress(summary_stages.censored_summaries(run, groups, kept_shells))

# %% tags=["hide-input"]
kept = f"{' and '.join(groups)}, in shells {', '.join(map(str, kept_shells))}"
show_pulls(censored, f"The same, from only {kept}.")
rows = []
for name, reports in (("everything", whole), ("censored", censored)):
    rows += [
        halo_style.row(
            f"{name}: median width", np.median(reports["test"].widths, axis=0)
        ),
        halo_style.row(
            f"{name}: median error, radial", errors(reports["radial"]), "+.3g"
        ),
        *(
            halo_style.row(
                f"{name}: 68% covers, {halo_style.HALOES[k]}",
                r.coverage(0.68),
                ".1%",
            )
            for k, r in reports.items()
        ),
    ]
for kind, covered in halo_style.PAPER["coverage"].items():
    rows.append(
        halo_style.row(f"*the paper's, {halo_style.HALOES[kind]}*", covered, ".1%")
    )
page.table(["From", *halo_style.PARAMETERS], rows)

# %% tags=["remove-cell"]
page.quote(
    covered=halo_style.listed(whole["radial"].coverage(0.68), ".0%"),
    kept=kept,
    recovered=halo_style.listed(censored["radial"].coverage(0.68), ".0%"),
    cost=halo_style.listed(
        np.median(censored["test"].widths / whole["test"].widths, axis=0), ".1f"
    ),
)

# %% [markdown]
# ## Answer
#
# **On radial haloes the 68% intervals of $M_\mathrm{MW}$, $M_\mathrm{LMC}$, $c$ and $q$ cover {glue:text}`covered`.** From only
# {glue:text}`kept`, they cover {glue:text}`recovered`, and are {glue:text}`cost` times as wide. Switching data off finds the
# fault, at a price. It cannot mend $q$, since radial orbits also change the tracers' shape. The next stage cures both.
