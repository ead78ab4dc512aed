# %% [markdown]
# # Refining one posterior
#
# *How much more can new simulations, aimed at one observation, tell?* An amortised network must serve every impact, so it
# blurs what is particular to each. This page starts from a shipped estimator.

# %% tags=["parameters"]
profile = "laptop"
refined_scenario = "ideal_6d"
refinement_seed = 0

# %% tags=["hide-cell"]
import numpy as np

from helpers import page, stream
from helpers.pipeline import studies
from helpers.pipeline.contents import stream_jobs
from helpers.pipeline.run import Run
from helpers.stream import paper, study_figures
from helpers.stream.prior import MASS, B

run = Run(profile)

# %% [markdown]
# ## The method
#
# Each round does three things.
#
# 1. It simulates impacts from the prior, truncated to the region that holds 99.9% of the posterior {cite:p}`deistler2022`.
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
# The posterior of any of the paper's scenarios has `refine`; those of `flexible` and `real_stream` cannot be refined. With no arguments it takes a few minutes on two cores; this copy's profile asks for
# {glue:text}`rounds` × {glue:text}`n_streams:,` streams.

# %%
stars = stream.simulate(stream.MOCK_AAU, seed=refinement_seed)
seen = stream.observe(stars, refined_scenario, seed=refinement_seed)
amortised = stream.load_estimator(refined_scenario).posterior(seen)

effort = stream_jobs.refinement_effort(run)
refined = amortised.refine(**effort, seed=refinement_seed)

# %% tags=["hide-input"]
truth = paper.table_2_columns(stream.MOCK_AAU.theta)
rows = [("truth", *(f"{value:.3g}" for value in truth))]
for name, posterior in {"amortised": amortised, "refined": refined}.items():
    intervals = paper.intervals(posterior.sample(4_000, seed=0))
    rows.append((name, *paper.typeset(intervals, 1)))
page.table(["", *paper.TABLE_2], rows)

# %% [markdown]
# ## Ten impacts and the mock, at full effort
#
# This is a [study](../running.md#studies) of `ideal_6d`, with its seed fixed beforehand.

# %% tags=["hide-input"]
study = studies.load(run, "refinement")
(mock,), others = study.where(mock=True), study.where(mock=False)
page.show(
    study_figures.refinement(study),
    "Ten impacts from the prior. Left: half the 68% interval of the mass, before and after. Right: each true value "
    f"against its refined posterior; about 95% should lie in the band. {study.origin}",
)
page.show(
    study_figures.refined_mock(study),
    "Another draw of the mock, refined, as differences from its true values: 68% and 95% contours.",
)

# %% [markdown]
# ## Is the mock's bias the network's?
#
# The amortised posterior puts the mock's mass too high in draw after draw. If the prior were the cause, the exact posterior
# would do the same, and so would a refined one, which has the same prior.

# %% tags=["hide-input"]
bias = studies.load(run, "mock_bias")
ratios = {
    name: np.array([row[name] for row in bias.rows]).T
    for name in ("amortised", "refined")
}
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


# %% tags=["remove-cell"]
def widths(rows, name):
    return np.log(10) * np.array(
        [np.mean(row[f"{name}_spread"][MASS][1:]) for row in rows]
    )


ranks = np.array([row["refined_ranks"] for row in others])
page.quote(
    **effort,
    before=np.median(widths(others, "amortised")),
    after=np.median(widths(others, "refined")),
    inside=(np.abs(ranks - 0.5) < 0.95 / 2).sum(),
    values=ranks.size,
    minutes=np.median([row["core_seconds"] for row in study.rows]) / 60,
    mock_before=np.sqrt(np.mean((ratios["amortised"][2] - 1) ** 2)),
    mock_after=np.sqrt(np.mean((ratios["refined"][2] - 1) ** 2)),
    b_before=mock["amortised_spread"][B][0],
    b=mock["refined_spread"][B][0],
    b_error=np.mean(mock["refined_spread"][B][1:]),
)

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
#
# In {glue:text}`minutes:.1f` core-minutes, the median width in mass falls from {glue:text}`before:.1%` to
# **{glue:text}`after:.1%`**, and {glue:text}`inside` of {glue:text}`values` true values lie inside their 95% intervals. The
# rms error in the mock's mass goes from {glue:text}`mock_before:.0%` to **{glue:text}`mock_after:.1%`**, so its bias is the network's. The paper has a width of 15%, and
# quotes 4% for the MCMC of Hilmi et al. (2024). Its impact parameter, truly 0.1 kpc, goes from {glue:text}`b_before:.2f` to
# {glue:text}`b:.4f` ± {glue:text}`b_error:.4f`.
