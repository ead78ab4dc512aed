import itertools
import multiprocessing
import os
import platform
import subprocess
import sys
from dataclasses import replace

import astropy.units as u
import gala.dynamics as gd
import gala.integrate as gi
import numba
import numpy as np
import pytest
from astropy.table import Table
from scipy.stats import ks_2samp

from helpers import stream
from helpers.dynamics import integrator
from helpers.dynamics.units import G
from helpers.stream.features.offsets import Offsets
from helpers.stream.model import galaxy, grid, routes, sites, spray

SLOW_AND_HEAVY = stream.Impact(mass=6e7, radius=0.15, w_perp=25, w_par=20, b=0.3, alpha=70)


def tracks(stars, edges=range(-20, 13, 2)):
    """Each observable's mean and width about a line, in 2-degree bins of phi1."""
    values = np.array([stars[name] for name in stars.colnames])
    means, widths = np.full((2, len(edges) - 1, 5), np.nan)
    for k, (low, high) in enumerate(itertools.pairwise(edges)):
        phi1, *rest = values[:, (low < values[0]) & (values[0] < high)]
        if len(phi1) >= 30:
            slope, means[k] = np.polyfit(phi1 - (low + high) / 2, np.transpose(rest), 1)
            widths[k] = np.std(rest - np.outer(slope, phi1), axis=1)
    return means, widths


def mismatch(ours, theirs):
    """For each observable: the rms distance between the tracks in stream widths, and the median ratio of widths."""
    (our_means, our_widths), (their_means, their_widths) = tracks(ours), tracks(theirs)
    return np.sqrt(np.nanmean(((our_means - their_means) / their_widths) ** 2, axis=0)), np.nanmedian(
        our_widths / their_widths, axis=0
    )


@pytest.mark.parametrize("name", ["unperturbed", "mock_aau", *(f"run_{letter}" for letter in "abcdef")])
def test_matches_the_authors_simulator(reference, name):
    run = next(row for row in Table.read(reference / "simulator_runs" / "parameters.csv") if row["run"] == name)
    theirs = Table.read(reference / "simulator_runs" / f"{name}.csv.gz", format="ascii.csv")
    distance, ratio = mismatch(stream.simulate(stream.Impact(*list(run)[1:7]), 200_000, seed=0), theirs)
    assert distance.max() < (0.5 if name == "run_e" else 0.25)
    assert ratio == pytest.approx(1, abs=0.12)


def test_matches_the_papers_figure_2(reference):
    figure = Table.read(reference / "figure2_mock_aau.csv")
    stars = stream.simulate(stream.MOCK_AAU, 48_000, seed=0, sun=stream.Sun(8.178, (11.1, 245, 7.3)))
    ours = [stars["phi2"][np.abs(stars["phi1"] - phi1) < 0.3].mean() for phi1 in figure["phi1"]]
    assert np.sqrt(np.mean((ours - figure["phi2"]) ** 2)) < 0.06


def test_check_values_of_the_papers_streams():
    """Points of the paper's Figure 2, and the widths of its simulator's unperturbed stream."""
    stars = stream.simulate(stream.MOCK_AAU, 48_000, seed=0, sun=stream.Sun(8.178, (11.1, 245, 7.3)))
    for phi1, phi2 in [(-18.44, -0.60), (-12.89, 1.24), (-9.39, 0.28), (-2.21, 0.80), (8.35, 0.67)]:
        assert stars["phi2"][np.abs(stars["phi1"] - phi1) < 0.3].mean() == pytest.approx(phi2, abs=0.08)
    assert Offsets.of(stream.AAU).widths == pytest.approx([0.13, 0.10, 0.0045, 0.005, 0.64], rel=0.12)


@pytest.mark.parametrize("hit", [None, stream.MOCK_AAU, stream.Impact(3e7, 0.12, -90, 60, 0.1, 140)])
def test_halving_every_step_changes_nothing(hit):
    coarse, fine = (stream.simulate(hit, 24_000, seed, refinement=factor) for seed, factor in ((1, 1), (2, 2)))
    (means, widths), (fine_means, fine_widths) = tracks(coarse), tracks(fine)
    counts = np.histogram(coarse["phi1"], range(-20, 13, 2))[0][:, None]
    assert np.nanmean((means - fine_means) ** 2 * counts / (widths**2 + fine_widths**2)) < 2  # shot noise gives 1
    assert np.nanmedian(widths / fine_widths, axis=0) == pytest.approx(1, abs=0.05)
    assert ks_2samp(coarse["phi1"], fine["phi1"]).pvalue > 0.001
    first, second = (np.histogram(stars["phi1"], np.arange(-20, 12.1, 0.5))[0] for stars in (coarse, fine))
    assert np.mean((first - second) ** 2 / np.maximum(first + second, 1)) < 1.6  # no false clumps


def test_halving_every_step_moves_a_torn_stream_by_a_fraction_of_its_width():
    """After kicks of tens of km/s the step's error shows above the shot noise, though barely."""
    distance, ratio = mismatch(*(stream.simulate(SLOW_AND_HEAVY, 400_000, seed=0, refinement=k) for k in (1, 2)))
    assert np.sqrt(np.mean(distance**2)) < 0.15
    assert ratio == pytest.approx(1, abs=0.05)


def test_kernel_matches_an_independent_integration_by_gala():
    """The same stars, through the fly-by: gala's adaptive integrator, the tabulated Galaxy, and no fit."""
    stage, body = routes.prepare(stream.AAU), sites.subhalo(SLOW_AND_HEAVY, stream.AAU)
    model, step, node = stream.AAU.galaxy, stage.field.step, len(stage.times) - 85
    start = spray.spray(routes.prepare(stream.AAU, stage.times[node]), (), 60, np.random.default_rng(0)).astype(float)

    def derivative(time, w):
        """The last column is the subhalo."""
        lmc = galaxy.gravity(model)[1].positions(np.array([time])).T
        acceleration = model.acceleration(w[:3].T).T
        for offset, sign in ((lmc - w[:3], 1), (lmc, -1)):
            r = np.linalg.norm(offset, axis=0)
            acceleration += sign * G * model.lmc.mass * offset / (r * (r + model.lmc.radius) ** 2)
        offset = w[:3, -1:] - w[:3]
        return np.vstack(
            [w[3:], acceleration + G * body.mass * offset / ((offset**2).sum(axis=0) + body.radius**2) ** 1.5]
        )

    def by_gala(subhalo):
        w = np.column_stack([start, subhalo])
        orbit = gi.DOPRI853Integrator(derivative, atol=1e-8, rtol=1e-8)(
            gd.PhaseSpacePosition(w[:3], w[3:]), t=np.array([stage.times[node], 0.0])
        )
        return orbit.w()[:, -1, :-1]

    def by_kernel(subhaloes):
        stars = start - grid.unshift(start, stage.field)
        # The kernel takes the velocities of half a step earlier, which a step of its own scheme supplies.
        for star in stars.T:
            early = stage.field._replace(satellite=stage.field.satellite[: node + 1])
            star[3:] -= step / 2 * integrator.rewind(star.copy(), early, integrator.no_bodies(1, node + 1))[-1, 6:]
        stars = stars.astype(np.float32)
        tables = spray.release(stage, subhaloes, 1, np.random.default_rng(0)).bodies[1:]
        integrator.advance(stars, np.full(60, node), stage.field, tables)
        return stars + grid.unshift(stars, stage.field)

    expected, ours = by_gala(galaxy.orbit(model, body.state, body.time, stage.times[node])[-1]), by_kernel([body])
    error, effect = (np.linalg.norm((ours - other).reshape(2, 3, -1), axis=1) for other in (expected, by_kernel([])))
    assert np.median(effect[0]) > 0.5  # kpc: there is something to get wrong
    assert np.median(error[0]) < 0.03  # under a third of the stream's width
    assert np.median(error[1]) < 0.3
    assert (error / effect).max() < 0.1


def test_a_star_put_on_the_progenitor_returns_with_it():
    stage = routes.prepare(stream.AAU)
    track, bodies, *_ = spray.release(stage, [sites.subhalo(SLOW_AND_HEAVY, stream.AAU)], 1, np.random.default_rng(0))
    born = np.array([0, 100, len(track) - 30, len(track) - 2, len(track) - 1])
    stars = (track[born, :6] - np.pad(track[born, 6:], ((0, 0), (3, 0))) * stage.field.step / 2).T.astype(
        np.float32, order="C"
    )
    integrator.advance(stars, born, stage.field, bodies[1:])
    assert np.abs(stars.T - stage.progenitor)[:, :3].max() < 0.01


def test_table_and_seeds(mock_stars):
    assert mock_stars.colnames == ["phi1", "phi2", "distance", "pm1", "pm2", "vr"]
    assert [column.unit for column in mock_stars.itercols()] == [
        u.deg,
        u.deg,
        u.kpc,
        u.mas / u.yr,
        u.mas / u.yr,
        u.km / u.s,
    ]
    assert len(mock_stars) == 12_000
    assert mock_stars["phi1"].min() < -20 < 12 < mock_stars["phi1"].max()
    assert ks_2samp(mock_stars["phi1"][:2000], mock_stars["phi1"][-2000:]).pvalue > 0.001  # in random order
    other = stream.simulate(stream.MOCK_AAU, seed=1)
    assert abs(np.corrcoef(mock_stars["phi1"], other["phi1"])[0, 1]) < 0.05


def test_threads_do_not_change_the_stars(mock_stars):
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        assert (stream.simulate(stream.MOCK_AAU, seed=0).as_array() == mock_stars.as_array()).all()
    finally:
        numba.set_num_threads(threads)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_can_simulate(mock_stars):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        stars = pool.apply_async(stream.simulate, (stream.MOCK_AAU, 12_000, 0)).get(timeout=120)
    assert (stars.as_array() == mock_stars.as_array()).all()


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names an x86 processor")
def test_right_on_a_processor_with_no_avx(mock_stars, tmp_path):
    code = "import sys; from helpers import stream; stream.simulate(stream.MOCK_AAU, seed=0).write(sys.argv[1])"
    old = {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", code, tmp_path / "stars.fits"], env=os.environ | old, check=True)
    assert np.median(np.abs(Table.read(tmp_path / "stars.fits")["phi2"] - mock_stars["phi2"])) < 0.005


@pytest.mark.parametrize("n_stars", [1, 63, 65])
def test_sizes_that_do_not_fill_a_block(n_stars):
    stars = stream.simulate(stream.MOCK_AAU, n_stars, seed=0)
    assert len(stars) == n_stars
    assert np.abs(stars["distance"] - 22).max() < 15


@pytest.mark.parametrize(("w_perp", "w_par", "b"), [(0, 0, 0), (100, -100, 0), (0, -100, 3), (-100, 100, 3)])
def test_corners_of_the_prior(w_perp, w_par, b):
    stars = stream.simulate(stream.Impact(1e8, 0.1, w_perp, w_par, b, 0), 2000, seed=0)
    assert 5 < np.median(stars["distance"]) < 60
    for time, place in ((0.05, -18), (0.6, 10)):
        hit = stream.Impact(1e8, 0.1, w_perp, w_par, b, 0, time, place)
        assert 5 < np.median(stream.simulate(hit, 500, seed=0)["distance"]) < 60


@pytest.mark.parametrize("clearance", [0.0, 1e-30, np.nan])
def test_no_encounter_takes_unbounded_substeps(clearance):
    assert 1 <= integrator._substeps(np.float32(clearance), np.float32(1.1)) <= integrator._MOST_SUBSTEPS


def test_impact_time_and_place_move_the_kink(mock_stars):
    def kink(stars):
        nodes = np.arange(-18, -6, 0.25)
        track = np.array([stars["phi2"][np.abs(stars["phi1"] - node) < 0.4].mean() for node in nodes])
        return nodes[np.diff(track).argmin()]

    assert kink(mock_stars) == pytest.approx(-11.3, abs=0.6)
    assert kink(
        stream.simulate(stream.MOCK_AAU, seed=0, model=replace(stream.AAU, impact_azimuth=-6))
    ) == pytest.approx(-15, abs=1)
    assert (
        mismatch(
            stream.simulate(stream.MOCK_AAU, seed=0, model=replace(stream.AAU, impact_time=150 * u.Myr)), mock_stars
        )[0].max()
        > 1
    )


def test_a_second_stream_needs_no_new_code():
    """A Palomar 5-like cluster: prograde, and much nearer to the disc. Its frame is ICRS turned to face it."""
    ra, dec = np.radians([229.0, -0.11])
    towards = np.array([np.cos(ra) * np.cos(dec), np.sin(ra) * np.cos(dec), np.sin(dec)])
    along = np.array([-np.sin(ra), np.cos(ra), 0]) + np.array([0, 0, 0.75])
    along -= towards * (along @ towards)
    along /= np.linalg.norm(along)
    model = replace(
        stream.AAU, rotation=[towards, along, np.cross(towards, along)], progenitor=(0, 0, 21.0, -3.77, -0.5, -58.6),
        window=(-10, 10), age=3, impact_time=0.4, impact_azimuth=-3,
    )  # fmt: skip
    calm = stream.simulate(None, 24_000, seed=0, model=model)
    core = calm[np.abs(calm["phi1"]) < 1]
    assert [np.median(core[name]) for name in ("phi2", "distance", "pm1")] == pytest.approx([0, 21, -3.77], abs=0.15)
    distance, ratio = mismatch(calm, stream.simulate(None, 24_000, seed=1, model=model, refinement=3))
    assert distance.max() < 0.25
    assert ratio == pytest.approx(1, abs=0.08)
    hit = stream.simulate(stream.Impact(5e7, 0.3, 60, 0, 0.1, 90), seed=0, model=model)
    assert mismatch(hit, calm)[0].max() > 1
    seen = stream.observe(hit, "future_6d", seed=0)
    assert -10 < seen["phi1"].min() < seen["phi1"].max() < 10


def test_impact_takes_quantities_and_wraps_alpha():
    hit = stream.Impact(1e7 * u.Msun, 300 * u.pc, 35_000 * u.m / u.s, -10, 0.1 * u.kpc, np.radians(-110) * u.rad)
    assert hit.theta == pytest.approx(stream.MOCK_AAU.theta)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("mass", -1),
        ("mass", np.nan),
        ("radius", 0),
        ("b", -0.1),
        ("w_par", np.inf),
        ("alpha", 1 * u.kpc),
        ("w_perp", None),
        ("radius", 0.5 * u.pc),
        ("time", -0.2),
        ("phi1", np.nan),
        ("profile", "nfw"),
    ],
)
def test_a_bad_impact_is_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} "):
        replace(stream.MOCK_AAU, **{name: value})


@pytest.mark.parametrize("n_stars", [0, -5, 2.5, 10**9])
def test_a_bad_size_is_named(n_stars):
    with pytest.raises(ValueError, match="n_stars"):
        stream.simulate(stream.MOCK_AAU, n_stars)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"impact_azimuth": 120}, "off the end"),
        ({"impact_time": 5}, "impact_time"),
        ({"impact_time": 3.95}, "pericentre"),
        ({"window": (3, -3)}, "window"),
        ({"rotation": np.ones((3, 3))}, "rotation"),
        ({"age": 0.02, "impact_time": 0.01}, "round the Galaxy"),
    ],
)
def test_an_impossible_stream_is_explained(change, message):
    with pytest.raises(ValueError, match=message):
        stream.simulate(stream.MOCK_AAU, model=replace(stream.AAU, **change))
