# %% [markdown]
# # Fits star by star
#
# *How often does `stream.fit` detect an impact that never was, and how often one that was?* All the streams are gala's sprays, in other
# Galaxies and from other progenitors, and gala integrates the subhaloes too. The seed took no part in designing the fit or its rule.

# %% tags=["parameters"]
seed = 2707
n_quiet = 26
n_hit = 6
least_mass = 3e7  # Msun
least_kick = 4.0  # km/s
n_marked = 8
marked_masses = [1e7, 2e8]  # Msun
least_mark = 2.5  # stream widths

# %%
import time
from functools import partial

import numpy as np

from helpers import dynamics, page, stream, survey
from helpers.pipeline import Run, gather, load_study, save_study

prior, flaws = stream.FlyBys(), survey.Nuisances()
small, large, sparse, patchy = stream.SAMPLE_KINDS
deep = stream.SampleKind("deep", n_stars=(300, 400))
sizes = {"quiet": n_quiet, "hit": n_hit}
kinds = {"quiet": [small, sparse, patchy, deep] * 3 + [large], "hit": [deep]}


# %% [markdown]
# The subhaloes come from the fit's own prior, less the light and the gentle. Each hits a stretch that has stars today.
# Most are then of over 10⁸ M☉. Some tear the stream, and some only tilt it.


# %%
def stream_of(group, entropy):
    stars = stream.gala_stream(np.random.default_rng(entropy))
    if group == "quiet":
        return None, stars
    rng = np.random.default_rng([*entropy, 1])
    drawn = prior.draw(10_000, 220, rng)
    mass, radius, w_perp, w_par, b, _ = drawn.T
    kicks = 2 * dynamics.G * mass / (np.hypot(w_perp, w_par) * np.hypot(b, radius))
    fields = drawn[(mass > least_mass) & (kicks > least_kick)][0]
    phi1 = np.quantile(stars[0], rng.uniform(0.15, 0.85))
    impact = stream.Impact(*fields, time=rng.uniform(0.1, 1), phi1=phi1)
    return impact, stream.gala_stream(np.random.default_rng(entropy), impact=impact)


# %% [markdown]
# Each stream is seen as one of the [kinds of sample](../stream/10_any_sample.py), which have footprints and missing values. Every
# other quiet one is also given a real stream's flaws: more scatter, bends, interlopers and binaries. The fit is told only the frame.


# %%
def trial(group, index):
    entropy = [seed, list(kinds).index(group), index]
    impact, stars = stream_of(group, entropy)
    rng = np.random.default_rng([*entropy, 2])
    kind = kinds[group][index % len(kinds[group])]
    flawed = group == "quiet" and (index + index // 4) % 2 == 1
    stars = flaws.spoil(stars, stream.AAU, rng) if flawed else stars
    table = kind.table(kind.sample(stars, stream.AAU, rng))
    table.meta["ROTATION"] = stream.AAU.rotation

    started = time.process_time()
    found = stream.fit(table, prior, seed=index)
    row = {"group": group, "kind": kind.name, "flawed": flawed, "stars": len(table)}
    if impact:
        for name in ("mass", "time", "phi1"):
            truth = getattr(impact, name)
            row[f"{name}_rank"] = (found.samples[name] < truth).mean()
    return row | {
        "log_bayes_factor": found.log_bayes_factor,
        "converged": not found.doubts,
        "fits": not (found.hit if impact else found.quiet).problems(),
        "detected": found.detected,
        "seconds": time.process_time() - started,
    }


# %% [markdown]
# A third group has lighter subhaloes, chosen by the mark that they leave: the true track must stray by some widths from the quiet
# one, beyond any shift, tilt or bow.


# %%
def mark_of(quiet, hit):
    edges = np.quantile(quiet[0], np.linspace(0, 1, 17))
    track = np.polynomial.Polynomial.fit(quiet[0], quiet[1], 5)
    offsets, bins = hit[1] - track(hit[0]), np.digitize(hit[0], edges[1:-1])
    filled = [k for k in range(16) if (bins == k).sum() > 40]
    x, y = (
        [np.median(row[bins == k]) for k in filled] for row in (hit[0], offsets)
    )
    bow = np.polynomial.Polynomial.fit(x, y, 2)
    return np.abs(y - bow(np.array(x))).max() / np.std(quiet[1] - track(quiet[0]))


def marked_trial(index):
    entropy, rng = [seed, 2, index], np.random.default_rng([seed, 3, index])
    quiet = stream.gala_stream(np.random.default_rng(entropy))
    drawn = stream.FlyBys(mass=tuple(marked_masses)).draw(10_000, 220, rng)
    mass, radius, w_perp, w_par, b, _ = drawn.T
    kicks = 2 * dynamics.G * mass / (np.hypot(w_perp, w_par) * np.hypot(b, radius))
    for fields in drawn[kicks > least_kick]:
        phi1 = np.quantile(quiet[0], rng.uniform(0.15, 0.85))
        impact = stream.Impact(*fields, time=rng.uniform(0.1, 1), phi1=phi1)
        stars = stream.gala_stream(np.random.default_rng(entropy), impact=impact)
        if mark_of(quiet, stars) > least_mark:
            break
    table = deep.table(deep.sample(stars, stream.AAU, rng))
    table.meta["ROTATION"] = stream.AAU.rotation

    started, found = time.process_time(), stream.fit(table, prior, seed=index)
    return {
        "group": "marked",
        "stars": len(table),
        **{
            f"{name}_rank": (found.samples[name] < getattr(impact, name)).mean()
            for name in ("mass", "time", "phi1")
        },
        "log_bayes_factor": found.log_bayes_factor,
        "converged": not found.doubts,
        "fits": not found.hit.problems(),
        "detected": found.detected,
        "seconds": time.process_time() - started,
    }


# %% [markdown]
# Each trial is a step of its own, so that an interrupted study carries on.

# %%
run = Run("full")
tasks = [
    partial(run.step, f"studies/star_by_star/{group}/{k}", trial, group, k)
    for group, size in reversed(sizes.items())
    for k in range(size)
]
tasks += [
    partial(run.step, f"studies/star_by_star/marked/{k}", marked_trial, k)
    for k in range(n_marked)
]
rows = gather(tasks, "streams")
cost = sum(row["seconds"] for row in rows)
limits = {"least_mass": least_mass, "least_kick": least_kick}
limits |= {"marked_masses": marked_masses, "least_mark": least_mark}
save_study("star_by_star", rows, cost, seed=seed, **limits)

# %% tags=["hide-input"]
study = load_study("star_by_star")
page.table(
    ["Streams", "Tried", "Detected"],
    [
        (group, size, len(study.where(group=group, detected=True)))
        for group, size in (sizes | {"marked": n_marked}).items()
    ],
)
