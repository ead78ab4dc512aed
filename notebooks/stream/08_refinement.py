# %% [markdown]
# # Refining one posterior
#
# *How much more can new simulations, aimed at one observation, tell?* An amortised network must serve every impact, so it
# blurs what is particular to each. This page starts from a shipped estimator.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
refined_scenario = "ideal_6d"
refinement_seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np

from helpers import page, plots, stream
from helpers.pipeline import Run, load_study

# %% [markdown]
# ## The method
#
# Each round does three things.
#
# 1. It simulates impacts from the prior, truncated to the region that holds 99.9% of the posterior ([Deistler et al. 2022](https://arxiv.org/abs/2210.04815)).
# 2. It learns the likelihood $L$ there, of the dozen combinations of features that tell those impacts apart. A likelihood does
#    not depend on where its simulations were drawn, so the prior stays the original one.
# 3. Inside the region, it makes the posterior $L^a q^b$, where $q$ is the amortised one. The powers are fitted on held-out
#    simulations, so an overconfident $L$ is tempered and a useless one is ignored.
#
# Stars with no errors get more features. Those that left at one pericentre lie on a thin sheet in phase space, and the stream's
# width is mostly the gaps between sheets. Setting each star against the sheets of the best impact so far shows shifts far smaller
# than that width. Like the other features, these are blind to density.
#
# ## The mock AAU
#
# The posterior of any of the paper's scenarios has `refine`; those of `flexible` and `real_stream` cannot be refined. With no arguments it takes a few minutes on two cores.

# %%
stars = stream.simulate(stream.MOCK_AAU, seed=refinement_seed)
seen = stream.observe(stars, refined_scenario, seed=refinement_seed)
amortised = stream.load_estimator(refined_scenario).posterior(seen)

effort = Run(profile).settings["stream"]["refinement"]
refined = amortised.refine(**effort, seed=refinement_seed)

# %% tags=["hide-input"]
truth = plots.table_2_columns(stream.MOCK_AAU.theta)
rows = [("truth", *(f"{value:.3g}" for value in truth))]
for name, posterior in {"amortised": amortised, "refined": refined}.items():
    intervals = plots.intervals(posterior.sample(4_000, seed=0))
    rows.append((name, *plots.typeset(intervals, 1)))
page.table(["", *plots.TABLE_2], rows)
page.say(
    f"This copy's profile asks for {effort['n_streams']:,} streams a round, with `rounds={effort['rounds']}`."
)

# %% [markdown]
# ## Ten impacts and the mock, at full effort
#
# This is a [study](../../book/running.md#studies) of `ideal_6d`, with its seed fixed beforehand; [its notebook](../studies/refinement.py)
# has the code. For each parameter it keeps the median, and how far the 68% interval reaches above and below.

# %%
study, stages = load_study("refinement"), ("amortised", "refined")
(mock,), others = study.where(mock=True), study.where(mock=False)
truths = np.array([row["truth"] for row in others])
spreads = {
    name: np.array([row[f"{name}_spread"] for row in others]) for name in stages
}
widths = {name: np.log(10) * spreads[name][:, 0, 1:].mean(1) for name in stages}
median, above, below = np.moveaxis(spreads["refined"], -1, 0)
pulls = (truths - median) / np.where(truths > median, above, below)

# %% tags=["hide-input"]
colours, labels = {"amortised": "#E69F00", "refined": "#0072B2"}, plots.PARAMETERS
figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.3))
left.vlines(truths[:, 0], *(100 * widths[name] for name in stages), "0.7", lw=1)
for name, colour in colours.items():
    left.plot(truths[:, 0], 100 * widths[name], "o", color=colour, label=name)
left.set(xlabel=f"true {labels[0]}", ylabel="width in mass [%]", yscale="log")
left.legend(loc="lower left")
right.axvspan(-1.96, 1.96, color="0.9")
right.plot(pulls.T, range(6), "o", c=colours["refined"], markersize=4, alpha=0.7)
right.set_yticks(range(6), labels[:6])
right.set(xlabel="(truth - median) / width", ylim=(5.5, -0.5))
page.show(
    figure,
    "Ten impacts from the prior. Left: half the 68% interval of the mass, before and after. Right: each true value "
    f"against its refined posterior; about 95% should lie in the band. {study.origin}",
)

scales = [100 * np.log(10), 100 * np.log(10), 1, 1, 1000, 1]
offsets = np.subtract(mock["refined_samples"], mock["truth"]) * scales
labels = ("$M$ [%]", "$r$ [%]", *labels[2:4], "$b$ [pc]", labels[5])
page.show(
    plots.corners(
        {"refined less true": offsets}, [colours["refined"]], np.zeros(6), labels
    ),
    "Another draw of the mock, refined, as differences from its true values: 68% and 95% contours.",
)

# %% [markdown]
# ## Is the mock's bias the network's?
#
# The amortised posterior puts the mock's mass too high in draw after draw. If the prior were the cause, the exact posterior
# would do the same, and so would a refined one, which has the same prior. [Another study](../studies/mock_bias.py) keeps five
# percentiles of the mass over the truth, for fresh draws.

# %%
bias = load_study("mock_bias")
ratios = {name: np.array([row[name] for row in bias.rows]).T for name in stages}

# %% tags=["hide-input"]
page.table(
    ["", "Error of the median", "Width", "68% holds the truth", "95% holds it"],
    [
        (
            name,
            f"{median.min() - 1:+.1%} to {median.max() - 1:+.1%}",
            f"{np.median((high - low) / (2 * median)):.1%}",
            f"{np.sum((low < 1) & (high > 1))} of {len(median)}",
            f"{np.sum((far_low < 1) & (far_high > 1))} of {len(median)}",
        )
        for name, (far_low, low, median, high, far_high) in ratios.items()
    ],
)
page.say(bias.origin)

# %% [markdown]
# ## Limits
#
# - These widths are the model's. They take the Galaxy, the progenitor and the time of the impact as exactly known, and no real
#   stream would allow them. If no impact fits as well as the simulations fit their own, `refine` raises a `ValueError`. It does
#   so for perfect data from the authors' simulator, which differs only slightly from ours.
# - A small, noisy sample gains little, since its amortised posterior already has nearly all that it tells.
# - Nothing changes outside a round's region, so a mode that the amortised posterior missed stays missed.
#
# ## Answer

# %% tags=["remove-input"]
minutes = np.median([row["core_seconds"] for row in study.rows]) / 60
before, after = (np.median(widths[name]) for name in stages)
inside = np.abs(np.array([row["refined_ranks"] for row in others]) - 0.5) < 0.95 / 2
misses = [np.sqrt(np.mean((ratios[name][2] - 1) ** 2)) for name in stages]
(b_before, *_), (b, *b_reach) = (mock[f"{name}_spread"][4] for name in stages)
page.say(f"""In {minutes:.1f} core-minutes, the median width in mass falls from {before:.1%} to **{after:.1%}**, and
{inside.sum()} of {inside.size} true values lie inside their 95% intervals. The rms error in the mock's mass goes from
{misses[0]:.0%} to **{misses[1]:.1%}**, so its bias is the network's. The paper has a width of 15%, and quotes 4% for the MCMC of
Hilmi et al. (2024). Its impact parameter, truly {stream.MOCK_AAU.b:g} kpc, goes from {b_before:.2f} to
{b:.4f} ± {np.mean(b_reach):.4f}.""")
