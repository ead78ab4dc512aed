# %% [markdown]
# # Information
#
# *How much does each kind of summary keep?* There are four kinds: the 15 moments, the 4 MOPED summaries, the *joint* 19,
# and the 4 *score* summaries. Fisher forecasts answer at the pivot, and mutual information over the whole prior.

# %% tags=["parameters"]
profile = "laptop"
information_seed = 0

# %% tags=["hide-cell"]
import numpy as np
from scipy import stats

from helpers import page
from helpers.halo import (
    datasets,
    field_stages,
    local,
    result_figures,
    summary_stages,
)
from helpers.inference.fisher import widths
from helpers.pipeline.run import Run
from helpers.plots import halo_style

run = Run(profile)
pivot = datasets.load_setup(run).pivot

# %% [markdown]
# ## Fisher forecasts
#
# For Gaussian summaries with mean $\mu$ and covariance $C$, $F_{ab} = \mu_{,a}^T C^{-1} \mu_{,b}$. Catalogues at the pivot
# give $C$, and catalogues a step to each side give the derivatives.

# %%
realisations = summary_stages.load_realisations(run)
fishers = {kind: each.fisher() for kind, each in realisations.items()}
forecasts = {kind: widths(fisher) for kind, fisher in fishers.items()}
limit = widths(local.exact_fisher(run))

# %% tags=["hide-input"]
ellipses = fishers | {"exact": local.exact_fisher(run)}
page.show(
    result_figures.gaussians({k: (pivot, F) for k, F in ellipses.items()}, pivot),
    "Forecasts at the pivot, with 68% and 95% contours (the paper's Figure 10). No summary can lie inside the "
    "exact limit, and the score summaries come closest to it.",
)
flow = field_stages.load_peaks(run)["flow matching"]
ours = forecasts | {"flow matching": np.median(widths(flow.curvatures), axis=0)}
paper = halo_style.PAPER["widths"]
page.table(
    ["Table 2: width (*the paper's*)", *halo_style.PARAMETERS],
    [
        [kind, *map("{:.3g} (*{:.3g}*)".format, values, paper[kind], strict=True)]
        if kind in paper
        else halo_style.row(kind, values)
        for kind, values in (ours | {"exact": limit}).items()
    ],
)
page.table(
    ["Over the exact limit", *halo_style.SYMBOLS],
    [halo_style.row(kind, values / limit, ".2f") for kind, values in ours.items()],
)

# %% tags=["remove-cell"]
far = [
    f"{symbol} from {kind} ({ratio:.2f})"
    for kind in paper
    for symbol, ratio in zip(
        halo_style.SYMBOLS, ours[kind] / paper[kind], strict=True
    )
    if abs(np.log(ratio)) > np.log(1.5)
]

# %% tags=["remove-input"]
page.say(
    "These widths differ from the paper's by more than 1.5 times, with ours over its in brackets: "
    f"{'; '.join(far) or 'none'}. [Departures](departures.md) gives the reasons."
)

# %% [markdown]
# ### Are they converged?
#
# Noise in a derivative is squared into the Fisher matrix, so too few realisations promise too much. Its mean is known from
# the realisations' own scatter, and has been taken off above.

# %%
halved = {
    kind: widths(each.share(0.5).fisher()) for kind, each in realisations.items()
}
plain = {
    kind: widths(each.fisher(debias=False)) for kind, each in realisations.items()
}

# %% tags=["hide-input"]
page.show(
    result_figures.convergence(realisations),
    "Widths against the number of realisations, with the derivatives' noise taken off (solid) and left in (dotted). "
    "A forecast is converged where the two have met and run level.",
)

# %% [markdown]
# ### Are the summaries Gaussian, with one covariance?
#
# The forecast leaves out the term $\frac{1}{2} \mathrm{tr}(C^{-1} C_{,a} C^{-1} C_{,b})$, and assumes a Gaussian. Check both
# for the joint summaries.

# %%
joint = realisations["joint"]
neglected = np.diag(joint.covariance_term()) / np.diag(fishers["joint"])
distances = (joint.whitened**2).sum(axis=1)
p_value = stats.kstest(distances, stats.chi2(joint.central.shape[1]).cdf).pvalue

# %% tags=["hide-input"]
page.show(
    result_figures.gaussianity(joint.whitened),
    "Quantiles of each whitened summary (left) and of their squared length (right). Gaussian summaries follow the dashed lines.",
)

# %% [markdown]
# ## Mutual information
#
# Mutual information assumes neither. For any density $\hat p$, it is at least the mean of $\ln \hat p(\theta\,|\,s) - \ln p(\theta)$ over
# simulations {cite:p}`barber2003`. Train Part I's network as $\hat p$, and take that mean over the test haloes.

# %%
steps = run.settings["halo"]["information_steps"]
gains = summary_stages.information(run, steps, information_seed)
gains["moments, given MOPED"] = gains["joint"] - gains["MOPED"]
gains["MOPED, given moments"] = gains["joint"] - gains["moments"]

# %% tags=["hide-input"]
theirs = dict(halo_style.PAPER["information"])
theirs["moments, given MOPED"] = theirs["joint"] - theirs["MOPED"]
theirs["MOPED, given moments"] = theirs["joint"] - theirs["moments"]
page.table(
    [
        "Table 4",
        "Information [nats]",
        "The volume shrinks by",
        "*The paper's* [nats]",
    ],
    [
        (
            kind,
            f"{each.mean():.2f} ± {stats.sem(each):.2f}",
            f"{np.exp(each.mean()):,.{int(each.mean() < 4)}f}",
            f"*{theirs[kind]:.2f}*" if kind in theirs else "",
        )
        for kind, each in gains.items()
    ],
)


# %% tags=["remove-cell"]
def worst_change(others):
    return np.nanmax(
        [np.abs(others[kind] / forecasts[kind] - 1) for kind in forecasts]
    )


page.quote(
    joint_gap=halo_style.listed(forecasts["joint"] / limit),
    score_gap=halo_style.listed(forecasts["score"] / limit),
    halving=worst_change(halved),
    inflation=worst_change(plain),
    neglected=np.abs(neglected).max(),
    p_value=p_value,
    added=gains["moments, given MOPED"].mean(),
)

# %% [markdown]
# ## Answer
#
# **In $M_\mathrm{MW}$, $M_\mathrm{LMC}$, $c$ and $q$, the paper's joint summaries are {glue:text}`joint_gap` times looser than the exact limit; the score summaries,
# {glue:text}`score_gap`.** No width moves by more than {glue:text}`halving:.1%` when the realisations are halved, or by more than
# {glue:text}`inflation:.1%` if their noise is left in. The covariance term is at most {glue:text}`neglected:.1%` of the mean's,
# and a Kolmogorov-Smirnov test of Gaussianity gives $p$ = {glue:text}`p_value:.2f`. Over the prior, the moments add
# {glue:text}`added:.2f` nats to MOPED.
