"""A stream's released stars, integrated again by gala's adaptive integrator, with none of the simulator's shortcuts.

Run as a script, it prints the table of the manual's page on the simulator, from more stars than the tests take.
"""

from dataclasses import replace

import gala.dynamics as gd
import gala.integrate as gi
import gala.potential as gp
import numpy as np
import pytest

from helpers import stream, survey
from helpers.dynamics.units import GYR, G
from helpers.stream.model import grid, routes, sites, spray
from helpers.stream.model.galaxy import gravity

GALAXIES = {"paper": stream.Galaxy(), "gala": stream.Galaxy(gp.MilkyWayPotential(version="v2"), lmc=None)}
GD1 = replace(stream.STREAMS["gd1"], galaxy=GALAXIES["gala"])
HITS = {
    "Hernquist": [stream.Impact(2e7, 0.1, 150, 50, 0.05, 30, time=0.5, phi1=-30, profile="hernquist")],
    "1 pc, Plummer": [stream.Impact(3e6, 0.001, 200, 50, 0, 30, time=0.3, phi1=-25)],
    "1 pc, Hernquist": [stream.Impact(3e6, 0.001, 200, 50, 0, 30, time=0.3, phi1=-25, profile="hernquist")],
    "four impacts": [
        stream.Impact(1e7, 0.2, 150, 50, 0.05, 30, time=0.6, phi1=-30),
        stream.Impact(2e7, 0.3, -80, 20, 0.2, 200, time=0.35, phi1=-10),
        stream.Impact(1e7, 0.05, 220, -90, 0.1, 110, time=0.35, phi1=-15, profile="hernquist"),
        stream.Impact(5e6, 0.02, 120, 0, 0.03, 300, time=0.1, phi1=-24),
    ],
}


def on_orbit(*state, **changes):
    """A stream whose progenitor has this Galactocentric state, in a frame that follows it across the sky."""
    icrs = replace(stream.AAU, rotation=np.eye(3))
    ra, dec = np.radians(survey.to_sky(np.c_[[*state]], icrs)[:2, 0])
    # The stream runs along its velocity, which is not the proper motion that the moving Sun sees.
    along = survey.to_sky(np.c_[[*state]], icrs, stream.Sun(velocity=(0, 0, 0)))[3:5, 0]
    towards = np.array([np.cos(ra) * np.cos(dec), np.sin(ra) * np.cos(dec), np.sin(dec)])
    east = np.array([-np.sin(ra), np.cos(ra), 0])
    ahead = along @ [east, np.cross(towards, east)] / np.hypot(*along)
    model = replace(stream.AAU, rotation=[towards, ahead, np.cross(towards, ahead)], window=(-15, 15), **changes)
    return replace(model, progenitor=survey.to_sky(np.c_[[*state]], model)[:, 0])


AWKWARD = {
    "inclined by 3 deg": on_orbit(15, 0, 0.3, 30, 230, 10, age=2),
    "pericentre of 1.5 kpc": on_orbit(2, 0, 10, -20, 55, 10, age=0.6, release_spread=0.02),
    "in the disc today": on_orbit(16, 0, 0.2, 30, 150, 180, age=2),
}


def _towards(offset, mass, radius, profile):
    r = np.sqrt((offset**2).sum(axis=0) + 1e-20)
    return G * mass * offset / (r * (r + radius) ** 2 if profile == "hernquist" else (r**2 + radius**2) ** 1.5)


def _milky_way(galaxy):
    """gala's own force, where the Galaxy has a gala potential."""
    if galaxy.potential is None:
        return lambda positions: galaxy.acceleration(positions.T).T
    factor = -galaxy.potential.units["acceleration"].to("km2 / (s2 kpc)")
    # The public method spends a hundred times as long on units.
    return lambda positions: factor * galaxy.potential._gradient(np.ascontiguousarray(positions), np.zeros(1))


def _integrate(model, subhaloes, states, start, end):
    """The columns are the subhaloes, the progenitor, and then any stars."""
    milky_way, lmc, k = _milky_way(model.galaxy), gravity(model.galaxy)[1], len(subhaloes)

    def derivative(time, w):
        acceleration = milky_way(w[:3])
        if lmc.mass > 0:
            where = lmc.positions(np.array([time])).T
            acceleration += _towards(where - w[:3], lmc.mass, lmc.radius, "hernquist")
            acceleration -= _towards(where, lmc.mass, lmc.radius, "hernquist")
        if w.shape[1] > k:
            for j, each in enumerate(subhaloes):
                acceleration[:, k:] += _towards(w[:3, [j]] - w[:3, k:], each.mass, each.radius, each.profile)
            mass = np.interp(-time / GYR, [model.dissolved, model.age], [model.final_mass, model.mass])
            acceleration[:, k + 1 :] += _towards(w[:3, [k]] - w[:3, k + 1 :], mass, model.radius, "plummer")
        return np.vstack([w[3:], acceleration])

    integrator = gi.DOPRI853Integrator(derivative, atol=1e-7, rtol=1e-7, nsteps=10**6)
    orbit = integrator(gd.PhaseSpacePosition(states[:3], states[3:]), t=np.array([start, end]))
    return orbit.w().reshape(6, 2, -1)[:, -1]


def both_ways(model, impacts, n_stars, seed=0, refinement=1.0):
    """The same stars' observables (6, n): the simulator's, and gala's.

    gala rewinds the subhaloes and the progenitor for itself. Each star leaves its progenitor at the same time, and
    with the same offset, as it left the simulator's.
    """
    stage, subhaloes = routes.prepare(model, 0.0, refinement), [sites.subhalo(each, model) for each in impacts]
    released = spray.release(stage, subhaloes, n_stars, np.random.default_rng(seed))
    offsets, births = released.offsets(stage.field.step), stage.times[released.born]

    today = [_integrate(model, [each], each.state[:, None], each.time, 0.0)[:, 0] for each in subhaloes]
    states, time = np.column_stack([*today, grid.progenitor_today(model)]), 0.0
    for birth in np.unique(births):
        states, time = _integrate(model, subhaloes, states, time, birth), birth
        states = np.hstack([states, (states[:, len(subhaloes)] + offsets[births == birth]).T])
    theirs = _integrate(model, subhaloes, states, time, 0.0)[:, len(subhaloes) + 1 :]
    ours = spray.finish(stage, released.stars, released.born, released.bodies)
    return survey.to_sky(ours.astype(float), model), survey.to_sky(theirs, model)


def offsets(model, *streams):
    """Stars' offsets (5, n) from the track of the stream with no impact, in its widths; NaN beyond the window."""
    quiet = survey.in_window(np.array(list(stream.simulate(None, 6000, seed=1, model=model).itercols())), model)
    low, high = np.quantile(quiet[0], [0.005, 0.995])
    tracks = [np.polynomial.Polynomial.fit(quiet[0], row, 12) for row in quiet[1:]]

    def residuals(stars):
        inside = (low < stars[0]) & (stars[0] < high)
        return np.where(inside, stars[1:] - [track(stars[0]) for track in tracks], np.nan)

    widths = np.diff(np.nanquantile(residuals(quiet), [0.16, 0.84], axis=1), axis=0).T / 2
    return [residuals(stars) / widths for stars in streams]


def compare(model, impacts, n_stars):
    """The median and the 90th percentile of the stars' distances from gala's, across the track and in widths, and the
    ratio of the two streams' median offsets from the track. Each is that of the worst of the five observables.
    """
    ours, theirs = offsets(model, *both_ways(model, impacts, n_stars))
    seen = np.isfinite(ours + theirs).all(axis=0)
    assert seen.mean() > 0.4
    ours, theirs = ours[:, seen], theirs[:, seen]
    ratios = np.median(np.abs(ours), axis=1) / np.median(np.abs(theirs), axis=1)
    return *np.quantile(np.abs(ours - theirs), [0.5, 0.9], axis=1).max(axis=1), ratios[np.abs(ratios - 1).argmax()]


def assert_close(model, impacts, most=0.15):
    typical, _, ratio = compare(model, impacts, 250)
    assert typical < most
    assert ratio == pytest.approx(1, abs=0.25)  # a close pass by the progenitor sends a few stars apart


@pytest.mark.parametrize("galaxy", GALAXIES)
@pytest.mark.parametrize("name", stream.STREAMS)
def test_each_stream_is_right_on_the_fitted_force(name, galaxy):
    model = replace(stream.STREAMS[name], galaxy=GALAXIES[galaxy], age=1.5)
    assert routes.prepare(model).field.fitted
    assert_close(model, [])


@pytest.mark.parametrize("name", HITS)
def test_impacts(name):
    model = replace(GD1, age=1.5)
    assert_close(model, HITS[name], most=0.3 if len(HITS[name]) > 1 else 0.15)
    hit, quiet = (np.array(list(stream.simulate(each, 2000, 0, model=model).itercols())) for each in (HITS[name], None))
    effect = np.nanmax(np.abs(np.subtract(*offsets(model, hit, quiet))), axis=0, initial=0)
    assert np.quantile(effect, 0.9) > 1  # there is something to get wrong


SLOW_AND_HEAVY = replace(stream.AAU, age=1.5), stream.Impact(6e7, 0.15, 25, 20, 0.3, 70)


@pytest.mark.parametrize(("refinement", "share"), [(1.0, 0.05), (2.0, 0.02)])
def test_a_slow_and_heavy_subhalo(refinement, share):
    """The default step misses such a stream by half its width. That is little of the effect, and it converges."""
    model, hit = SLOW_AND_HEAVY
    made = *both_ways(model, [hit], 60, 0, refinement), both_ways(model, [], 60, 0, refinement)[0]
    ours, theirs, quiet = (survey.from_sky(stars, model) for stars in made)
    error, effect = (np.linalg.norm((ours - other).reshape(2, 3, -1), axis=1) for other in (theirs, quiet))
    assert np.median(effect[0]) > 0.5  # kpc: there is something to get wrong
    assert np.median(error / effect) < share


@pytest.mark.parametrize(("name", "fitted"), list(zip(AWKWARD, (False, False, True), strict=True)))
def test_an_awkward_orbit_takes_a_route_that_is_right(name, fitted):
    model = replace(AWKWARD[name], age=min(AWKWARD[name].age, 1.2))
    assert routes.prepare(model).field.fitted == fitted
    assert_close(model, [])


def test_an_impact_on_the_direct_route():
    hit = stream.Impact(2e7, 0.1, 100, 20, 0.05, 40, time=0.2, phi1=2, profile="hernquist")
    assert_close(replace(AWKWARD["inclined by 3 deg"], age=1.2), [hit])


def test_a_plunge_through_the_centre_is_refused():
    with pytest.raises(ValueError, match=r"pericentre of .* too small"):
        stream.simulate(None, model=on_orbit(0.01, 0, 3, 0, 1, 0, galaxy=GALAXIES["gala"]))


def test_a_stream_that_wraps_has_no_sites():
    model = on_orbit(0, 7, 6, -150, 0, 130, mass=2e7, age=8)
    with pytest.raises(ValueError, match="wrapped"):
        stream.simulate(replace(stream.MOCK_AAU, time=0.3, phi1=2), model=model)


if __name__ == "__main__":
    rows = [
        (f"{name}, {key}", replace(model, galaxy=galaxy), [])
        for name, model in stream.STREAMS.items()
        for key, galaxy in GALAXIES.items()
    ]
    rows += [(name, GD1, impacts) for name, impacts in HITS.items()]
    rows.append(("slow and heavy", SLOW_AND_HEAVY[0], SLOW_AND_HEAVY[1:]))
    rows += [(name, model, []) for name, model in AWKWARD.items()]
    for name, model, impacts in rows:
        figures = " | ".join(f"{value:.2f}" for value in compare(model, impacts, 1000))
        print(f"| {name} | {'fitted' if routes.prepare(model).field.fitted else 'direct'} | {figures} |")
