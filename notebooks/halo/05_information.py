# %% [markdown]
# # Information
#
# *How much does each kind of summary keep?* There are four kinds: the 15 moments, the 4 MOPED summaries, the *joint* 19,
# and the 4 *score* summaries. Fisher forecasts answer at the pivot, and mutual information over the whole prior.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
information_seed = 0

# %%
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import LogLocator
from scipy import stats

from helpers import halo, page, plots
from helpers.inference import Realisations, information_gains, widths
from helpers.pipeline import Run

run = Run(profile)
design, summaries = run.load("halo/design"), run.load("halo/summaries")
exact, peaks = run.load("halo/exact_fisher"), run.load("halo/peaks")

# %% [markdown]
# ## Fisher forecasts
#
# For Gaussian summaries with mean $\mu$ and covariance $C$, $F_{ab} = \mu_{,a}^T C^{-1} \mu_{,b}$. Catalogues at the pivot
# give $C$, and catalogues a step to each side give the derivatives.

# %%
realisations = {
    kind: Realisations.gather(*splits["local"])
    for kind, splits in summaries.items()
}
fishers = {kind: each.fisher() for kind, each in realisations.items()}
forecasts = {kind: widths(fisher) for kind, fisher in fishers.items()}
from_flow = np.median(widths(peaks["flow matching"]["curvatures"]), axis=0)
limit = widths(exact)

# %% tags=["hide-input"]
pivot, symbols = design["pivot"], plots.HALO_SYMBOLS[:4]
gaussians = {k: (pivot, F) for k, F in (fishers | {"exact": exact}).items()}
page.show(
    plots.ellipses(gaussians, pivot),
    "Forecasts at the pivot, with 68% and 95% contours (the paper's Figure 10). "
    "No summary can lie inside the exact limit, and the score summaries come "
    "closest to it.",
)
ours, paper = forecasts | {"flow matching": from_flow}, halo.PAPER["widths"]
page.table(
    ["Table 2: width (*the paper's*)", *plots.HALO_LABELS[:4]],
    [
        [kind, *map("{:.3g} (*{:.3g}*)".format, values, paper[kind], strict=True)]
        if kind in paper
        else plots.row(kind, values)
        for kind, values in (ours | {"exact": limit}).items()
    ],
    measured="halo-widths",
)
page.table(
    ["Over the exact limit", *symbols],
    [plots.row(kind, values / limit, ".2f") for kind, values in ours.items()],
)

# %% tags=["remove-input"]
far = [
    f"{symbol} from {kind} ({ratio:.2f})"
    for kind in paper
    for symbol, ratio in zip(symbols, ours[kind] / paper[kind], strict=True)
    if abs(np.log(ratio)) > np.log(1.5)
]
page.say(
    "These widths differ from the paper's by more than 1.5 times, with ours over "
    f"its in brackets: {'; '.join(far) or 'none'}. "
    "[Departures](../../book/halo/departures.md) gives the reasons."
)

# %% [markdown]
# ### Are they converged?
#
# Noise in a derivative is squared into the Fisher matrix, so too few realisations promise too much. Its mean is known from
# the realisations' own scatter, and has been taken off above. See how far the widths move with half the realisations,
# and with that noise left in.


# %%
def worst_change(forecast):
    changed = [widths(forecast(each)) for each in realisations.values()]
    return np.nanmax(np.abs(np.divide(changed, list(forecasts.values())) - 1))


halving = worst_change(lambda each: each.share(0.5).fisher())
with_noise = worst_change(lambda each: each.fisher(debias=False))

# %% tags=["hide-input"]
figure, axes = plots.panels(4, 4.8)
for kind, whole in realisations.items():
    (n, k), colour = whole.central.shape, plots.HALO_COLOURS[kind]
    # A covariance needs more realisations than there are summaries.
    fewest = min(max(2 * k / n, 3 / whole.shifted.shape[2]), 0.5)
    parts = [whole.share(share) for share in np.geomspace(fewest, 1, 9)]
    counts = [part.shifted.shape[2] for part in parts]
    for debias, line, name in ((True, "-", kind), (False, ":", None)):
        curves = widths(np.array([part.fisher(debias) for part in parts]))
        for axis, curve in zip(axes, curves.T, strict=True):
            axis.semilogx(counts, curve, line, color=colour, label=name)
for axis, label in zip(axes, plots.HALO_LABELS[:4], strict=True):
    axis.set(xlabel="realisations at each step", ylabel="forecast width")
    axis.set(title=label, ylim=(0, None))
    axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axis.xaxis.set_major_formatter("{x:g}")
    axis.tick_params(which="minor", labelbottom=False)
handles = axes[0].get_legend_handles_labels()
figure.legend(*handles, loc="outside upper center", ncols=4)
page.show(
    figure,
    "Widths against the number of realisations, with the derivatives' noise "
    "taken off (solid) and left in (dotted). A forecast is converged where the "
    "two have met and run level.",
)

# %% [markdown]
# ### Are the summaries Gaussian, with one covariance?
#
# The forecast leaves out the term $\frac{1}{2} \mathrm{tr}(C^{-1} C_{,a} C^{-1} C_{,b})$, and assumes a Gaussian. Check both
# for the joint summaries.

# %%
joint = realisations["joint"]
neglected = np.diag(joint.covariance_term()) / np.diag(fishers["joint"])

centred = (joint.central - joint.central.mean(axis=0)).T
whitened = np.linalg.solve(np.linalg.cholesky(np.cov(centred)), centred).T
distances = (whitened**2).sum(axis=1)
p_value = stats.kstest(distances, stats.chi2(len(centred)).cdf).pvalue

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.1))
(n, k), colour = whitened.shape, plots.HALO_COLOURS["joint"]
levels = (np.arange(n) + 0.5) / n
left.plot(stats.norm.ppf(levels), np.sort(whitened, axis=0), color=colour, lw=0.5)
right.plot(stats.chi2.ppf(levels, k), np.sort(distances), ".", color=colour)
for axis in (left, right):
    axis.axline((0, 0), slope=1, **plots.GUIDE)
left.set_xlabel("quantile of a standard normal")
left.set_ylabel("quantile of a whitened summary")
right.set_xlabel(rf"quantile of $\chi^2_{{{k}}}$")
right.set_ylabel("quantile of the squared distance")
page.show(
    figure,
    "Quantiles of each whitened summary (left) and of their squared length "
    "(right). Gaussian summaries follow the dashed lines.",
)

# %% [markdown]
# ## Mutual information
#
# Mutual information assumes neither. For any density $\hat p$, it is at least the mean of $\ln \hat p(\theta\,|\,s) - \ln p(\theta)$ over
# simulations ([Barber & Agakov 2003](../../book/bibliography.md)). Train Part I's network as $\hat p$, and take that mean over the test haloes.


# %%
def information(prior, summaries, steps, seed):
    return {
        kind: information_gains(
            prior, each["training"], each["validation"], each["test"], steps, seed
        )
        for kind, each in summaries.items()
    }


prior, steps = design["prior"], run.settings["halo"]["information_steps"]
gains = run.train(
    "halo/information", information, prior, summaries, steps, information_seed
)
gains["moments, given MOPED"] = gains["joint"] - gains["MOPED"]
gains["MOPED, given moments"] = gains["joint"] - gains["moments"]

# %% tags=["hide-input"]
theirs = dict(halo.PAPER["information"])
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
    measured="halo-widths-information",
)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
page.say(
    f"**In {plots.listed(symbols, '')}, the paper's joint summaries are "
    f"{plots.listed(forecasts['joint'] / limit)} times looser than the exact "
    f"limit; the score summaries, {plots.listed(forecasts['score'] / limit)}.** "
    f"No width moves by more than {halving:.1%} when the realisations are halved, "
    f"or by more than {with_noise:.1%} if their noise is left in. The covariance "
    f"term is at most {np.abs(neglected).max():.1%} of the mean's, and a "
    f"Kolmogorov-Smirnov test of Gaussianity gives $p$ = {p_value:.2f}. Over the "
    f"prior, the moments add {gains['moments, given MOPED'].mean():.2f} nats to "
    "MOPED."
)
