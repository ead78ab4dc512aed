# %% [markdown]
# # Fits star by star
#
# *How often does `stream.fit` detect an impact that never was, how often one that was, and do its intervals hold the truth?*
# The fit and its rule were not tuned on this seed.

# %% tags=["parameters"]
seed = 3105
n_quiet = 100
n_marked = 12
n_heavy = 3
least_kick = 4.0  # km/s
least_mark = 2.5  # stream widths

# %%
import time
from functools import partial

import numpy as np

from helpers import page, stream, survey
from helpers.pipeline import Run, gather, load_study, save_study

prior, flaws, aau = stream.FlyBys(), survey.Nuisances(), stream.AAU
small, large, sparse, patchy = stream.SAMPLE_KINDS
deep = stream.SampleKind("deep", n_stars=(300, 400))
kinds = {
    "quiet": [small, sparse, patchy, deep] * 6 + [large],
    "marked": [deep],
    "heavy": [deep],
}
masses = {"marked": (1e7, 2e8), "heavy": (2e8, 1e9)}  # Msun

# %% [markdown]
# The streams are gala's sprays, in other Galaxies and from other progenitors, and gala integrates
# their subhaloes too. An impact is kept if it leaves a mark: the true track must stray by some widths from the quiet one, beyond any
# shift, tilt or bow.


# %%
def mark_of(quiet, hit):
    edges = np.quantile(quiet[0], np.linspace(0, 1, 17))
    track = np.polynomial.Polynomial.fit(quiet[0], quiet[1], 5)
    offsets, bins = hit[1] - track(hit[0]), np.digitize(hit[0], edges[1:-1])
    filled = [k for k in range(16) if (bins == k).sum() > 40]
    if len(filled) < 8:  # most of the stream has left the window
        return 0
    x, y = (
        [np.median(row[bins == k]) for k in filled] for row in (hit[0], offsets)
    )
    bow = np.polynomial.Polynomial.fit(x, y, 2)
    return np.abs(y - bow(np.array(x))).max() / np.std(quiet[1] - track(quiet[0]))


def from_gala(group, entropy, rng):
    quiet = stream.gala_stream(np.random.default_rng(entropy))
    if group == "quiet":
        return None, quiet
    drawn = stream.FlyBys(mass=masses[group]).draw(10_000, 220, rng)
    for fields in drawn[prior.kicks(drawn) > least_kick]:
        phi1 = np.quantile(quiet[0], rng.uniform(0.15, 0.85))
        impact = stream.Impact(*fields, time=rng.uniform(0.1, 1), phi1=phi1)
        stars = stream.gala_stream(np.random.default_rng(entropy), impact=impact)
        if mark_of(quiet, stars) > least_mark:
            return impact, stars


# %% [markdown]
# Each stream is seen as one of the [kinds of sample](../stream/10_any_sample.py), which have footprints and missing values. Every
# other quiet one is also given a real stream's flaws: more scatter, bends, interlopers and binaries. The fit is told only the frame.


# %%
def trial(group, index):
    entropy = [seed, list(kinds).index(group), index]
    rng = np.random.default_rng([*entropy, 1])
    impact, stars = from_gala(group, entropy, rng)
    kind = kinds[group][index % len(kinds[group])]
    flawed = group == "quiet" and (index + index % 25 // 4) % 2 == 1
    stars = flaws.spoil(stars, aau, rng) if flawed else stars
    table = kind.table(kind.sample(stars, aau, rng))
    table.meta["ROTATION"] = aau.rotation

    started = time.process_time()
    found = stream.fit(table, prior, seed=index)
    row = {"group": group, "kind": kind.name, "flawed": flawed, "stars": len(table)}
    if impact:
        fields = [getattr(impact, name) for name in found.trials.colnames[:6]]
        truths = {"mass": impact.mass, "kick": prior.kicks(np.array(fields))}
        truths |= {"radius": impact.radius, "b": impact.b}
        truths |= {"impact_time": impact.time, "impact_phi1": impact.phi1}
        for name, truth in truths.items():
            row[f"{name}_rank"] = (found.samples[name] < truth).mean()
    return row | {
        "log_bayes_factor": found.log_bayes_factor,
        "converged": not found.doubts,
        "fits": not found.problems,
        "detected": found.detected,
        "seconds": time.process_time() - started,
    }


# %% [markdown]
# Each trial is a step of its own, so that an interrupted study carries on.

# %%
run = Run("full")
sizes = {"heavy": n_heavy, "marked": n_marked, "quiet": n_quiet}
tasks = [
    partial(run.step, f"studies/star_by_star/{group}/{k}", trial, group, k)
    for group, size in sizes.items()
    for k in range(size)
]
rows = gather(tasks, "streams")
cost = sum(row["seconds"] for row in rows)
limits = {"least_kick": least_kick, "least_mark": least_mark, "masses": masses}
save_study("star_by_star", rows, cost, seed=seed, **limits)

# %% tags=["hide-input"]
study = load_study("star_by_star")
page.table(
    ["Streams", "Tried", "Detected"],
    [
        (group, size, len(study.where(group=group, detected=True)))
        for group, size in sizes.items()
    ],
)
