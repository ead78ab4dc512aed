"""Reading a user's catalogue."""

import bz2
import gzip
import io
import lzma

import astropy.units as u
import h5py
import numpy as np
import pytest
from astropy.coordinates import FK4, FK5, Angle, SkyCoord
from astropy.io import fits, votable
from astropy.table import MaskedColumn, Table, vstack
from astropy.time import Time
from hypothesis import given
from hypothesis import strategies as st

from helpers import stream
from helpers.stream.members import read_members
from helpers.survey import Nuisances, frames
from helpers.survey.catalog import limits
from helpers.survey.stars import COLUMNS

FIRST_ID = 5040039054071916673  # odd, so that no float can hold it
FORMATS = {"csv": "ascii.csv", "ecsv": "ascii.ecsv", "fits": "fits", "vot": "votable", "tbl": "ipac", "mrt": "mrt"}


@pytest.fixture(scope="module")
def seen(mock_stars):
    return stream.observe(mock_stars, "present_6d", seed=0)


def icrs(stars, sun=frames.SUN):
    """By way of Galactocentric states and astropy, which the reader does not use."""
    x = frames.from_sky(np.array([stars[name] for name in COLUMNS], float), stream.AAU)
    axes = dict(zip(("x", "y", "z", "v_x", "v_y", "v_z"), [*x[:3] * u.kpc, *x[3:] * u.km / u.s], strict=True))
    return SkyCoord(**axes, frame=sun.frame()).icrs


@pytest.fixture(scope="module")
def gaia(seen):
    where, n = icrs(seen), len(seen)
    table = Table({"source_id": FIRST_ID + 2 * np.arange(n), "ra": where.ra.deg, "dec": where.dec.deg})
    table["pmra"], table["pmdec"] = where.pm_ra_cosdec.value, where.pm_dec.value
    table["pmra_error"], table["pmdec_error"], table["pmra_pmdec_corr"] = 0.3, 0.1, 0.4
    table["vel_calib"], table["vel_calib_std"] = seen["vr"].value, seen["vr_error"].value.astype(float)
    table["distance"] = seen["distance"].value
    for name, rows in (("distance", slice(None, None, 3)), ("pmra", 1), ("ra", [])):
        table[name] = MaskedColumn(table[name], mask=np.zeros(n, bool))
        table[name].mask[rows] = True
    return table


@pytest.fixture
def read(tmp_path):
    def write_and_read(content, name="members.csv", **options):
        path = tmp_path / name
        if isinstance(content, Table):
            path.write_bytes(saved(content, path.suffix[1:]))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return stream.read_catalog(path, **options)

    return write_and_read


def saved(table, suffix, **options):
    file = io.BytesIO() if suffix in ("fits", "vot") else io.StringIO()
    table.write(file, format=FORMATS[suffix], **options)
    return file.getvalue() if suffix in ("fits", "vot") else file.getvalue().encode()


def renamed(table, **names):
    table = table.copy()
    table.rename_columns([*names], [*names.values()])
    return table


def with_columns(table, **columns):
    table = table.copy()
    for name, column in columns.items():
        table[name] = np.full(len(table), column) if np.isscalar(column) else column
    return table


def without(table, *names):
    return table[[name for name in table.colnames if name not in names]]


def places(table):
    return SkyCoord(np.array(table["ra"]), np.array(table["dec"]), unit="deg")


def as_text(table, delimiter=","):
    rows = [table.colnames, *(["" if cell is np.ma.masked else str(cell) for cell in row] for row in table)]
    return "".join(delimiter.join(row) + "\n" for row in rows)


def assert_same(found, expected, within=1e-6):
    assert found.colnames == expected.colnames
    if "source_id" in expected.colnames:
        assert found["source_id"].tolist() == expected["source_id"].tolist()
    for name in set(expected.colnames) - {"row", "source_id"}:
        ours, theirs = (each[name].filled(np.nan).value for each in (found, expected))
        assert ours == pytest.approx(theirs, rel=1e-6, abs=within, nan_ok=True)


@pytest.mark.parametrize("suffix", FORMATS)
def test_icrs_comes_back_in_the_streams_frame_from_every_format(read, gaia, seen, suffix):
    found = read(gaia, f"a b; $(c).{suffix}")
    assert found["source_id"].tolist() == [str(FIRST_ID + 2 * k) for k in range(len(seen))]
    assert np.flatnonzero(found["pm2"].mask).tolist() == [1]
    assert found["distance"].mask.sum() == 32
    for name in COLUMNS:
        assert found[name].unit == seen[name].unit
        assert np.abs(found[name].data - seen[name].value).max() < 1e-4


def test_covariances_turn_as_scattered_motions_do(read, gaia):
    noise = np.random.default_rng(0).multivariate_normal([0, 0], [[0.09, 0.012], [0.012, 0.01]], 20_000)
    copies = gaia[np.zeros(len(noise), int)]
    copies["source_id"] += np.arange(len(noise))
    copies["pmra"] += noise[:, 0]
    copies["pmdec"] += noise[:, 1]
    found = read(copies, "copies.fits")
    assert (found["pm1"].std(), found["pm2"].std()) == pytest.approx(
        (found["pm1_error"][0], found["pm2_error"][0]), 0.02
    )
    assert np.corrcoef(found["pm1"], found["pm2"])[0, 1] == pytest.approx(found["pm1_pm2_corr"][0], abs=0.02)


def test_an_observed_table_saved_as_csv_gives_the_same_posterior(read, seen):
    estimator = stream.load_estimator("present_6d")
    before, after = (estimator.posterior(each).log_prob(stream.MOCK_AAU) for each in (seen, read(seen)))
    assert after == pytest.approx(before, abs=0.01)


SAVED_AS = {
    "semicolons and decimal commas": lambda t: as_text(t, ";").replace(".", ","),
    "a byte-order mark and CRLF": lambda t: "\ufeff" + as_text(t).replace("\n", "\r\n"),
    "padding and a commented header": lambda t: "#" + as_text(t, " ,  "),
    "blank rows": lambda t: as_text(t).replace("\n", "\n,,,\n\n"),
    "a title that names columns": lambda t: "Members with ra and dec\n# from ra, dec, and more\n" + as_text(t, "\t"),
    "capitals": lambda t: as_text(t).upper(),
    "a row of units": lambda t: as_text(t).replace("\n", "\n,deg,deg,mas/yr,mas.yr-1,,,,km/s,,kpc\n", 1),
    "spaces and nan": lambda t: as_text(t).replace(",,", ",nan,").replace(",\n", ",-999\n").replace(",", "   "),
    "a typeset minus": lambda t: as_text(t).replace("-", "\N{MINUS SIGN}"),
    "gzip": lambda t: gzip.compress(as_text(t).encode()),
    "bzip2 of FITS": lambda t: bz2.compress(saved(t, "fits")),
    "xz of a VOTable": lambda t: lzma.compress(saved(t, "vot")),
    "a binary VOTable": lambda t: saved(t, "vot", tabledata_format="binary2"),
    "Excel's UTF-16": lambda t: as_text(t, "\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": lambda t: as_text(renamed(t, ra="RA (°)", dec="Dec (°)")).encode("cp1252"),
    "a note in another encoding": lambda t: as_text(with_columns(t, note="星、")).encode("shift_jis"),
    "spaces before units": lambda t: as_text(renamed(t, ra="ra [deg]", dec="dec (deg)").filled(np.nan), " "),
    "a Markdown table": lambda t: "```\n" + "".join(f"|{row}|\n" for row in as_text(t, "|").splitlines()) + "```\n",
    "old Mac line ends": lambda t: as_text(t).replace("\n", "\r"),
    "no last line end": lambda t: as_text(t).rstrip(),
    "ECSV with nulls": lambda t: saved(t, "ecsv").replace(b'""', b"null"),
    "ECSV with masks beside": lambda t: saved(t, "ecsv", serialize_method="data_mask"),
    "FITS with masks beside": lambda t: saved(t, "fits", serialize_method="data_mask"),
    "NumPy's fill value": lambda t: as_text(t.filled()),
    "a fill value in single precision": lambda t: saved(
        with_columns(t, distance=t["distance"].astype("f4").filled(-9999.9)), "fits"
    ),
    "pandas' index and floats": lambda t: t.to_pandas().to_csv(),
    "TOPCAT's ruled text": lambda t: "+--+\n" + "".join(f"| {row} |\n+--+\n" for row in as_text(t, " | ").splitlines()),
    "numbers as text in FITS": lambda t: saved(with_columns(t, vel_calib=t["vel_calib"].astype(str)), "fits"),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, gaia, way):
    assert_same(read(SAVED_AS[way](gaia)), read(gaia))


def test_units_and_names_of_ones_own(read, gaia):
    theirs = gaia.copy()
    theirs["distance"] *= 1000
    theirs["vel_calib"] *= 1000
    theirs["vel_calib_std"] *= 1000
    theirs.rename_columns(["distance", "vel_calib", "vel_calib_std"], ["D (pc)", "V helio [m/s]", "dv"])
    found = read(as_text(theirs), columns={"distance": "d", "vr": "V helio", "vr_error": "dv"})
    assert_same(found, read(gaia))
    assert found.meta["READ_AS"]["distance"] == "column 'D', in pc"


def test_rows_that_are_left_out_are_listed(read, gaia):
    more = gaia[[*range(len(gaia)), 0, 1, 2]]
    more["ra"].mask[-2] = True
    more["ra"][-1] += 40
    found = read(more)
    assert len(found) == len(gaia)
    assert found.meta["LEFT_OUT"] == {"listed before": [98], "no position": [99], "outside the window in phi1": [100]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("ra,dec\n", "no rows"),
        ("x,y\n1,2\n", "no columns ra and dec.*begins 'x,y'"),
        ("ra,dec\n19,1,-26,2\n", "line 2 has 4 values.*decimal comma"),
        ("ra dec vr\n19.1 -26.2\n", "line 2 has 2 values.*needs a mark"),
        ("ra;dec;distance\n19.1;-26.2;21,900\n", "'21,900'.*one decimal mark"),
        ("ra,dec\n19.1,-26.2\n16:42.2,-26.2\n", "line 3 has '16:42.2' in column 'ra'"),
        ('ra,dec,note\n19.1,-26.2,"odd\n19.2,-26.3,\n', "quote after line 1 is not closed"),
        ("ra,RA,dec\n19.1,19.2,-26.2\n", "'ra' and 'RA' could each be ra"),
        ("ra,dec,pmra\n19.1,-26.2,0.1\n", "'pmra' but no pmdec"),
        ("ra,dec,vr [kpc]\n19.1,-26.2,-110\n", "'vr' is in 'kpc'"),
        ("ra,dec,vr,vr_error\n19.1,-26.2,-110,-1\n", "line 2 has an impossible 'vr_error'"),
        ("ra,dec,member\n19.1,-26.2,2\n", "neither a probability of membership nor"),
        ("ra,dec,member\n19.1,-26.2,0\n", "marks none of its stars as a member"),
        (b"PK\3\4", "a workbook.*save the table as CSV"),
        (bytes(range(256)), "binary format"),
    ],
)
def test_an_ambiguous_file_is_refused_with_its_cause(read, text, message):
    with pytest.raises(ValueError, match=f"members.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize("suffix", FORMATS)
def test_too_many_rows_are_refused(read, gaia, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MOST_ROWS", len(gaia) - 1)
    with pytest.raises(ValueError, match="more than 95 rows"):
        read(gaia, f"many.{suffix}")


@given(st.text('ra,dec;\t \n"#19.-[]', max_size=60))
def test_any_text_is_read_or_refused_plainly(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("ra,dec\n19.1,-26.2\n" + text)
    try:
        found = stream.read_catalog(path)
    except ValueError as error:
        assert str(error).startswith(str(path))
    else:
        assert found["row"][0] == 2


def scaled(table, **factors):
    table = Table(table, meta={}, copy=True)
    for name, factor in factors.items():
        table[name] = table[name].value * factor
    return table


def without_reflex(table, gaia, *names):
    corrected, table = icrs(table, stream.Sun(velocity=(0, 0, 0))), gaia.copy()
    new = {"pmra": corrected.pm_ra_cosdec, "pmdec": corrected.pm_dec, "vel_calib": corrected.radial_velocity}
    for name in names:
        table[name] = new[name].value
    return table


SLIPS = {
    "in parsecs": lambda seen, _: scaled(seen, distance=1000, distance_error=1000),
    "moduli": lambda seen, _: Table(
        [seen["phi1"], seen["phi2"], 5 * np.log10(seen["distance"].value) + 10], names=COLUMNS[:3]
    ),
    "phi1 seems to run the wrong way, as": lambda seen, _: scaled(seen, phi1=-1, pm1=-1),
    "phi1 seems to run the wrong way": lambda seen, _: scaled(seen, phi1=-1)["phi1", "phi2"],
    "velocities seem to be corrected": lambda seen, gaia: without_reflex(seen, gaia, "vel_calib"),
    "motions seem to be corrected": lambda seen, gaia: without_reflex(seen, gaia, "pmra", "pmdec"),
    "velocities.*reflex.*also.*motions.*reflex": lambda seen, gaia: without_reflex(
        seen, gaia, "vel_calib", "pmra", "pmdec"
    ),
    "galstreams' frames also have another origin": lambda seen, _: with_columns(
        scaled(seen, pm1=-1), phi1=0.46 - seen["phi1"].value
    ),
    "in m/s": lambda seen, _: scaled(seen, vr=1000, vr_error=1000),
    "'vel_calib' is something else.*vr=": lambda _, gaia: scaled(gaia, vel_calib=-3),
    "another stream's, or": lambda _, gaia: scaled(gaia, ra=6),
    "another stream's stars": lambda _, gaia: scaled(gaia, dec=1.5),
}


@pytest.mark.parametrize("cause", SLIPS)
def test_a_slip_is_refused_with_its_likely_cause(read, seen, gaia, cause):
    with pytest.raises(ValueError, match=cause):
        read(SLIPS[cause](seen, gaia))


NAMED_AS = {
    "VizieR": {"source_id": "Source", "ra": "RA_ICRS", "dec": "DE_ICRS", "pmra": "pmRA", "pmdec": "pmDE"}
    | {"pmra_error": "e_pmRA", "pmdec_error": "e_pmDE", "pmra_pmdec_corr": "pmRApmDEcor"}
    | {"vel_calib": "HRV", "vel_calib_std": "e_HRV", "distance": "Dist"},
    "DESI": {"ra": "TARGET_RA", "dec": "TARGET_DEC", "vel_calib": "VRAD", "vel_calib_std": "VRAD_ERR"},
    "a paper": {"ra": "RA (J2000)", "dec": "Dec (J2000) [deg]", "vel_calib": "V_helio", "vel_calib_std": "sigma_V"}
    | {"distance": "D (kpc)", "pmra": "pmra [mas yr$^{-1}$]"},
    "units as suffixes": {
        "ra": "ra_deg",
        "vel_calib": "vlos_kms",
        "vel_calib_std": "vlos_err_kms",
        "distance": "d_kpc",
    },
    "Greek": {"pmra": "μ\u03b1*", "pmdec": "μδ", "vel_calib": "v_hel", "vel_calib_std": "\u03c3_v"},
    "TOPCAT's match": {"ra": "ra_1", "dec": "dec_1", "vel_calib": "Vrad", "vel_calib_std": "std_Vrad"},
}


@pytest.mark.parametrize("way", NAMED_AS)
def test_other_names_read_as_the_usual_ones(read, gaia, way):
    found = read(renamed(gaia, **NAMED_AS[way]))
    assert_same(found, read(gaia))
    assert found.meta["UNUSED"] == []


def test_an_inverse_variance_gives_the_error(read, gaia):
    assert_same(read(with_columns(without(gaia, "pmra_error"), PMRA_IVAR=0.3**-2)), read(gaia))


def test_galas_names_for_the_proper_motions(read, seen):
    found = read(renamed(seen, pm1="pm_phi1_cosphi2", pm2="pm_phi2", pm1_error="pm_phi1_err", pm2_error="pm_phi2_err"))
    for name in ("pm1", "pm2", "pm1_error", "pm2_error"):
        assert found[name].value.data == pytest.approx(seen[name].value, rel=1e-5)


@pytest.mark.parametrize("suffix", ["vot", "ecsv"])
def test_ucds_name_columns_whose_names_do_not(read, gaia, suffix):
    theirs = renamed(gaia, ra="c1", dec="c2", vel_calib="c3", vel_calib_std="c3_err")
    for name, ucd in {"c1": "pos.eq.ra;meta.main", "c2": "pos.eq.dec", "c3": "spect.dopplerVeloc.opt"}.items():
        theirs[name].meta["ucd"] = ucd
    assert_same(read(theirs, f"members.{suffix}"), read(gaia))


@pytest.mark.parametrize(
    ("names", "advice", "off"),
    [
        ({"vel_calib": "rv_best"}, {"vr": "rv_best"}, "vr"),
        ({"vel_calib": "speed [km/s]"}, {"vr": "speed"}, "vr"),
        ({"vel_calib_std": "dRV"}, {"vr_error": "dRV"}, "vr_error"),
        ({"vel_calib_std": "err"}, {"vr_error": "err"}, "vr_error"),
        ({"distance": "phot_dist"}, {"distance": "phot_dist"}, "distance"),
        ({"pmra_pmdec_corr": "corr_pmra_pmdec"}, {"pmra_pmdec_corr": "corr_pmra_pmdec"}, "pmra_pmdec_corr"),
    ],
)
def test_a_column_that_looks_useful_stops_the_run_with_what_to_give(read, gaia, names, advice, off):
    ((quantity, name),) = advice.items()
    gaia = with_columns(gaia, distance_error=2.0) if quantity == "vr_error" else gaia
    theirs = renamed(gaia, **names)
    with pytest.raises(ValueError, match=f'{name}.*looks like.*"{quantity}={name}".*"{off}=", in columns='):
        read(theirs)
    errors = {"vr_error": "vel_calib_std"} if quantity == "vr" else {}
    assert_same(read(theirs, columns=advice | errors), read(gaia))
    assert set(names.values()) <= set(read(theirs, columns={off: None}).meta["UNUSED"])


@pytest.mark.parametrize(
    ("table", "kind"),
    [
        (lambda t: renamed(t, pmra="pmx", pmdec="pmy"), "proper motion"),
        (lambda t: with_columns(t, prob=0.9), "membership"),
        (
            lambda t: with_columns(renamed(t, vel_calib="v_s5"), rv=np.where(np.arange(96) < 3, -110, np.nan)),
            "velocity",
        ),
    ],
)
def test_no_kind_of_measurement_is_passed_over_in_silence(read, gaia, table, kind):
    with pytest.raises(ValueError, match=f"looks like a {kind}"):
        read(table(gaia))


@pytest.mark.parametrize(("quantity", "gone"), [("vr", "vr"), ("pm1", "pm"), ("pmra", "pm"), ("distance", "distance")])
def test_a_quantity_can_be_switched_off(read, gaia, quantity, gone):
    kept = [name for name in read(gaia).colnames if not name.startswith(gone)]
    assert read(gaia, columns={quantity: ""}).colnames == kept


@pytest.mark.parametrize("suffix", ["csv", "ecsv", "fits", "vot"])
@pytest.mark.filterwarnings("ignore:.*Implicitly generating an ID")  # in writing the VOTable
def test_columns_that_are_not_used_are_listed_and_block_nothing(read, gaia, suffix):
    rng, plain = np.random.default_rng(0), renamed(without(gaia, "distance"), vel_calib="Vhel", vel_calib_std="e_Vhel")
    extras = {
        "RV": MaskedColumn(np.full(96, -110.0), mask=np.arange(96) > 2),
        "_r": rng.uniform(0, 600, 96) * u.arcmin,
        "Dist": rng.uniform(2000, 9000, 96) * u.pc,
        "dist": places(gaia).separation(SkyCoord(10, -45, unit="deg")).deg,
        "distance": places(gaia).separation(places(gaia)[0]).arcsec,
        "moon_dist": rng.uniform(15, 30, 96),
        "distance_gspphot": rng.uniform(2000, 9000, 96),
        "vbroad": np.full(96, 8.0) * u.km / u.s,
        "E(B-V)": np.full(96, 0.02),
        "has_rvs": np.full(96, False),
        "prob_star": np.full(96, 0.3),
        "G": np.full(96, "faint"),
        "phi1": np.full(96, "?"),
    }
    if suffix in ("ecsv", "fits"):
        extras |= {"observed": Time(58372.0 + np.arange(96), format="mjd"), "spectrum": np.ones((96, 3))}
    found = read(with_columns(plain, **extras), f"members.{suffix}")
    assert_same(found, read(plain))
    assert found.meta["UNUSED"] == list(extras)


@pytest.mark.parametrize("suffix", ["ecsv", "vot", "tbl", "mrt"])
def test_a_bad_cell_matters_only_in_a_column_that_is_used(read, gaia, suffix):
    spoilt = saved(with_columns(gaia, snr=77777), suffix).replace(b"77777", b"7oops")
    assert_same(read(spoilt), read(gaia))


def sexagesimal(table, **style):
    ra, dec = (Angle(np.array(table[name]), u.deg) for name in ("ra", "dec"))
    return with_columns(table, ra=ra.to_string(u.hour, precision=4, **style), dec=dec.to_string(precision=3, **style))


def in_parts(table):
    (hours, minutes, seconds), (_, degrees, arcmin, arcsec) = places(table).ra.hms, places(table).dec.signed_dms
    parts = {"RAh": hours.astype(int), "RAm": minutes.astype(int), "RAs": seconds.round(4), "DE-": "-"}
    parts |= {"DEd": degrees.astype(int), "DEm": arcmin.astype(int), "DEs": arcsec.round(3)}
    return with_columns(without(table, "ra", "dec"), **parts)


def in_frame(table, frame, longitude="ra", latitude="dec"):
    where = places(table).transform_to(frame).spherical
    return with_columns(without(table, "ra", "dec"), **{longitude: where.lon.deg, latitude: where.lat.deg})


def as_skycoord(table, frame):
    return with_columns(without(table, "ra", "dec"), position=places(table).transform_to(frame))


def with_coosys(table):
    frame = b'<COOSYS ID="old" system="eq_FK4" equinox="B1950"/><TABLE>'
    return saved(in_frame(table, FK4), "vot").replace(b"<TABLE>", frame)


PLACED_AS = {
    "colons": lambda t: as_text(sexagesimal(t, sep=":")),
    "spaces": lambda t: saved(sexagesimal(t, sep=" ", pad=True), "vot"),
    "letters": lambda t: saved(sexagesimal(t), "fits"),
    "a journal's parts": lambda t: saved(as_skycoord(t, "icrs"), "mrt"),
    "VizieR's tabs": lambda t: (
        "#\n#Coosys\tJ2000:\teq_FK5 J2000\n#Column\tRAJ2000\t(A11)\tRight ascension\n\n"
        + as_text(renamed(sexagesimal(t, sep=" ", pad=True), ra="RAJ2000", dec="DEJ2000"), "\t").replace(
            "\n", '\n \t"h:m:s"\t"d:m:s"\tmas/yr\tmas/yr\n-----\t---\t---\n', 1
        )
    ),
    "those parts in CSV": lambda t: as_text(in_parts(t)),
    "decimal hours": lambda t: as_text(renamed(scaled(t, ra=1 / 15), ra="RA (h)")),
    "a SkyCoord in ECSV": lambda t: saved(as_skycoord(t, "icrs"), "ecsv"),
    "a SkyCoord of B1950 in FITS": lambda t: saved(as_skycoord(t, FK4), "fits"),
    "a SkyCoord of J1980 in ECSV": lambda t: saved(as_skycoord(t, FK5(equinox="J1980")), "ecsv"),
    "Galactic": lambda t: as_text(in_frame(t, "galactic", "GLON", "GLAT")),
    "B1950 by name": lambda t: as_text(in_frame(t, FK4, "RA1950", "DE1950")),
    "B1950 in brackets": lambda t: as_text(in_frame(t, FK4, "RA (B1950)", "Dec (B1950)")),
    "B1950 in a comment": lambda t: "# Positions are B1950\n" + as_text(in_frame(t, FK4)),
    "B1950 in a FITS header": lambda t: saved(Table(in_frame(t, FK4), meta={"EQUINOX": 1950.0}), "fits"),
    "B1950 in a COOSYS": with_coosys,
}


@pytest.mark.parametrize("way", PLACED_AS)
def test_positions_in_any_form_are_the_same_places(read, gaia, way):
    assert_same(read(PLACED_AS[way](gaia)), read(gaia), within=2e-4)


def test_b1950_with_no_label_is_told_from_the_track(read, gaia):
    old = in_frame(gaia, FK4)
    with pytest.raises(ValueError, match=r'seem to be B1950.*"ra_b1950=ra dec_b1950=dec".*"ra=ra dec=dec"'):
        read(old)
    assert_same(read(old, columns={"ra_b1950": "ra", "dec_b1950": "dec"}), read(gaia), within=2e-4)
    as_they_are = read(old, columns={"ra": "ra", "dec": "dec"})
    assert np.median(as_they_are["phi2"].data.data) < np.median(read(gaia)["phi2"].data.data) - 0.4


def test_galactic_proper_motions(read, gaia, seen):
    where = icrs(seen).galactic
    found = read(Table({"l": where.l.deg, "b": where.b.deg, "pm_l_cosb": where.pm_l_cosb, "pm_b": where.pm_b}))
    for name in ("phi1", "phi2", "pm1", "pm2"):
        assert found[name].value.data == pytest.approx(seen[name].value, abs=1e-4)


def as_one_file(tables, suffix):
    file = io.BytesIO()
    if suffix == "fits":
        fits.HDUList([fits.PrimaryHDU(), *map(fits.table_to_hdu, tables)]).writeto(file)
    else:
        whole = votable.from_table(tables[0])
        whole.resources.extend(votable.from_table(each).resources[0] for each in tables[1:])
        whole.to_xml(file)
    return file.getvalue()


@pytest.mark.parametrize("suffix", ["fits", "vot"])
def test_of_several_tables_the_one_with_stars_is_read(read, gaia, suffix):
    references = Table({"Ref": [1], "BibCode": ["2021ApJ...911..149L"]})
    assert_same(read(as_one_file([references, gaia[:0], gaia, references], suffix)), read(gaia))
    two = as_one_file([gaia[:40], references, gaia[40:]], suffix)
    assert_same(read(two, index=1), read(gaia[40:]))
    with pytest.raises(ValueError, match=r"2 tables of stars.*give an index from 0 to 1"):
        read(two)


@pytest.mark.parametrize("ids", ["exact", "rounded", "absent"])
def test_a_star_listed_twice_keeps_its_best_measurements(read, gaia, ids):
    first = with_columns(gaia, vel_calib=gaia["vel_calib"] + 5, vel_calib_std=90.0)
    second = with_columns(gaia, dec=gaia["dec"] + 1.5 / 3600, pmra=0.0 * gaia["pmra"] + 0.5, pmra_error=2.0)
    second["distance"].mask = True
    both = vstack([first, second])
    if ids != "exact":
        both = with_columns(both, source_id="5.04004E+18" if ids == "rounded" else "")
    found = read(both)
    assert found.meta["LEFT_OUT"] == {"listed before": list(range(98, 194))}
    assert_same(without(found, "source_id"), without(read(gaia), "source_id"))


def test_close_stars_with_ids_of_their_own_are_both_kept(read, gaia):
    neighbours = with_columns(gaia, source_id=gaia["source_id"] + 1000, dec=gaia["dec"] + 1 / 3600)
    assert len(read(vstack([gaia, neighbours]))) == 2 * len(gaia)


@pytest.mark.parametrize(
    ("value", "error"), [(0, 300), (0, 0), (0, 2), (-99, -99), (-99.9, 2), (999.99, 1), (-9999, -1), (1e20, 1e20)]
)
def test_placeholders_are_missing_values(read, gaia, value, error):
    theirs, unmeasured = gaia.copy(), np.arange(96) % 3 > 0
    theirs["vel_calib"][unmeasured], theirs["vel_calib_std"][unmeasured] = value, error
    found = read(theirs)
    assert found["vr"].mask.tolist() == found["vr_error"].mask.tolist() == unmeasured.tolist()
    assert len(read_members(found, stream.AAU, Nuisances()).rows) == 96


def test_a_true_velocity_of_minus_99_is_kept(read, gaia):
    theirs = with_columns(gaia, vel_calib=gaia["vel_calib"].round())
    theirs["vel_calib"][np.abs(theirs["vel_calib"] + 99).argsort()[:2]] = -99
    assert read(theirs)["vr"].count() == 96


def test_values_with_huge_errors_make_no_strays_of_the_rest(seen):
    table, unmeasured = Table(seen, copy=True), np.arange(96) % 3 > 0
    table["vr"][unmeasured], table["vr_error"][unmeasured] = 0, 300
    assert len(read_members(table, stream.AAU, Nuisances()).rows) == 96


@pytest.mark.parametrize(
    ("name", "yes", "no"),
    [
        ("p_mem", 0.9, 0.02),
        ("Pmemb", 95, 3),
        ("member", True, False),
        ("Mem", "Y", "N"),
        ("Mem", "M", ""),
        ("mem", "", 0),
    ],
)
def test_stars_marked_as_not_members_are_left_out(read, gaia, name, yes, no):
    field = with_columns(gaia[np.arange(300) % 96], source_id=np.arange(300), vel_calib=40.0)
    both = with_columns(vstack([gaia, field]), **{name: [yes] * 96 + [no] * 300})
    found = read(both)
    assert_same(without(found, "membership"), read(gaia))
    assert found.meta["LEFT_OUT"] == {"not a member": list(range(98, 398))}


CUT_SHORT = {
    **{suffix: lambda t, suffix=suffix: saved(t, suffix)[:-3000] for suffix in ("fits", "vot")},
    **{suffix: lambda t, suffix=suffix: saved(t, suffix)[:-40] for suffix in ("csv", "ecsv", "tbl", "mrt")},
    "in a FITS header": lambda t: saved(t, "fits")[:4000],
    "in an ECSV header": lambda t: saved(t, "ecsv")[:200],
    "in the last number": lambda t: as_text(with_columns(t, distance=[f"{20 + k / 99:.2f}" for k in range(96)]))[:-4],
    "gzip": lambda t: gzip.compress(saved(t, "csv"))[:-99],
    "by VizieR": lambda t: as_text(t, "\t") + "\n#INFO\tQUERY_STATUS=OVERFLOW\ttruncated result\n",
    "by the archive": lambda t: saved(t, "vot").replace(
        b"</TABLE>", b'</TABLE><INFO name="QUERY_STATUS" value="OVERFLOW"/>'
    ),
}


@pytest.mark.parametrize("way", CUT_SHORT)
def test_a_file_cut_short_is_refused_by_name(read, gaia, way):
    with pytest.raises(ValueError, match=r"download: .*cut (it )?short"):
        read(CUT_SHORT[way](gaia), "download")


OVER_A_LIMIT = {
    "more than 1 MB": lambda: gzip.compress(b"x" * 1_000_001),
    "a line of more than": lambda: "ra,dec\n" + "1" * 300_000,
    "a run of 2,000 spaces": lambda: "ra,dec" + " " * 50_000 + "\n19.1,-26.2\n",
    "more than 1,000 rows": lambda: "ra,dec\n19.1,-26.2" + "\n" * 1001,
    "more than 1,000 columns": lambda: "ra,dec" + ",x" * 2000 + "\n19.1,-26.2\n",
    "more than 1,000 rows, counting": lambda: saved(
        Table({"ra": np.zeros(1001), "dec": np.zeros(1001)}), "vot", tabledata_format="binary"
    ),
}


@pytest.mark.parametrize("limit", OVER_A_LIMIT)
def test_a_file_over_a_limit_is_refused(read, monkeypatch, limit):
    monkeypatch.setattr(limits, "MOST_BYTES", 1_000_000)
    monkeypatch.setattr(limits, "MOST_ROWS", 1000)
    with pytest.raises(ValueError, match=limit):
        read(OVER_A_LIMIT[limit]())


@pytest.mark.parametrize("suffix", ["csv", "ecsv", "fits", "vot"])
def test_a_file_at_the_limit_on_rows_is_read(read, gaia, monkeypatch, suffix):
    monkeypatch.setattr(limits, "MOST_ROWS", len(gaia))
    assert len(read(gaia, f"many.{suffix}")) == len(gaia)


def test_a_published_compilation_with_repeats(reference):
    path = reference / "other_streams" / "aau_members.fits"
    found, theirs = stream.read_catalog(path), Table.read(path)
    theirs = theirs[np.isin(theirs["source_id"].astype(str), found["source_id"])].filled(np.nan)
    assert len(found) == len(set(theirs["source_id"]))
    assert found["distance"].count() == 18
    best = [np.fmin.reduce(theirs["Vr_err"][theirs["source_id"] == int(each)]) for each in found["source_id"]]
    assert found["vr_error"].filled(np.nan).value == pytest.approx(best, nan_ok=True)


def test_the_authors_layout_of_several_streams(tmp_path, seen):
    with h5py.File(path := tmp_path / "data.0.hdf5", "w") as file:
        file.update({name.replace("distance", "dist"): seen[name].value for name in COLUMNS}, ptr=[0, 40, len(seen)])
    assert stream.read_catalog(path, index=1)["distance"].tolist() == seen["distance"][40:].tolist()
    with pytest.raises(ValueError, match="2 streams; give an index from 0 to 1"):
        stream.read_catalog(path)


def test_the_real_members_and_the_authors_file(reference):
    path = reference / "li2021" / "aau_members_full.fits"
    full, theirs = stream.read_catalog(path), Table.read(path)
    printed = stream.read_catalog(reference / "li2021" / "table1.csv")
    assert len(full) + sum(map(len, full.meta["LEFT_OUT"].values())) == 96
    assert "distance" not in full.colnames
    assert np.abs(full["phi1"].value - theirs["phi1"][full["row"] - 1]).max() < 1e-3
    full.sort("source_id")
    printed.sort("source_id")
    assert printed["source_id"].tolist() == full["source_id"].tolist()
    assert np.abs(printed["vr_error"] - full["vr_error"]).max() < 0.01
    assert 20 < np.ma.median(stream.read_catalog(reference / "li2021" / "table2.csv")["distance"].data) < 24
    assert len(stream.read_catalog(reference / "authors_format_stream.hdf5")) > 9000
