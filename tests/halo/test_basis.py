import numpy as np
import pytest
from gala.potential import scf
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import sph_harm_y

from helpers.halo import sky
from helpers.halo.model import frame
from helpers.halo.summaries.basis import Basis, _solve, channels
from helpers.halo.summaries.harmonics import degrees, harmonics
from helpers.halo.summaries.moments import moments


class Hernquist(Basis):
    def pair(self, r):
        return 1 / (2 * np.pi * r * (1 + r) ** 3), -1 / (1 + r)


@pytest.fixture(scope="module")
def hernquist():
    return Hernquist(3, 7, inner=1e-5, outer=1e6, n_nodes=8000)


@given(st.floats(0, np.pi), st.floats(-np.pi, np.pi))
def test_harmonics_are_scipys(polar, longitude):
    position = 7 * np.array([[np.sin(polar) * np.cos(longitude)], [np.sin(polar) * np.sin(longitude)], [np.cos(polar)]])
    ell = degrees(8)
    m = np.arange(81) - ell * (ell + 1)
    complex_ = np.sqrt(4 * np.pi * np.where(m, 2, 1)) * (-1.0) ** m * sph_harm_y(ell, abs(m), polar, longitude)
    np.testing.assert_allclose(harmonics(position, 8)[:, 0], np.where(m < 0, complex_.imag, complex_.real), atol=1e-9)


def test_eigenvalues_match_a_real_exp_table(reference):
    raw = (reference / "exp_basis" / "SLGridSph.mw.run9mlde").read_bytes()
    l_max, n_max, n_radii, _ = np.frombuffer(raw, "<i4", 4)
    inner, outer, _ = np.frombuffer(raw, "<f8", 3, 16)
    block = np.dtype([("l", "<i4"), ("values", "<f8", n_max), ("functions", "<f8", (n_max, n_radii))])
    theirs = np.frombuffer(raw, block, l_max + 1, 40)["values"]
    r, rho, _, phi = np.loadtxt(reference / "exp_basis" / "ErkalMW.model", skiprows=3).T

    class Tabulated(Basis):
        def pair(self, at):
            return np.exp(np.interp(np.log(at), np.log(r), np.log(rho))), np.interp(np.log(at), np.log(r), phi)

    assert theirs.size == 126
    np.testing.assert_allclose(_solve(Tabulated(l_max, n_max, inner=inner, outer=outer))[0], theirs, rtol=1e-3)


def test_a_hernquist_input_has_the_known_eigenvalues(hernquist):
    ell, n = np.ogrid[:4, :7]
    np.testing.assert_allclose(_solve(hernquist)[0], n * (n + 4 * ell + 3) / 2 + (ell + 1) * (2 * ell + 1), rtol=1e-3)


def test_a_hernquist_input_gives_galas_expansion(hernquist, stars):
    some, points = stars[:, :300].astype(float) / 50, stars[:3, 300:340].astype(float) / 40
    cos, sin = scf.compute_coeffs_discrete(some[:3].T.copy(), np.full(300, 1 / 300), nmax=6, lmax=3, r_s=1.0)
    theirs = scf.SCFPotential(m=1, r_s=1, Snlm=cos, Tnlm=sin)
    for functions, expected in ((hernquist.potentials, theirs.energy), (hernquist.densities, theirs.density)):
        ours = hernquist.fields(hernquist.coefficients(some)[0], hernquist.at(functions, frame.radii(points)), points)
        expected = expected(points).value
        np.testing.assert_allclose(ours.sum(axis=0), expected, atol=1e-3 * np.abs(expected).max())


def test_the_papers_basis_is_biorthogonal_and_starts_from_nfw():
    basis = Basis()
    r = np.geomspace(basis.inner, basis.outer, basis.n_nodes)
    products = np.trapezoid(
        basis.densities[:, :, :, None] * basis.potentials[:, :, None] * (r**3)[:, None, None], np.log(r), axis=1
    )
    np.testing.assert_allclose(4 * np.pi * products, np.broadcast_to(-np.eye(40), products.shape), atol=1e-6)
    ratio = (basis.densities[0, :, 0] * r * (r + 16) ** 2)[r > 5]
    np.testing.assert_allclose(ratio, ratio[0], rtol=0.01)
    assert Basis(5, 30).coefficients(np.full((6, 1), 40.0)).size == 10_800


def test_fast_coefficients_are_the_plain_sums(stars):
    basis, some = Basis(), stars[:, :9000].astype(float)
    weights = np.random.default_rng(0).normal(size=9000)
    radial = basis.at(basis.potentials, frame.radii(some))[degrees(5)]
    plain = -(channels(some) * weights) @ (harmonics(some[:3], 5)[..., None] * radial) / 9000
    np.testing.assert_allclose(basis.coefficients(some, weights), plain.swapaxes(0, 1), atol=1e-9 * np.abs(plain).max())
    with pytest.raises(ValueError, match="reaches only"):
        basis.coefficients(some * 10)


def test_the_expansion_rebuilds_the_stars(stars, functions_of):
    basis, pixels = Basis(), sky.Pixels(6, 8)
    coefficients, r = basis.coefficients(stars), np.linspace(60, 90, 50)
    counted, rebuilt = sky.star_maps(stars, pixels), functions_of("basis").basis_maps(basis, stars, pixels)[-1]
    assert ((counted - rebuilt).std(axis=(1, 2)) < [0.03, 3, 3, 3]).all()
    share = np.trapezoid(4 * np.pi * r * r * (basis.at(basis.densities, r)[0] @ coefficients[0, 0]), r)
    assert share == pytest.approx(frame.within(stars, 60, 90).shape[1] / stars.shape[1], rel=0.02)


def test_moments_are_the_plain_ones(stars):
    v = frame.spherical_velocities(frame.within(stars, 60, 90).astype(float))
    np.testing.assert_allclose(moments(stars)[5:10], [*v.mean(axis=1)[:2], *v.std(axis=1)], rtol=1e-4)
