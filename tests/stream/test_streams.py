"""Other streams, other Galaxies, and impacts with their own times, places and profiles."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import astropy.coordinates as coord
import astropy.units as u
import gala.coordinates as gc
import gala.potential as gp
import numpy as np
import pytest
from astropy.table import Table, unique
from gala.units import galactic

from helpers import stream, survey
from helpers.dynamics.units import GYR
from helpers.records import from_record, to_record
from helpers.stream.model import routes, sites, spray, streams
from helpers.stream.model.simulator import model_of

GD1, PAL5 = stream.STREAMS["gd1"], stream.STREAMS["pal5"]
SHIPPED = Path(streams.__file__).with_suffix(".toml").read_text()


def values(table):
    return np.array(list(table.itercols()))


def through_json(thing):
    return from_record(json.loads(json.dumps(to_record(thing))))


def with_halo(extra):
    return gp.CCompositePotential(halo=gp.NFWPotential(6e11, 16, units=galactic), extra=extra)


# Streams.


def off_track(model, stars):
    """The stars' phi2, pm1, pm2 and vr, less the simulated stream's at the same phi1."""
    ours = survey.in_window(values(stream.simulate(None, 30_000, seed=0, model=model)), model)
    tracks = [np.polynomial.Polynomial.fit(ours[0], ours[k], 7 if model is GD1 else 4) for k in (1, 3, 4, 5)]
    return stars[1:] - [track(stars[0]) for track in tracks]


@pytest.mark.parametrize(
    ("name", "frame", "n_bins", "limits"),
    [("gd1", gc.GD1Koposov10, 9, [0.16, 0.2, 0.08, 6]), ("pal5", gc.Pal5PriceWhelan18, 8, [0.16, 0.08, 0.08, 6])],
)
def test_a_stream_follows_its_real_members(reference, name, frame, n_bins, limits):
    model = stream.STREAMS[name]
    members = unique(Table.read(reference / "other_streams" / f"{name}_members.fits"), "source_id")
    ra, dec, pmra, pmdec, vr, error = (
        np.ma.filled(members[key].data, np.nan) for key in ("ra", "dec", "pmra", "pmdec", "Vr", "Vr_err")
    )
    seen = coord.SkyCoord(ra * u.deg, dec * u.deg, pm_ra_cosdec=pmra * u.mas / u.yr, pm_dec=pmdec * u.mas / u.yr)
    seen = seen.transform_to(frame())
    vr = np.where((error > 0) & (error < 30), vr, np.nan)
    stars = np.array([seen.phi1.deg, seen.phi2.deg, seen.pm_phi1_cosphi2.value, seen.pm_phi2.value, vr])
    misses, bins = off_track(model, stars), np.digitize(stars[0], np.linspace(*model.window, n_bins + 1))
    medians = np.array([np.nanmedian(misses[:, bins == k + 1], axis=1) for k in range(n_bins)])
    assert (np.sqrt(np.mean(medians**2, axis=0)) < limits).all()


@pytest.mark.parametrize(
    ("model", "medians"),
    [
        (GD1, [(-53.85, -0.26, -13.13, -3.58, 82.7), (-14.28, -0.14, -10.74, -2.57, -181.8)]),
        (PAL5, [(-4.09, -0.27, 3.67, 0.61, -55.8), (4.41, 0.93, 4.08, 1.00, -61.0)]),
    ],
)
def test_check_values_of_the_real_members(model, medians):
    """Medians of phi1, phi2, pm1, pm2 and vr, in two stretches of Bonaca & Price-Whelan's compilation."""
    assert (np.abs(off_track(model, np.transpose(medians))).max(axis=1) < [0.25, 0.25, 0.12, 15]).all()


def test_a_progenitor_that_survives_leaves_a_peak_and_one_that_dissolved_none():
    def contrast(model):
        away = np.abs(stream.simulate(None, 20_000, seed=0, model=model)["phi1"] - model.progenitor[0])
        return np.sum(away < 0.5) / np.sum((away > 2) & (away < 2.5))

    assert contrast(replace(GD1, dissolved=1.0)) < 1 < 2 < contrast(replace(GD1, dissolved=0, final_mass=5e4))


def test_no_star_leaves_a_dissolved_progenitor():
    grid = routes.prepare(GD1)
    born = spray.release(grid, (), 20_000, np.random.default_rng(0)).born
    assert grid.times[born].max() < -GD1.dissolved * GYR


def test_a_users_own_file_needs_no_site_of_impact(tmp_path):
    own = SHIPPED[SHIPPED.index("[pal5]") : SHIPPED.index("impact_time = 0.5 ")].replace("pal5", "mine")
    (tmp_path / "mine.toml").write_text(own, "utf-8-sig")  # as Notepad may save it
    mine = stream.read_streams(tmp_path / "mine.toml")["mine"]
    assert mine == replace(PAL5, impact_time=None, impact_azimuth=None)
    hit = replace(stream.MOCK_AAU, time=0.3, phi1=-4)
    assert np.isfinite(values(stream.simulate(hit, 100, seed=0, model=mine))).all()
    for partial in (stream.MOCK_AAU, replace(hit, phi1=None), replace(hit, time=None)):
        with pytest.raises(ValueError, match="needs its own time"):
            stream.simulate(partial, 100, model=mine)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("dissolved =", "disolved =", r"'gd1' of .*mine.toml.*unknown key disolved"),
        ("age = 3.0", "", "'gd1'.*lacks age"),
        ("mass = 7e4", "mass = 'heavy'", "'gd1'.*mass must be one number"),
        ("[-80.0, 10.0]", "[[-80.0], 10.0]", "window must be finite numbers"),
        ("dissolved = 0.3", "dissolved = 3.5", "dissolved < age"),
        ("final_mass = 1.4e4", "final_mass = 1e4\ndissolved = 1", "one or the other"),
        ("[aau]", "", r"\[name\]"),
        ("[aau]", "[aau", "not a TOML file"),
        (SHIPPED, "", "holds no stream"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_explained(tmp_path, old, new, message):
    (tmp_path / "mine.toml").write_text(SHIPPED.replace(old, new))
    with pytest.raises(ValueError, match=message):
        stream.read_streams(tmp_path / "mine.toml")


def test_a_table_of_an_earlier_release_names_aau():
    old = {
        key: value for key, value in stream.AAU.as_fields().items() if key not in ("final_mass", "dissolved", "galaxy")
    }
    assert model_of(Table(meta={"STREAM": json.dumps(old)}), default=GD1) == stream.AAU


# Galaxies.

POTENTIALS = {
    "v1": lambda: gp.MilkyWayPotential(version="v1", halo={"c": 0.9}),
    "v2": lambda: gp.MilkyWayPotential(version="v2"),
    "Bovy": gp.BovyMWPotential2014,
    "other units": lambda: gp.LogarithmicPotential(220, 1000, q3=0.9, units=[u.pc, u.Gyr, u.Msun, u.rad, u.km / u.s]),
    "a switch": lambda: with_halo(gp.MN3ExponentialDiskPotential(5e10, 2.6, 0.3, sech2_z=False, units=galactic)),
    "a razor": lambda: with_halo(gp.KuzminPotential(5e10, 3, units=galactic)),
    "no halo": lambda: gp.HernquistPotential(1e12, 20, units=galactic),
    "SCF": lambda: gp.SCFPotential(
        1e12, 20, Snlm=np.array([[[1.0]], [[0.05]]]), Tnlm=np.zeros((2, 1, 1)), units=galactic
    ),
    "multipole": lambda: with_halo(gp.MultipolePotential(lmax=2, m=1e9, r_s=0.3, S00=-1, S20=0.1, units=galactic)),
}


@pytest.mark.parametrize("name", POTENTIALS)
def test_a_gala_potential_keeps_its_force_and_can_be_stored(name):
    galaxy = stream.Galaxy(POTENTIALS[name](), lmc=None)
    points = np.random.default_rng(1).normal(scale=15, size=(300, 3))
    theirs = galaxy.potential.acceleration(points.T * u.kpc).to_value("km2 / (s2 kpc)").T
    error = np.linalg.norm(galaxy.acceleration(points) - theirs, axis=1) / np.linalg.norm(theirs, axis=1)
    assert error.max() < 5e-4
    assert len({galaxy, through_json(galaxy), pickle.loads(pickle.dumps(galaxy)), replace(galaxy)}) == 1


def test_galaxies_differ_by_all_that_decides_the_force():
    discs = [gp.MN3ExponentialDiskPotential(5e10, 2.6, 0.3, sech2_z=on, units=galactic) for on in (True, False)]
    galaxies = [stream.Galaxy(with_halo(disc)) for disc in discs]
    galaxies += [stream.Galaxy(), stream.Galaxy(lmc=None), stream.Galaxy(lmc=stream.LMC(mass=1e11))]
    assert len(set(galaxies)) == len({json.dumps(to_record(each)) for each in galaxies}) == len(galaxies)


def test_a_galaxy_is_not_changed_with_the_potential_that_it_was_given():
    potential = with_halo(gp.PlummerPotential(1e10, 1, units=galactic))
    galaxy = stream.Galaxy(potential)
    potential["more"] = gp.PlummerPotential(1e11, 1, units=galactic)
    assert replace(galaxy) == galaxy == stream.Galaxy(galaxy.potential) != stream.Galaxy(potential)


def test_a_table_records_its_galaxy_and_its_hits(tmp_path):
    galaxy = stream.Galaxy(POTENTIALS["v2"](), lmc=stream.LMC(1e11 * u.Msun))
    hits = [stream.MOCK_AAU, replace(stream.MOCK_AAU, time=400 * u.Myr, phi1=-5, profile="hernquist")]
    stream.simulate(hits, 10, seed=0, galaxy=galaxy).write(tmp_path / "stars.fits")
    stars = Table.read(tmp_path / "stars.fits")
    assert model_of(stars) == replace(stream.AAU, galaxy=galaxy)
    assert json.loads(stars.meta["HITS"]) == [
        {"time": None, "phi1": None, "profile": "plummer"},
        {"time": 0.4, "phi1": -5, "profile": "hernquist"},
    ]
    assert through_json(hits) == hits


class Doubled(gp.PlummerPotential):
    m, b = (gp.PotentialParameter(name, physical_type=kind) for name, kind in (("m", "mass"), ("b", "length")))

    def _gradient(self, q, t):
        return 2 * super()._gradient(q, t)


@pytest.mark.parametrize(
    ("potential", "message"),
    [
        (lambda: with_halo(gp.LongMuraliBarPotential(1e10, 3.5, 0.5, 0.5, units=galactic)), "not axisymmetric"),
        (gp.LM10Potential, "not axisymmetric"),
        (lambda: with_halo(gp.PlummerPotential(1e9, 1, origin=[0, 0, 0.2], units=galactic)), "above and below"),
        (
            lambda: gp.TimeInterpolatedPotential(
                gp.HernquistPotential,
                np.linspace(-5e3, 0, 5) * u.Myr,
                m=np.linspace(5e11, 1e12, 5),
                c=9,
                units=galactic,
            ),
            "must be static",
        ),
        (lambda: gp.PlummerPotential(1, 1), "units"),
        (lambda: gp.NullPotential(units=galactic), "pull towards"),
        (lambda: Doubled(1e12, 10, units=galactic), "parameters do not describe"),
    ],
)
def test_a_potential_that_cannot_serve_is_refused(potential, message):
    with pytest.raises(ValueError, match=message):
        stream.Galaxy(potential())


@pytest.mark.parametrize("kind", ["load", "EXPPotential", "CompositePotential"])
def test_a_record_makes_only_galas_simple_potentials(kind):
    record = to_record(stream.Galaxy()) | {"potential": [{"kind": kind, "units": [], "arguments": {}}]}
    with pytest.raises(ValueError, match="not one of gala's"):
        from_record(record)


def test_the_wrong_kind_of_object_is_named():
    with pytest.raises(TypeError, match="galaxy must be"):
        stream.simulate(None, galaxy=POTENTIALS["v2"]())
    with pytest.raises(TypeError, match="model must be"):
        stream.simulate(None, model="gd1")
    with pytest.raises(TypeError, match="impact must be"):
        stream.simulate([stream.MOCK_AAU, None])
    with pytest.raises(TypeError, match="lmc must be"):
        stream.Galaxy(lmc=True)


# Sites.


@pytest.mark.parametrize(("name", "phi1"), [("aau", -11.3), ("gd1", -40), ("pal5", -5)])
def test_a_streams_own_site_is_a_time_and_a_place(name, phi1):
    model = stream.STREAMS[name]
    place = stream.place_of(model)
    assert place == pytest.approx(phi1, abs=0.3)
    assert sites.azimuths(model, model.impact_time, place) == pytest.approx(model.impact_azimuth, abs=0.15)
    timed = replace(stream.MOCK_AAU, time=0.33)
    assert (
        stream.subhaloes_today([timed], model)[:, 0]
        == stream.subhaloes_today([replace(timed, phi1=place)], model)[:, 0]
    ).all()


@pytest.mark.parametrize(("time", "phi1"), [(0.004, -30), (0.21, -55), (0.437, -8), (1.2, -35)])
def test_a_subhalo_that_rides_with_its_stretch_ends_on_the_stream_at_its_phi1(time, phi1):
    today = stream.subhaloes_today([stream.Impact(0, 0.1, 0, 0, 0, 0, time=time, phi1=phi1)], GD1)[:, 0]
    seen = survey.to_sky(today[:, None], GD1)
    assert seen[0, 0] == pytest.approx(phi1, abs=0.1)
    assert (np.abs(off_track(GD1, seen[[0, 1, 3, 4, 5]])[:, 0]) < [0.15, 0.05, 0.03, 2]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [({"phi1": 120}, "off the end"), ({"time": 4.5}, "less than the stream's age"), ({"time": 3.9}, "pericentre")],
)
def test_a_site_that_the_stream_lacks_is_explained(change, message):
    with pytest.raises(ValueError, match=message):
        stream.simulate(replace(stream.MOCK_AAU, **change), 10)


def test_the_order_of_impacts_does_not_matter_and_massless_ones_do_nothing():
    hits = [replace(stream.MOCK_AAU, alpha=alpha, phi1=phi1) for alpha, phi1 in ((0, -12), (90, -4), (200, 5))]
    ghosts = [replace(hits[0], mass=0, profile=profile) for profile in ("plummer", "hernquist")]
    first, second, fewer = (
        values(stream.simulate(each, 2000, seed=0))[1] for each in (hits, ghosts + hits[::-1], hits[:2])
    )
    assert np.median(np.abs(first - second)) < 0.005 < 0.03 < np.median(np.abs(first - fewer))


def test_orbits_meet_at_the_impact():
    hit = replace(stream.MOCK_AAU, phi1=-1, b=0)
    paths = stream.orbits(hit, stream.AAU)
    gaps = np.linalg.norm(paths["subhalo"] - paths["progenitor"], axis=1)
    assert gaps[np.isclose(paths["time"], -0.25)] < 0.5
    assert paths["subhalo"][-1] == pytest.approx(stream.subhaloes_today([hit], stream.AAU)[:, 0][:3], abs=0.01)
    assert paths["lmc"][-1] == pytest.approx(stream.LMC().today[:3])
    assert stream.orbits(None, replace(GD1, galaxy=stream.Galaxy(lmc=None))).keys() == {"time", "progenitor"}
