from dataclasses import replace

import astropy.coordinates as coord
import astropy.units as u
import numpy as np
import pytest
from astropy.table import QTable, Table

from helpers import stream
from helpers.stream.scenarios import SURVEYS
from helpers.survey import photometry


@pytest.mark.parametrize(
    ("scenario", "size", "limit"), [("present_6d", 96, 19.8), ("future_2d", 4096, 25.25), ("future_6d", 396, 21)]
)
def test_samples_have_the_papers_size_and_depth(mock_stars, scenario, size, limit):
    seen = stream.observe(mock_stars, scenario, seed=0)
    assert len(set(zip(seen["phi1"], seen["phi2"], strict=True))) == len(seen) == size
    assert limit - 0.2 < seen["r"].max() <= limit
    assert -20 < seen["phi1"].min() < seen["phi1"].max() < 12
    assert (seen.as_array() == stream.observe(mock_stars, scenario, seed=0).as_array()).all()
    assert set(seen["phi1"]) != set(stream.observe(mock_stars, scenario, seed=1)["phi1"])


def test_ideal_scenarios_keep_the_window_untouched(mock_stars):
    inside = mock_stars[(mock_stars["phi1"] > -20) & (mock_stars["phi1"] < 12)]
    assert 9_500 < len(inside) < 11_500
    for scenario, columns in [("ideal_6d", 6), ("ideal_5d", 5), ("ideal_3d", 3), ("ideal_2d", 2)]:
        assert (stream.observe(mock_stars, scenario).as_array() == inside[inside.colnames[:columns]].as_array()).all()


def test_the_combined_samples_share_no_star(mock_stars):
    seen = stream.observe(mock_stars, "future_combined", seed=0)
    assert len(set(zip(seen["phi1"], seen["phi2"], strict=True))) == 4096 + 396
    assert (seen["vr"].mask == (seen["survey"] == "future_2d")).all()


@pytest.mark.parametrize("scenario", ["present_6d", "future_6d"])
def test_noise_is_as_large_as_its_stated_errors(scenario):
    truth = np.tile(np.array([stream.AAU.progenitor]).T, 40_000)
    sample = SURVEYS[scenario].measure(truth, stream.AAU, np.random.default_rng(0))
    pulls = (sample.values - truth)[3:] / sample.errors[3:]
    assert pulls.std(axis=1) == pytest.approx(1, abs=0.015)
    assert (sample.values[2] / truth[2]).std() == pytest.approx(0.1, rel=0.02)
    assert sample.errors[2] == pytest.approx(0.1 * sample.values[2])
    assert np.mean(pulls[0] * pulls[1]) == pytest.approx(sample.pm_correlation.mean(), abs=0.015)
    assert (sample.values[:2] == truth[:2]).all()


@pytest.mark.parametrize("phi1", [-19, 0, 11])
def test_proper_motion_errors_rotate_back_to_gaias(phi1):
    sample = SURVEYS["present_6d"].measure(
        np.array([[phi1, 0.7, 22, 0, 0, 0.0]]).T, stream.AAU, np.random.default_rng(0)
    )
    (first, second), correlation = sample.errors[3:5, 0], sample.pm_correlation[0]
    covariance = np.outer([first, second], [first, second]) * np.array([[1, correlation], [correlation, 1]])
    # Carry unit motions along phi1 and phi2 to ICRS with astropy.
    motions = coord.ICRS(
        [phi1] * 2 * u.deg,
        [0.7] * 2 * u.deg,
        [1, 1] * u.kpc,
        [1, 0] * u.mas / u.yr,
        [0, 1] * u.mas / u.yr,
        [0, 0] * u.km / u.s,
    )
    icrs = coord.ICRS(motions.cartesian.transform(np.transpose(stream.AAU.rotation)))
    jacobian = np.array([icrs.pm_ra_cosdec.to_value("mas/yr"), icrs.pm_dec.to_value("mas/yr")])
    expected = np.diag(photometry.gaia_dr3_errors(*sample.magnitudes)[:, 0] ** 2)
    assert jacobian @ covariance @ jacobian.T == pytest.approx(expected, abs=1e-4 * float(expected.max()))


def test_error_models():
    r = np.array([19.0])
    assert photometry.gaia_dr3_errors(r + photometry.colour(r, 16.8), r)[:, 0] == pytest.approx([0.29, 0.25], abs=0.01)
    assert photometry.s5_errors(r, r) == pytest.approx(2.829, abs=1e-3)
    assert photometry.s5_errors(r, np.array([14.8])) == photometry.S5_FLOOR
    assert photometry.fourmost_errors(np.array([24.31]), np.array([24.31])) == pytest.approx(1.98 + 211.5 / 2)


def test_luminosity_function_scales_the_samples():
    counts = photometry.number_brighter(np.array([19.8, 21, 23.5, 25.25]), 16.8)
    assert [96 * counts[1] / counts[0], 2000 * counts[3] / counts[2]] == pytest.approx([457, 4491], rel=0.04)


def test_population_is_the_isochrones(reference):
    mass, g, r = np.loadtxt(reference / "photometry" / "dartmouth_decam.iso", usecols=(1, 6, 7)).T
    assert photometry.summarise_isochrone(mass, g, r, photometry.POPULATION[:, 0]) == pytest.approx(
        photometry.POPULATION, abs=6e-4
    )


def test_magnitudes_resemble_the_authors(reference, mock_stars):
    theirs = Table.read(reference / "photometry" / "paper_mock_magnitudes.csv")["decam_r"]
    ours = stream.observe(mock_stars, "future_6d", seed=0)["r"]
    assert np.percentile(ours, [25, 50, 75]) == pytest.approx(np.percentile(theirs, [25, 50, 75]), abs=0.2)


def test_tables_as_users_hold_them(mock_stars, tmp_path):
    expected = stream.observe(mock_stars, "future_6d", seed=0)
    converted = QTable(mock_stars)
    converted["distance"], converted["phi1"] = (
        converted["distance"].to(u.pc),
        coord.Longitude(converted["phi1"]).to(u.rad),
    )
    for suffix in ("fits", "ecsv", "csv"):
        mock_stars.write(tmp_path / f"stars.{suffix}")
    for table in (converted, *(Table.read(path) for path in tmp_path.iterdir())):
        seen = stream.observe(table, "future_6d", seed=0)
        for name in expected.colnames:
            assert seen[name].value == pytest.approx(expected[name].value)


def test_bad_input_is_named(mock_stars):
    def spoilt(name, column):
        table = mock_stars.copy()
        table.replace_column(name, column)
        return table

    cases = {
        "no column 'vr'": mock_stars[mock_stars.colnames[:5]],
        "'pm2' is NaN.*row 7": spoilt("pm2", np.where(np.arange(12_000) == 7, np.nan, 1)),
        "'vr' is NaN, infinite or blank": spoilt("vr", np.ma.masked_greater(mock_stars["vr"], -100)),
        "'distance' is in s": spoilt("distance", np.ones(12_000) * u.s),
        "'phi2' must hold one number": spoilt("phi2", ["north"] * 12_000),
        "no star has phi1": spoilt("phi1", np.full(12_000, 90.0)),
    }
    for message, table in cases.items():
        with pytest.raises(ValueError, match=message):
            stream.observe(table, "future_6d")
    with pytest.raises(ValueError, match=r"unknown scenario 'lsst'.*future_2d"):
        stream.observe(mock_stars, "lsst")


def test_a_survey_of_ones_own(mock_stars):
    survey = stream.Survey("mine", ("vr", "phi2", "phi1"), n_stars=50, r_limit=19, spectrograph="S5")
    assert stream.observe(mock_stars, survey).colnames == ["phi1", "phi2", "vr", "vr_error", "g", "r"]
    for name, value in {"columns": ("vr",), "n_stars": 0, "r_limit": None, "spectrograph": "DESI"}.items():
        with pytest.raises(ValueError, match=name):
            replace(survey, **{name: value})
