"""``make bench``: the simulator against gala's mock-stream generator, side by side, and the rest of Part I."""

import subprocess
import sys
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import astropy.units as u
import gala.dynamics as gd
import gala.integrate as gi
import gala.potential as gp
import joblib
import numba
import numpy as np
from gala.units import galactic

from helpers import stream
from helpers.stream.campaign import Campaign
from helpers.stream.features.offsets import Offsets, make_features
from helpers.stream.model.grid import progenitor_today
from helpers.stream.observing import read_sample
from helpers.stream.scenarios import SURVEYS
from helpers.timing import milliseconds, one_thread

_N_STARS, _GALA_STEP, _SHARD = 12_000, 2 * u.Myr, 50


def _gala_stream() -> None:
    """Four analytic components and the progenitor, with no LMC and no subhalo."""
    model, today = stream.AAU, progenitor_today(stream.AAU)
    n_steps = round(float(model.age * u.Gyr / _GALA_STEP))
    generator = gd.MockStreamGenerator(
        gd.FardalStreamDF(gala_modified=True),
        gp.Hamiltonian(gp.MilkyWayPotential(version="v1")),
        progenitor_potential=gp.PlummerPotential(m=model.mass, b=model.radius, units=galactic),
    )
    generator.run(
        gd.PhaseSpacePosition(today[:3] * u.kpc, today[3:] * u.km / u.s),
        model.mass * u.Msun,
        dt=-_GALA_STEP,
        n_steps=n_steps,
        n_particles=_N_STARS // (2 * n_steps),
        Integrator=gi.LeapfrogIntegrator,
    )


def _observe_and_bin(stars: object, scenario: str, kind: str) -> None:
    survey = SURVEYS[scenario]
    make_features(kind, stream.AAU, survey)(read_sample(stream.observe(stars, scenario), survey, stream.AAU), survey)


def _seconds_to_run(*words: str) -> float:
    return milliseconds(partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True), 1) / 1e3


def _scaling() -> None:
    """Whole shards, as the preprocessing stage makes them."""
    survey = SURVEYS["future_6d"]
    shard = partial(Campaign({}).featurise, "training", features={survey: Offsets.of(stream.AAU)}, draws={survey: 1})
    tasks = [partial(shard, range(start, start + _SHARD)) for start in range(0, 20 * _SHARD, _SHARD)]
    with one_thread():
        few, many = (milliseconds(lambda: [task() for task in tasks[:count]], 1) for count in (2, 20))  # noqa: B023
    with joblib.Parallel(-1) as pool:
        shared = milliseconds(lambda: pool(joblib.delayed(task)() for task in tasks), 1)
    print(f"{20 * _SHARD:,} streams, simulated, observed and binned: {many / 1e3:.1f} s on one core")
    print(
        f"  {many / few:.1f}x the time of a tenth as many; {many / shared:.2f}x as fast on {joblib.cpu_count()} cores"
    )


def _interfaces() -> None:
    first = _seconds_to_run("-c", "from helpers import stream; stream.simulate(stream.MOCK_AAU)")
    print(f"A new process, its imports and a first stream: {first:.1f} s")
    print("Through tables, on one thread        posterior   10,000 samples")
    stars = stream.simulate(stream.MOCK_AAU, seed=0)
    cases = [(name, name) for name in ("present_6d", "ideal_6d", "future_combined")]
    with one_thread():
        for name, scenario in (*cases, *product(("flexible", "real_stream"), ("present_6d", "ideal_6d"))):
            ask = partial(stream.load_estimator(name).posterior, seen := stream.observe(stars, scenario, 0))
            times = milliseconds(ask, 5), milliseconds(partial(ask().sample, 10_000), 3)
            print(f"  {name:<16}{len(seen):>7,} stars{times[0]:11.0f} ms{times[1]:12.0f} ms")
        for sizes in ((100, 0), (400, 9600)):
            seconds = milliseconds(partial(stream.forecast, stream.MOCK_AAU, stream.programme(*sizes)), 1) / 1e3
            print(f"  forecast, {sum(sizes):,} stars and 100 draws: {seconds:.1f} s")
    with TemporaryDirectory() as folder:
        for n_stars in (120, 11_000):
            stream.simulate(stream.MOCK_AAU, n_stars, 0).write(path := Path(folder, f"{n_stars}.csv"))
            reading = milliseconds(partial(stream.read_catalog, path), 3)
            report = _seconds_to_run("-m", "helpers", "infer", str(path), "--out", folder)
            print(f"  a CSV of {n_stars:,} stars: read in {reading:.0f} ms, and reported on in {report:.0f} s")


def _simulator() -> None:
    rng = np.random.default_rng(0)
    mock = partial(stream.simulate, stream.MOCK_AAU)
    with one_thread() as threads:
        gala, ours = milliseconds(_gala_stream, 3), milliseconds(mock, 50)
        drawn = milliseconds(lambda: stream.simulate(stream.Impact.from_theta(stream.PRIOR.sample(rng))), 200)
        print(f"One stream of {_N_STARS:,} stars, on one thread (medians)")
        print(f"  gala's leapfrog            {gala:8.1f} ms")
        print(f"  simulate, mock AAU         {ours:8.1f} ms   {gala / ours:4.0f}x gala")
        print(f"  simulate, impacts at random{drawn:8.1f} ms   {gala / drawn:4.0f}x gala")

        print("Observing and binning it, through tables, as a share of simulating it")
        stars = mock()
        for scenario in (name for name, survey in SURVEYS.items() if not survey.varied):
            shares = {
                kind: milliseconds(partial(_observe_and_bin, stars, scenario, kind), 30) / ours
                for kind in ("offsets", "paper")
            }
            print(f"  {scenario:<12}" + "".join(f"{share:6.0%} {kind}" for kind, share in shares.items()))

        print(f"Other sizes        one thread   {threads} threads")
        for n_stars in (120, 1_200, 12_000, 120_000, 1_200_000):
            times = []
            for count in (1, threads):
                numba.set_num_threads(count)
                times.append(milliseconds(partial(mock, n_stars), min(30, 2_400_000 // n_stars)))
            print(f"  {n_stars:>9,} stars{times[0]:9.1f} ms{times[1]:9.1f} ms   {times[0] / times[1]:.2f}x")


def main() -> None:
    _simulator()
    _scaling()
    _interfaces()
