# %% [markdown]
# # Moments and the basis
#
# *How can a catalogue be described by numbers that mean something?* A likelihood of every star does not say where its
# information lies. This stage builds two descriptions that do: velocity moments, and a basis function expansion.

# %% tags=["parameters"]
profile = "laptop"

# %% tags=["hide-cell"]
import numpy as np

from helpers import page
from helpers.halo import datasets, sky
from helpers.halo.model import frame
from helpers.halo.summaries import moments
from helpers.halo.summaries.basis import nfw_basis
from helpers.pipeline.run import Run
from helpers.plots import halo_style, haloes

run = Run(profile)
catalogues = datasets.load_split(run, "example")[1]
stars = np.hstack(catalogues)

# %% [markdown]
# ## Fifteen moments
#
# In each of three shells, take the all-sky mean of $v_r$ and $v_b$, and the three dispersions. They know nothing of
# where on the sky a star is. Here is their mean and their scatter among catalogues, in km/s.

# %%
each = np.array([moments.moments(catalogue) for catalogue in catalogues])
means, scatters = each.mean(axis=0).reshape(3, 5), each.std(axis=0).reshape(3, 5)

# %% tags=["hide-input"]
page.table(
    ["Shell [kpc]", *moments.NAMES],
    [
        [
            f"{r:g} to {r + 30:g}",
            *map("{:.1f} ± {:.1f}".format, mean, scatter, strict=True),
        ]
        for r, mean, scatter in zip(frame.EDGES, means, scatters, strict=False)
    ],
)

# %% [markdown]
# ## The expansion
#
# The basis is made of pairs of a density and its potential, $\rho_{n\ell}(r) Y_{\ell m}$ and $\Phi_{n\ell}(r) Y_{\ell m}$.
# The first is an NFW halo; higher $n$ add radial nodes. A density's coefficient is minus the mean of its potential
# over the stars. Weighting the stars by $1$, $v_i$ and $v_i v_j$ gives ten *channels*: the density,
# three of momentum, and six second moments.

# %%
basis = nfw_basis(l_max=5, n_max=40)
coefficients = basis.coefficients(stars)

r = np.geomspace(frame.INNER, frame.OUTER, 200)
pixels = sky.Pixels(10, 20)
counted = sky.star_maps(stars, pixels)
rebuilt = sky.basis_maps(basis, coefficients, pixels)

# %% tags=["hide-input"]
page.show(
    haloes.density_profile(stars, r, sky.profile(basis, coefficients, r)),
    "The monopole follows the stars' density (the paper's Figure 4). It rings at the two ends, where the shell is cut off.",
)
page.show(
    haloes.grid(
        np.stack([counted, rebuilt, counted - rebuilt], axis=1),
        halo_style.FIELDS,
        ["stars", "basis", "stars less basis"],
    ),
    "The same expansion on the sky at 60 to 90 kpc (Figure 5). It keeps the wake and the dipole, and leaves mostly noise.",
)

# %% [markdown]
# ## Is the residual only noise?
#
# Shot noise falls as $N^{-1/2}$, and hardly falls with more harmonics. Structure that the basis lacks would do the opposite.


# %%
def residual(some, basis, l_max=None):
    rebuilt = sky.basis_maps(basis, basis.coefficients(some), pixels, l_max)
    return (sky.star_maps(some, pixels) - rebuilt)[1:].std(axis=(1, 2))


sizes = np.geomspace(20_000, stars.shape[1], 5).astype(int)
by_size = np.array([residual(stars[:, :n], basis) for n in sizes])
degrees = np.arange(1, 9)
by_degree = np.array([residual(stars, nfw_basis(l_max=8), ell) for ell in degrees])

# %% tags=["hide-input"]
page.show(
    haloes.residuals(sizes, by_size, degrees, by_degree),
    "The residuals of the three mean velocities fall with the number of stars (left), and level off once the dipole and "
    "the wake are in (right). Every added harmonic also fits a little of the noise.",
)

# %% tags=["remove-cell"]
page.quote(
    n_coefficients=coefficients.size,
    n_stars=stars.shape[1],
    residuals=halo_style.listed(by_size[-1], ".1f"),
    slopes=halo_style.listed(np.polyfit(np.log(sizes), np.log(by_size), 1)[0]),
)

# %% [markdown]
# ## Answer
#
# **{glue:text}`n_coefficients:,` coefficients hold the halo's large-scale structure.** With {glue:text}`n_stars:,` stars they miss
# the mean $v_r$, $v_b$ and $v_l$ by {glue:text}`residuals` km/s rms, and those residuals go as $N$ to the powers
# {glue:text}`slopes`. They are too many for a likelihood, so the next stage compresses them.
