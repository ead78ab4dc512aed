# %% [markdown]
# # Inference
#
# *Do the summaries give honest posteriors, anywhere in the prior?* This stage learns their likelihood from the isotropic
# training haloes, and tests it on held-out ones.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last
inference_seed = 0

# %%
import dynesty
import matplotlib.pyplot as plt
import numpy as np

from helpers import page, plots
from helpers.inference import Likelihood
from helpers.pipeline import Run

run = Run(profile)
settings, design = run.settings["halo"], run.load("halo/design")
prior, summaries = design["prior"], run.load("halo/summaries")

# %% [markdown]
# ## The likelihood
#
# Each summary is a mean over thousands of stars, and so is Gaussian. For each kind, a polynomial and a small network learn
# the mean and the covariance as functions of the galaxy.

# %%
steps = settings["likelihood_steps"]
likelihoods = {
    kind: Likelihood.fit(
        prior, each["training"], each["validation"], steps, inference_seed
    )
    for kind, each in summaries.items()
}

# %% [markdown]
# ## One catalogue, two samplers
#
# Sample the joint summaries' posterior for an example catalogue with dynesty ([Speagle 2020](https://arxiv.org/abs/1904.02180)), as the paper does.


# %%
def nested_samples(likelihood, datum, prior, n_live, seed):
    def log_likelihood(theta):
        return (
            likelihood(datum, theta[None])[0] if prior.contains(theta) else -np.inf
        )

    rng = np.random.default_rng(seed)
    sampler = dynesty.NestedSampler(
        log_likelihood,
        lambda unit: prior.low + prior.span * unit,
        len(prior.low),
        nlive=n_live,
        bootstrap=0,
        first_update={"min_eff": 30},
        rstate=rng,
    )
    sampler.run_nested(dlogz=0.1, print_progress=False)
    return sampler.results.samples_equal(rng)


# %%
joint, (_, examples) = likelihoods["joint"], summaries["joint"]["example"]
n_live = settings["live_points"]
nested = nested_samples(joint, examples[0], prior, n_live, inference_seed)

# %% [markdown]
# That is too slow for a thousand haloes, so check against it a sampler that takes many at once, by adaptive importance sampling.

# %%
(posterior,) = joint.posteriors(examples[:1])
batched = posterior.draw(20_000, np.random.default_rng(inference_seed)).theta

shift = np.abs((nested.mean(0) - batched.mean(0)) / batched.std(0)).max()
stretch = np.abs(nested.std(0) / batched.std(0) - 1).max()

# %% tags=["hide-input"]
labels, colours = plots.HALO_LABELS[:4], plots.HALO_COLOURS
samples = {"dynesty": nested, "batched": batched}
page.show(
    plots.corners(samples, ["0.5", colours["joint"]], design["pivot"], labels),
    "The two samplers on one catalogue, with 68% and 95% contours. The truth is "
    "dashed.",
)

# %% [markdown]
# ## Every test halo

# %%
reports = {
    kind: likelihood.diagnose(*summaries[kind]["test"], inference_seed)
    for kind, likelihood in likelihoods.items()
}

# %% tags=["hide-input"]
figure, axes = plots.panels(4, 5.6)
for k, axis in enumerate(axes):
    for kind in ("moments", "joint"):
        truth, median = reports[kind].truth[:, k], reports[kind].medians[:, k]
        axis.plot(truth, median, ".", color=colours[kind], ms=2, label=kind)
    axis.axline((prior.low[k],) * 2, slope=1, **plots.GUIDE)
    axis.set(xlabel=f"true {labels[k]}", ylabel="posterior median")
handles = axes[0].get_legend_handles_labels()
figure.legend(*handles, loc="outside upper center", ncols=2, markerscale=5)
page.show(
    figure,
    "Posterior medians against the truth (the paper's Figure 11). Perfect "
    "recovery is the dashed line; the moments alone are weakest on the "
    "concentration.",
)

# %% tags=["hide-input"]
figure, axes = plt.subplots(1, 4, figsize=(7.4, 2.2), sharey=True)
for k, axis in enumerate(axes):
    for row, (kind, report) in enumerate(reports.items()):
        low, middle, high = np.percentile(report.widths[:, k], [16, 50, 84])
        axis.plot([low, high], [row, row], color=colours[kind])
        axis.plot(middle, row, "o", color=colours[kind])
    axis.set(xlabel=f"width in\n{labels[k]}", xlim=(0, None), ylim=(3.5, -0.5))
axes[0].set_yticks(range(4), list(reports))
page.show(
    figure,
    "The posteriors' widths for each kind of summary: the median over the test "
    "haloes, and their middle 68%.",
)

# %% tags=["hide-input"]
page.show(
    plots.ranks(reports["joint"], labels, colours["joint"]),
    "Where the truth falls among the joint posteriors' samples. Calibrated ranks "
    "stay mostly within the grey band.",
)
page.show(
    plots.tarp({k: plots.Series(each, colours[k]) for k, each in reports.items()}),
    "TARP, with its 68% bootstrap bands. Calibrated posteriors follow the dashed "
    "line.",
)
page.table(
    ["68% interval covers", *plots.HALO_SYMBOLS[:4], "TARP's worst", "Gain [nats]"],
    [
        [
            *plots.row(kind, report.coverage(0.68), ".1%"),
            f"{report.tarp_error:.3f}",
            f"{report.gain:.2f}",
        ]
        for kind, report in reports.items()
    ],
)

# %% [markdown]
# The gain is the mean of log posterior less log prior at the truth, so it is a second bound on the [mutual information](05_information.py).
#
# ## Answer

# %% tags=["remove-input"]
report = reports["joint"]
page.say(
    f"**On {len(report.truth):,} isotropic haloes the joint 68% intervals cover "
    f"{plots.listed(report.coverage(0.68), '.0%')},** each ± "
    f"{np.sqrt(0.68 * 0.32 / len(report.truth)):.1%}, and TARP stays within "
    f"{report.tarp_error:.3f} of the diagonal. The two samplers' means agree to "
    f"{shift:.2f} widths, and their widths to {stretch:.0%}. But all of this "
    "assumes isotropic orbits, which real halo stars do not have."
)
