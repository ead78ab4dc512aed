# %% [markdown]
# # Tuning
#
# *Which settings give the best trade between loss and calibration?* As in the paper, Optuna searches `ideal_6d` on 8,000
# streams of their own, for the least loss and the least mean squared distance of TARP from the diagonal.

# %% tags=["parameters"]
seed = 33
n_streams = 8_000
n_trials = 16
examples = 200_000  # that each trial's network is shown

# %%
from dataclasses import replace

import optuna

from helpers import page
from helpers.pipeline import studies
from helpers.pipeline.run import Run
from helpers.stream import PRIOR, experiments
from helpers.stream.campaign import Campaign
from helpers.stream.experiments import Experiment

run = Run(studies.PROFILE)
sizes = {"training": n_streams, "validation": 1_000, "test": 2_000}
streams = experiments.store_streams(
    run, "tuning", Campaign(sizes, seed), ["ideal_6d"]
)


# %% [markdown]
# A trial chooses the network's sizes, its schedule, and how much to train its surrogate.


# %%
def experiment_for(trial):
    network = {
        "width": trial.suggest_int("width", 64, 208, step=16),
        "depth": trial.suggest_int("depth", 1, 5),
        "hidden": trial.suggest_int("hidden", 32, 128, step=16),
        "components": trial.suggest_int("components", 2, 12),
    }
    batch_size = trial.suggest_categorical("batch_size", [256, 512, 1024])
    surrogate_steps = trial.suggest_int("surrogate_steps", 0, 450, step=150)
    plain = Experiment.ours(
        streams, "ideal_6d", examples // batch_size, surrogate_steps, **network
    )
    schedule = replace(
        plain.schedule,
        batch_size=batch_size,
        learning_rate=trial.suggest_float("learning_rate", 2e-3, 4e-2, log=True),
        weight_decay=trial.suggest_float("weight_decay", 3e-3, 0.3, log=True),
        checks=10,
    )
    return replace(plain, schedule=schedule)


# %% [markdown]
# The first trial has the settings of the shipped estimators. Trials run in pairs, however many cores there are, so that
# the search repeats.

# %%
optuna.logging.set_verbosity(optuna.logging.WARNING)
sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=6)
search = optuna.create_study(directions=["minimize", "minimize"], sampler=sampler)
shipped = Experiment.ours(streams, "ideal_6d", 1)
search.enqueue_trial(
    shipped.architecture.options | vars(shipped.schedule) | {"surrogate_steps": 300}
)
rows = []
for _ in range(n_trials // 2):
    pair = [search.ask(), search.ask()]
    found = experiments.outcomes([experiment_for(trial) for trial in pair])
    for trial, row in zip(pair, found, strict=True):
        row["loss"] = -PRIOR.log_density - row["gain"]
        search.tell(trial, [row["loss"], row["tarp_mse"]])
        rows.append({"settings": trial.params, **row})

# %%
front = [trial.number for trial in search.best_trials]
rows = [{"on_front": k in front, **row} for k, row in enumerate(rows)]
cost = experiments.core_seconds(rows, streams)
studies.save(
    run, "tuning", rows, cost, seed=seed, n_streams=n_streams, examples=examples
)
page.table(
    ["Loss", "TARP's MSE", "Settings"],
    [
        (
            f"{rows[k]['loss']:.2f}",
            f"{rows[k]['tarp_mse']:.1e}",
            rows[k]["settings"],
        )
        for k in front
    ],
)
