# %% [markdown]
# # False and true detections
#
# *How often does a report detect an impact that never was, and how often one that was?* The quiet streams are gala's sprays,
# in other Galaxies and from other progenitors. The seed took no part in designing the rule.

# %% tags=["parameters"]
seed = 1403
n_quiet = 200
n_hit_in_gala = 50
n_hit_in_ours = 80
least_impulse = 1.0  # km/s

# %%
import time
from functools import partial

import numpy as np

from helpers import page, stream, survey
from helpers.pipeline import Run, gather, load_study, save_study

estimator = stream.load_estimator("real_stream")
model, prior = estimator.model, estimator.prior
flaws = estimator.members[0].survey.nuisances
sizes = {
    "quiet": n_quiet,
    "hit in gala": n_hit_in_gala,
    "hit in ours": n_hit_in_ours,
}


# %% [markdown]
# The impacts come from the prior, less those too weak to show.


# %%
def stream_of(group, index, rng):
    thetas = prior.sample(rng, (1000,))
    theta = thetas[stream.impulse(thetas) > least_impulse][0]
    impact = None if group == "quiet" else prior.impact(theta)
    if group != "hit in ours":
        return theta, stream.gala_stream(rng, impact=impact)
    its_own = stream.Campaign(seed=seed + index).rng("test", 0, "stars")
    stars = stream.simulate(impact, 4000, its_own, model=model)
    return theta, survey.in_window(np.array([*stars.itercols()], np.float32), model)


# %% [markdown]
# Each stream is seen as one of the [four kinds of sample](../stream/10_any_sample.py), and half of them are also given a real
# stream's flaws. It is then judged as [a report](../stream/12_members.py) would judge it.


# %%
def trial(group, index):
    rng = np.random.default_rng([seed, list(sizes).index(group), index])
    started = time.process_time()
    theta, stars = stream_of(group, index, rng)
    kind, flawed = stream.SAMPLE_KINDS[index % 4], index % 8 > 3
    stars = flaws.spoil(stars, model, rng) if flawed else stars
    table = kind.table(kind.sample(stars, model, rng))

    row = {"group": group, "kind": kind.name, "flawed": flawed}
    row |= {"impulse": stream.impulse(theta)} if group != "quiet" else {}
    try:
        posterior = estimator.posterior(table)
    except ValueError:
        return row | {"refused": True, "seconds": time.process_time() - started}
    sample = stream.read_members(table, model, flaws).sample
    verdict = stream.judge(sample, posterior, flaws, rng)
    if verdict.detected and group != "quiet":
        masses = posterior.density.draw(2000, rng).theta[:, 0]
        row["mass_rank"] = (masses < theta[0]).mean()
    return row | {
        "over_model": verdict.over_model.log,
        "over_track": verdict.over_track.log,
        "fits": not verdict.check.problems(),
        "detected": verdict.detected,
        "seconds": time.process_time() - started,
    }


# %% [markdown]
# Each trial is a step of its own, so that an interrupted study carries on.

# %%
run = Run("full")
tasks = [
    partial(
        run.step,
        f"studies/detection/{group.replace(' ', '-')}/{k}",
        trial,
        group,
        k,
    )
    for group, size in sizes.items()
    for k in range(size)
]
rows = gather(tasks, "streams")
cost = sum(row["seconds"] for row in rows)
save_study("detection", rows, cost, seed=seed, least_impulse=least_impulse)

# %% tags=["hide-input"]
study = load_study("detection")
page.table(
    ["Streams", "Tried", "Refused", "Detected"],
    [
        (
            group,
            size,
            len(study.where(group=group, refused=True)),
            len(study.where(group=group, detected=True)),
        )
        for group, size in sizes.items()
    ],
)
