# %% [markdown]
# # Speed
#
# *How fast are the simulators beside gala, and how long does each call take that a user makes?* `make bench` runs this
# notebook and stores nothing. `make studies STUDIES=speed` stores the figures, for
# [the measured page](../../book/measured.md#speed). Use a quiet machine.

# %% tags=["parameters"]
parts = ["stream", "halo"]
store = True
seed = 0

# %%
import subprocess
import sys
import time
from contextlib import contextmanager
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
from gala.potential import scf
from gala.units import galactic
from threadpoolctl import threadpool_limits

from helpers import dynamics, halo, stream, survey
from helpers.pipeline import save_study

if store and sorted(parts) != ["halo", "stream"]:
    raise ValueError("a stored result needs both parts; give store=False")
started, rows, rng = time.monotonic(), [], np.random.default_rng(seed)

# %% [markdown]
# Each time is a median, after one call to warm up. Calls that are compared take turns where they can, so that a busy spell
# slows them all.


# %%
def side_by_side(calls, repeats):
    """Each call's median time, in ms."""
    times = np.empty((repeats + 1, len(calls)))
    for repeat, k in np.ndindex(times.shape):
        before = time.perf_counter()
        calls[k]()
        times[repeat, k] = time.perf_counter() - before
    return 1e3 * np.median(times[1:], axis=0)


def milliseconds(call, repeats):
    return side_by_side([call], repeats)[0]


@contextmanager
def one_thread():
    """Yields the number of threads that there were."""
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield threads
    finally:
        numba.set_num_threads(threads)


def record(what, line, **figures):
    """Keep some figures, and print them at once."""
    rows.append({"what": what, **figures})
    print(line.format(**figures), flush=True)


# %% [markdown]
# ## A stream
#
# gala's generator has the easier task: four analytic components and the progenitor, with no LMC and no subhalo.

# %%
AAU, mock = stream.AAU, partial(stream.simulate, stream.MOCK_AAU)


def gala_stream(n_stars=12_000, step=2 * u.Myr):
    today = survey.from_sky(np.array(AAU.progenitor)[:, None], AAU)[:, 0]
    n_steps = round(float(AAU.age * u.Gyr / step))
    cluster = gp.PlummerPotential(m=AAU.mass, b=AAU.radius, units=galactic)
    generator = gd.MockStreamGenerator(
        gd.FardalStreamDF(gala_modified=True),
        gp.Hamiltonian(gp.MilkyWayPotential(version="v1")),
        progenitor_potential=cluster,
    )
    generator.run(
        gd.PhaseSpacePosition(today[:3] * u.kpc, today[3:] * u.km / u.s),
        AAU.mass * u.Msun,
        dt=-step,
        n_steps=n_steps,
        n_particles=n_stars // (2 * n_steps),
        Integrator=gi.LeapfrogIntegrator,
    )


def random_stream():
    stream.simulate(stream.PRIOR.impact(stream.PRIOR.sample(rng)))


# %%
if "stream" in parts:
    print("One stream of 12,000 stars, on one thread (medians)", flush=True)
    with one_thread():
        gala, ours = milliseconds(gala_stream, 3), milliseconds(mock, 50)
        drawn = milliseconds(random_stream, 200)
    record("gala's stream", "  gala's leapfrog            {ms:8.1f} ms", ms=gala)
    line = "  simulate, {case:<17}{ms:8.1f} ms   {ratio:4.0f}x gala"
    for case, ms in (("mock AAU", ours), ("impacts at random", drawn)):
        record("stream", line, case=case, ms=ms, ratio=gala / ms)

# %% [markdown]
# Observing it and binning it should add little.


# %%
def observe_and_bin(stars, its_survey, kind):
    paper = kind == "paper"
    features = stream.ArcBins() if paper else stream.features_for(its_survey, AAU)
    seen = stream.observe(stars, its_survey.name)
    features(stream.read_sample(seen, its_survey, AAU), its_survey)


if "stream" in parts:
    print("Observing and binning it, through tables, as a share of simulating it")
    stars, line = mock(), "  {scenario:<12}{offsets:6.0%} offsets{paper:6.0%} paper"
    with one_thread():
        for name, each in stream.SURVEYS.items():
            if isinstance(each, survey.Survey):
                call = partial(observe_and_bin, stars, each)
                shares = {
                    kind: milliseconds(partial(call, kind), 30) / ours
                    for kind in ("offsets", "paper")
                }
                record("observing", line, scenario=name, **shares)

# %% [markdown]
# The time should grow as the number of stars or of streams does, and fall as the number of cores does.

# %%
if "stream" in parts:
    line = "  {stars:>9,} stars{ms:9.1f} ms{shared:9.1f} ms   {ratio:.2f}x"
    with one_thread() as threads:
        print(f"Other sizes        one thread   {threads} threads")
        for n in (120, 1_200, 12_000, 120_000, 1_200_000):
            times = []
            for count in (1, threads):
                numba.set_num_threads(count)
                repeats = min(30, 2_400_000 // n)
                times.append(milliseconds(partial(mock, n), repeats))
            ms, shared = times
            record("sizes", line, stars=n, ms=ms, shared=shared, ratio=ms / shared)


# %%
def shard(observer, start):
    """Fifty rows of a dataset."""
    return [observer("training", index) for index in range(start, start + 50)]


if "stream" in parts:
    future = stream.SURVEYS["future_6d"]
    observer = stream.Observer(stream.Campaign(), future, stream.Offsets.of(AAU))
    tasks = [partial(shard, observer, start) for start in range(0, 1000, 50)]
    with one_thread():
        few = milliseconds(lambda: [task() for task in tasks[:2]], 1)
        many = milliseconds(lambda: [task() for task in tasks], 1)
    with joblib.Parallel(-1) as pool:
        shared = milliseconds(lambda: pool(joblib.delayed(t)() for t in tasks), 1)
    record(
        "dataset",
        "1,000 streams, simulated, observed and binned: {s:.1f} s on one core\n"
        "  {growth:.1f}x the time of a tenth as many; "
        "{ratio:.2f}x as fast on {cores} cores",
        s=many / 1e3,
        growth=many / few,
        ratio=many / shared,
        cores=joblib.cpu_count(),
    )

# %% [markdown]
# ## From stars to a subhalo


# %%
def seconds_to_run(*words):
    call = partial(subprocess.run, check=True, capture_output=True)
    return milliseconds(partial(call, [sys.executable, *words]), 1) / 1e3


if "stream" in parts:
    code = "from helpers import stream; stream.simulate(stream.MOCK_AAU)"
    line = "A new process, its imports and a first stream: {s:.1f} s"
    record("new process", line, s=seconds_to_run("-c", code))

# %%
if "stream" in parts:
    print("Through tables, on one thread        posterior   10,000 samples")
    cases = [(name, name) for name in ("present_6d", "ideal_6d", "future_combined")]
    cases += product(("flexible", "real_stream"), ("present_6d", "ideal_6d"))
    line = "  {name:<16}{stars:>7,} stars{ms:11.0f} ms{sampling:12.0f} ms"
    stars = mock(seed=seed)
    # Loaded first, so that the limit on threads reaches torch.
    estimators = {name: stream.load_estimator(name) for name, _ in cases}
    with one_thread():
        for name, scenario in cases:
            seen = stream.observe(stars, scenario, seed)
            ask = partial(estimators[name].posterior, seen)
            times = {"ms": milliseconds(ask, 5)}
            times["sampling"] = milliseconds(partial(ask().sample, 10_000), 3)
            record("posterior", line, name=name, stars=len(seen), **times)
        line = "  forecast, {stars:,} stars and 100 draws: {s:.1f} s"
        for sizes in ((100, 0), (400, 9600)):
            call = partial(
                stream.forecast, stream.MOCK_AAU, stream.programme(*sizes)
            )
            record(
                "forecast", line, stars=sum(sizes), s=milliseconds(call, 1) / 1e3
            )

# %%
if "stream" in parts:
    line = "  a CSV of {stars:,} stars: read in {ms:.0f} ms"
    with TemporaryDirectory() as folder:
        for n in (120, 11_000):
            mock(n, seed).write(path := Path(folder, f"{n}.csv"))
            ms = milliseconds(partial(stream.read_catalog, path), 3)
            record("catalogue", line, stars=n, ms=ms)

# %% [markdown]
# ## A halo
#
# gala's leapfrog has the same four components, but a spherical halo, no softening and no reflex.


# %%
def gala_leapfrog(tracers, stars):
    host, lmc, G = tracers.host, tracers.lmc, dynamics.G
    times = np.linspace(0, 1e3 * halo.DURATION / dynamics.GYR, len(lmc.track))
    sphere = partial(gp.HernquistPotential, units=galactic)
    potential = gp.CCompositePotential(
        halo=sphere(host.halo_gm / G, host.halo_radius),
        bulge=sphere(host.bulge_gm / G, host.bulge_radius),
        disc=gp.MiyamotoNagaiPotential(
            host.disc_gm / G, host.disc_length, host.disc_height, units=galactic
        ),
        lmc=gp.TimeInterpolatedPotential(
            gp.HernquistPotential,
            times * u.Myr,
            m=lmc.gm / G,
            c=lmc.radius,
            origin=lmc.track[:, :3] * u.kpc,
            units=galactic,
        ),
    )
    return partial(
        gp.Hamiltonian(potential).integrate_orbit,
        gd.PhaseSpacePosition(stars[:3] * u.kpc, stars[3:] * u.km / u.s),
        t=times * u.Myr,
        Integrator=gi.LeapfrogIntegrator,
        save_all=False,
    )


# %%
if "halo" in parts:
    print("A tracer's step with a moving LMC, on one thread (medians)", flush=True)
    tracers = halo.Tracers(halo.Galaxy(0.7e12, 1.5e11, 9.415, 0.8))
    singles = tracers.initial(5120, rng)
    doubles = singles.astype(float)
    calls = [partial(tracers.run, each) for each in (singles, doubles)]
    with one_thread():
        times = side_by_side([gala_leapfrog(tracers, doubles), *calls], 15)
    gala, *costs = 1e6 * times / (singles.shape[1] * (len(tracers.lmc.track) - 1))
    record("gala's step", "  gala's leapfrog     {ns:8.2f} ns", ns=gala)
    line = "  ours, {case}       {ns:8.2f} ns   {ratio:5.1f}x gala"
    for case, ns in zip(("float32", "float64"), costs, strict=True):
        record("step", line, case=case, ns=ns, ratio=gala / ns)

# %% [markdown]
# gala's expansion gives the density's coefficients alone, where ours has the velocities' moments too.

# %%
if "halo" in parts:
    print("5,000 stars to coefficients, l <= 5 and 30 radial orders", flush=True)
    stars = halo.read_stars(halo.simulate(halo.FIDUCIAL, 5000, seed))
    positions, basis = np.ascontiguousarray(stars[:3].T), halo.Basis(5, 30)
    density = partial(scf.compute_coeffs_discrete, positions, np.ones(5000))
    with one_thread():
        gala = milliseconds(partial(density, nmax=29, lmax=5, r_s=16.0), 3)
        ms = milliseconds(partial(basis.coefficients, stars), 50)
    record("gala's basis", "  gala's SCF, 1 channel{ms:7.1f} ms", ms=gala)
    line = "  ours, {channels} channels   {ms:8.1f} ms   {ratio:5.0f}x gala's one"
    channels, size = len(made := basis.coefficients(stars)), made.size
    record("basis", line, channels=channels, size=size, ms=ms, ratio=gala / ms)

# %% [markdown]
# Each call is given a new galaxy, so that nothing is reused.


# %%
def fresh(beta):
    return halo.Galaxy(rng.uniform(8e11, 8.1e11), 1.2e11, 8.0, 0.9, beta)


def time_fresh(call, beta, repeats):
    return milliseconds(lambda: call(fresh(beta)), repeats)


if "halo" in parts:
    print("Through tables, a new galaxy each time          isotropic   anisotropic")
    line = "  {name:<15}{stars:>9,} stars           {ms:9.0f} ms{radial:11.0f} ms"
    estimator = halo.load_estimator()
    with one_thread():
        for n, repeats in ((50, 5), (5000, 5), (500_000, 1)):
            stars = halo.simulate(fresh(0), n, seed)
            for name, call in (
                ("simulate", partial(halo.simulate, n_stars=n)),
                ("log_likelihood", partial(halo.log_likelihood, stars)),
            ):
                ms, radial = (time_fresh(call, beta, repeats) for beta in (0, 0.4))
                record("halo", line, name=name, stars=n, ms=ms, radial=radial)
        stars = halo.simulate(fresh(0.2), 5000, seed)
        ms = milliseconds(lambda: estimator.posterior(stars).sample(10_000), 5)
    record("halo posterior", "  a posterior and 10,000 samples{ms:20.0f} ms", ms=ms)

# %% [markdown]
# ## Answer
#
# The figures are those printed above. [Another notebook](../speed.py) tabulates the stored ones.

# %%
if store:
    cost = (time.monotonic() - started) * joblib.cpu_count()
    save_study("speed", rows, cost, seed=seed)
