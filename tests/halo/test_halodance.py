import runpy
from pathlib import Path

import h5py
import numpy as np
import pytest
from astropy.table import Table

from helpers import halo
from helpers.halo import halodance
from helpers.halo.prior import Prior
from helpers.inference.fisher import Realisations
from helpers.inference.likelihood import Likelihood
from helpers.pipeline.recipes import recipe_of_call

SNAPSHOTS = runpy.run_path(str(Path(__file__).with_name("snapshots.py")))


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    folder = tmp_path_factory.mktemp("halo dance")
    SNAPSHOTS["write_suite"](folder, 60, 6, 1500)
    return folder


def test_a_snapshot_is_centred_and_cut_to_the_milky_ways_shell(stars, tmp_path):
    path, shell = tmp_path / "Model_0" / "snapshot_100.hdf5", stars[:, :3000]
    SNAPSHOTS["write_snapshot"](path, halo.FIDUCIAL, shell, np.random.default_rng(0))
    found = halodance.read_halo(path, 0.7e12)
    assert found.shape[1] == pytest.approx(3000, abs=8)
    nearest = np.abs(found[:, :200, None] - shell[:, None]).sum(axis=0).argmin(axis=1)
    assert (np.abs(found[:, :200] - shell[:, nearest]).max(axis=1) < [0.1, 0.1, 0.1, 1, 1, 1]).all()

    with h5py.File(path, "a") as file:
        file.create_group("Parameters").attrs["UnitLength_in_cm"] = 3.0856776e24
        for kind in (1, 2, 3):
            file[f"PartType{kind}/Coordinates"][:] /= 1000
    np.testing.assert_allclose(halodance.read_halo(path, 0.7e12)[:, :50], found[:, :50], atol=1e-3)
    with pytest.raises(ValueError, match="particle IDs"):
        halodance.read_halo(path, 1.2e12)
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(ValueError, match="damaged"):
        halodance.read_halo(path, 0.7e12)


def test_a_real_gadget4_file_is_read_but_is_no_halodance_snapshot(reference):
    path = reference / "gadget4" / "snapshot_004.hdf5"
    (dark,) = halodance.read_particles(path, [1])
    assert dark.states.shape == (6, 32**3) and len(np.unique(dark.ids)) == 32**3
    assert dark.states[:3].max() == pytest.approx(50_000, rel=1e-3)
    # A 50 Mpc/h box holds about 0.26 of the critical density as dark matter.
    assert dark.masses.sum() / 50**3 / 2.775e11 == pytest.approx(0.26, abs=0.01)
    with pytest.raises(ValueError, match="no PartType2"):
        halodance.read_halo(path, 0.7e12)


def test_the_real_tables_give_the_runs_and_their_id_limits(reference):
    models = halodance.read_models(reference / "halodance", "isotropic")
    assert len(models) == 1848
    assert models[5].path.parts[-3:] == ("isotropic_MW_halo", "Model_5", "snapshot_100.hdf5")
    for row in Table.read(reference / "halodance" / "isotropic_snapshot_info_excerpt.csv"):
        assert halodance.last_milky_way_id(1e11 * models[row["index"]].theta[0]) == row["mw_id_limit"]
    theta = np.array([model.theta for model in models])
    assert len(np.unique(theta, axis=0)) == len(theta)  # a run is found by its parameters
    prior = Prior.around(theta)
    assert prior.contains(theta).all()
    assert np.median(prior.sample(np.random.default_rng(0), (4000,))[:, 3]) == pytest.approx(0.75, abs=0.03)


def test_a_cited_id_limit():
    assert halodance.last_milky_way_id(0.857e12) == 930_000  # HaloDance's run 0


def test_a_table_as_a_spreadsheet_saves_it_reads_the_same_or_says_why_not(suite, tmp_path):
    text, path = (suite / "isotropic_sim_info.txt").read_text(), tmp_path / "isotropic_sim_info.txt"
    path.write_bytes(f"{text.upper()}\n,,,,,\n\n".replace("\n", "\r\n").encode("utf-8-sig"))
    found, clean = ([model.theta for model in halodance.read_models(each, "isotropic")] for each in (tmp_path, suite))
    np.testing.assert_array_equal(found, clean)
    for spoilt, cause in (
        (text.replace(",", ";"), "comma-separated"),
        ("", "no runs"),
        (text + "\n99,0,8,9,9,1", "units"),
    ):
        path.write_text(spoilt)
        with pytest.raises(ValueError, match=cause):
            halodance.read_models(tmp_path, "isotropic")
    path.write_text(text)
    with pytest.raises(ValueError, match="holds 0 of the files"):
        halo.HaloDance(tmp_path).splits(halo.FIDUCIAL.theta[:4], np.random.default_rng(0))


def test_a_suite_gives_only_what_it_has(suite):
    source, rng = halo.HaloDance(suite), np.random.default_rng(0)
    (theta,) = source.splits(halo.FIDUCIAL.theta[:4], rng)["example"]
    assert np.unique(source.draw(theta, 1000, rng), axis=1).shape == (6, 1000)
    with pytest.raises(ValueError, match="not the 5,000 needed"):
        source.draw(theta, 5000, rng)
    with pytest.raises(ValueError, match="holds 0 anisotropic runs"):
        source.draw(np.append(theta, [0.4, 0.1]), 1000, rng)


def test_a_changed_snapshot_changes_the_key(suite):
    before = recipe_of_call(halo.HaloDance(suite).draw)
    assert recipe_of_call(halo.HaloDance(suite).draw) == before
    (suite / "isotropic_MW_halo" / "Model_0" / "snapshot_100.hdf5").touch()
    assert recipe_of_call(halo.HaloDance(suite).draw) != before


def test_the_later_stages_run_on_snapshots(suite, run_notebook):
    made = run_notebook("simulation", halodance=str(suite), n_stars=1000)
    assert made.design["n_body"] == ["training", "validation", "test", "example", "radial"]
    runs = [set(map(tuple, made.catalogues[split].read("catalogues", "theta"))) for split in made.design["n_body"][:4]]
    assert sum(map(len, runs)) == len(set().union(*runs)) == 60

    field_level = run_notebook("field_level")
    assert isinstance(field_level.make.source, halo.FieldLikelihood)
    assert list(field_level.peaks) == ["flow matching"]

    summaries = run_notebook("compression").summaries
    assert Realisations.gather(*summaries["joint"]["local"]).shifted.shape == (4, 2, 2, 19)
    splits = summaries["moments"]
    report = Likelihood.fit(made.prior, splits["training"], splits["validation"], 10).diagnose(*splits["test"])
    assert np.corrcoef(report.truth[:, 3], report.medians[:, 3])[0, 1] > 0.9
