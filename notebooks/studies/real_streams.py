# %% [markdown]
# # The real streams
#
# *Has something hit AAU, or GD-1?* Each catalogue is fetched, checked against its hash, and fitted. The stars are not ours to distribute, so
# the book keeps what was made of them: the verdicts, some samples and a figure.

# %% tags=["parameters"]
seed = 0
spur = [-45, -30]  # deg of phi1: GD-1's gap, and the spur beside it
lately = 1.0  # Gyr: how far back the closer look goes
n_kept = 150  # samples from each fit

# %%
import time
from functools import partial

import matplotlib.pyplot as plt
import numpy as np

from helpers import page, plots, stream
from helpers.pipeline import Run, gather, save_study

run = Run("full")
files = {"gd1": stream.gd1_catalog(run.root), "aau": stream.aau_catalog(run.root)}


# %% [markdown]
# The fit is the one that `make infer` runs. GD-1 is also searched in finer detail at its spur, and there only in the last
# Gyr, since the fit follows an older kick on GD-1 poorly. Two seeds show how well a result repeats.


# %%
def fitted(path, near, its_seed, folder):
    stars, started = stream.read_catalog(path, model=None), time.process_time()
    prior = stream.FlyBys(oldest=lately) if near else None
    found = stream.fit(stars, prior, its_seed, folder, near)
    return {
        "seconds": time.process_time() - started,
        "meta": found.meta | found.samples.meta,
        "samples": {
            name: np.array(found.samples[name]) for name in found.samples.columns
        },
        "trials": {
            name: np.array(found.trials[name]) for name in found.trials.columns
        },
        "impact": vars(found.impact),
        "quiet": vars(found.quiet),
        "hit": vars(found.hit),
        "tracers": found.tracers,
    }


searches = {"spur": ("gd1", spur), "gd1": ("gd1", None), "aau": ("aau", None)}
cases = [(name, k) for name in ("spur", "aau") for k in (seed, seed + 1)]
cases.append(("gd1", seed))


def step(name, its_seed):
    source, near = searches[name]
    where = f"studies/real_streams/{name}/{its_seed}"
    return partial(run.step, where, fitted, files[source], near, its_seed)


# %%
fits = dict(
    zip(cases, gather([step(*each) for each in cases], "fits"), strict=True)
)

# %%
members = {name: stream.read_catalog(files[name], model=None) for name in files}
rows = []
for (name, its_seed), found in fits.items():
    samples, trials, meta = found["samples"], found["trials"], found["meta"]
    shown = ("mass", "radius", "b", "impact_time")
    decades = np.floor(np.log10(trials["mass"]))
    ruled_out = trials["log_ratio"] < -np.log(20)
    rows.append(
        {
            "name": name,
            "seed": its_seed,
            "stars": len(members[searches[name][0]]),
            "seconds": found["seconds"],
            **{key.lower(): meta[key] for key in meta if key != "ROTATION"},
            "log_ratios": np.percentile(samples["log_ratio"], [50, 100]),
            "intervals": plots.impact_table(samples),
            "best": found["impact"],
            "modes": plots.mode_table(samples),
            "ruled_out": [ruled_out[decades == k].mean() for k in range(5, 9)],
            "samples": {key: samples[key][:n_kept] for key in shown},
        }
    )
cost = sum(row["seconds"] for row in rows)
save_study("real_streams", rows, cost, seed=seed, spur=spur, lately=lately)

# %% [markdown]
# The figures are of each stream's first seed.


# %%
def keep(figure, name, caption):
    figure.savefig(run.root / "book" / "stream" / f"{name}.png", dpi=130)
    page.show(figure, caption)


for name in ("aau", "spur"):
    found, source = fits[name, seed], searches[name][0]
    quiet = stream.FittedStream(**found["quiet"])
    figure = plots.two_fits(members[source], quiet, found["tracers"])
    keep(figure, source, "The members, over the fits with no impact and with one.")

# %% [markdown]
# The fit only approximates the simulator. So GD-1's best impact is run again in the full one, which took no part in finding it.

# %%
found = fits["spur", seed]
hit, impact = stream.FittedStream(**found["hit"]), stream.Impact(**found["impact"])
again, untouched = (hit.simulate(each, 400_000, seed) for each in (impact, None))


def near_spur(stars):
    """phi1, and phi2 less the fitted stream's smooth course."""
    course = np.polynomial.Polynomial.fit(hit.nodes, hit.track[0], 4)
    phi1, phi2 = (np.array(stars[name]) for name in ("phi1", "phi2"))
    shown = (phi1 > -60) & (phi1 < -20) & (np.abs(phi2 - course(phi1)) < 3)
    return phi1[shown], (phi2 - course(phi1))[shown]


# %% tags=["hide-input"]
figure, (*skies, gap, excess) = plt.subplots(4, figsize=(7.4, 7), sharex=True)
real, made, plain = map(near_spur, (members["gd1"], again, untouched))
views = (real, "black", "the members"), (made, "C0", "the full simulator")
for axis, ((x, y), colour, name) in zip(skies, views, strict=True):
    plots.dots(axis, x[: len(real[0])], y[: len(real[0])], colour)
    axis.set(ylabel=plots.label("phi2", offset=True), ylim=(-2.2, 2.2), title=name)
edges = np.linspace(-60, -20, 17)
for (x, y), colour, name in (*views, (plain, "0.65", "with no impact")):
    core, above, below = (
        np.histogram(x[at], edges)[0] * len(real[0]) / len(x)
        for at in (np.abs(y) < 0.5, y > 0.5, y < -0.5)
    )
    gap.stairs(core, edges, baseline=None, color=colour, label=name)
    excess.stairs(above - below, edges, baseline=None, color=colour)
gap.set(ylabel="stars on\nthe track", ylim=(0, None))
excess.set(
    xlabel=plots.label("phi1"), ylabel="stars above,\nless below", xlim=(-60, -20)
)
figure.align_ylabels()
figure.legend(loc="outside lower center", ncols=3)
keep(
    figure, "gd1_spur", "The spur and the gap, in the members and in the simulator."
)
