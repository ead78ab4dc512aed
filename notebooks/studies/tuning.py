# %% [markdown]
# # Tuning
#
# *Which settings give the best trade between loss and calibration?* As in the paper, Optuna searches `ideal_6d` on
# streams of their own, for the least loss and the least mean squared distance of TARP from the diagonal.

# %% tags=["parameters"]
seed = 33
n_streams = 8_000
n_tests = 2_000
n_trials = 16
examples = 200_000  # that each trial's network is shown

# %%
from dataclasses import replace
from functools import partial

import optuna

from helpers import page, stream
from helpers.pipeline import Run, gather, save_study

run, survey = Run("full"), stream.SURVEYS["ideal_6d"]
settings = run.settings["stream"]
features = stream.features_for(survey, stream.AAU)
observer = stream.Observer(stream.Campaign(seed=seed), survey, features)
sizes = {"training": n_streams, "validation": n_tests // 2, "test": n_tests}
dataset = run.dataset("studies/tuning_streams", observer, sizes)


# %% [markdown]
# A trial chooses the network's sizes, its schedule, and how much to train its surrogate.


# %%
def task_for(trial):
    options = settings["sizes"] | {
        "width": trial.suggest_int("width", 64, 208, step=16),
        "depth": trial.suggest_int("depth", 1, 5),
        "hidden": trial.suggest_int("hidden", 32, 128, step=16),
        "components": trial.suggest_int("components", 2, 12),
    }
    batch_size = trial.suggest_categorical("batch_size", [256, 512, 1024])
    surrogate_steps = trial.suggest_int("surrogate_steps", 0, 450, step=150)
    schedule = replace(
        stream.schedule_for(examples // batch_size, batch_size),
        learning_rate=trial.suggest_float("learning_rate", 2e-3, 4e-2, log=True),
        weight_decay=trial.suggest_float("weight_decay", 3e-3, 0.3, log=True),
        checks=10,
    )
    setup = dataset, stream.chain_for(dataset, **options), schedule, surrogate_steps
    name = f"studies/tuning/{trial.number}"
    return partial(run.step, name, stream.train_and_test, *setup)


# %% [markdown]
# The first trial has the settings of the shipped estimators. Trials run in pairs, however many cores there are, so that
# the search repeats.

# %%
optuna.logging.set_verbosity(optuna.logging.WARNING)
sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=6)
search = optuna.create_study(directions=["minimize", "minimize"], sampler=sampler)
shipped = vars(stream.schedule_for(1, settings["batch_size"]))
search.enqueue_trial(settings["sizes"] | shipped | {"surrogate_steps": 300})
rows = []
for _ in range(n_trials // 2):
    pair = [search.ask(), search.ask()]
    for trial, row in zip(pair, gather(list(map(task_for, pair))), strict=True):
        row["loss"] = -stream.PRIOR.log_density - row["gain"]
        search.tell(trial, [row["loss"], row["tarp_mse"]])
        rows.append({"settings": trial.params, **row})

front = [trial.number for trial in search.best_trials]
rows = [{"on_front": k in front, **row} for k, row in enumerate(rows)]
cost = sum(row["seconds"] for row in rows) + rows[0]["simulation_seconds"]
save_study("tuning", rows, cost, seed=seed, n_streams=n_streams, examples=examples)

# %% tags=["hide-input"]
page.table(
    ["Loss", "TARP's MSE", "Settings"],
    [
        (f"{row['loss']:.2f}", f"{row['tarp_mse']:.1e}", row["settings"])
        for row in rows
        if row["on_front"]
    ],
)
