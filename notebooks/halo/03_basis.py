# %% [markdown]
# # Moments and the basis
#
# *How can a catalogue be described by numbers that mean something?* A likelihood of every star does not say where its
# information lies. This stage builds two descriptions that do: velocity moments, and a basis function expansion.

# %% tags=["parameters"]
profile = None  # None takes the one that was built last

# %%
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.ticker import LogLocator, NullLocator

from helpers import halo, page, plots
from helpers.pipeline import Run

run = Run(profile)
catalogues = run.load("halo/catalogues/example").read("catalogues", "stars")
stars = np.hstack(catalogues)

# %% [markdown]
# ## Fifteen moments
#
# In each of three shells, take the all-sky mean of $v_r$ and $v_b$, and the three dispersions. They know nothing of
# where on the sky a star is. Here is their mean and their scatter among catalogues, in km/s.

# %%
moments = np.array([halo.moments(each).reshape(3, 5) for each in catalogues])
means, scatters = moments.mean(axis=0), moments.std(axis=0)

# %% tags=["hide-input"]
page.table(
    ["Shell [kpc]", *halo.MOMENT_NAMES],
    [
        [
            f"{halo.EDGES[k]:g} to {halo.EDGES[k + 1]:g}",
            *map("{:.1f} ± {:.1f}".format, means[k], scatters[k], strict=True),
        ]
        for k in range(3)
    ],
)

# %% [markdown]
# ## The expansion
#
# The basis is made of pairs of a density and its potential, $\rho_{n\ell}(r) Y_{\ell m}$ and $\Phi_{n\ell}(r) Y_{\ell m}$.
# The first is an NFW halo; higher $n$ add radial nodes. A density's coefficient is minus the mean of its potential
# over the stars. Weighting the stars by $1$, $v_i$ and $v_i v_j$ gives ten *channels*: the density,
# three of momentum, and six second moments. The density's monopole gives back the stars' profile.

# %%
basis = halo.Basis(l_max=5, n_max=40)
coefficients = basis.coefficients(stars)

r = np.geomspace(halo.EDGES[0], halo.EDGES[-1], 200)
monopole = basis.at(basis.densities, r)[0] @ coefficients[0, 0]

# %% tags=["hide-input"]
edges = np.geomspace(r[0], r[-1], 41)
shares = np.histogram(halo.radii(stars), edges)[0] / stars.shape[1]
density = shares / np.diff(4 / 3 * np.pi * edges**3)
figure, axis = plt.subplots(figsize=(5.6, 3.2))
middles = np.sqrt(edges[1:] * edges[:-1])
axis.loglog(middles, density, "o", color="0.45", ms=3, label="stars, counted")
axis.loglog(r, monopole, label="basis")
axis.set(xlabel="$r$ [kpc]", ylabel="share of the stars per kpc$^3$")
axis.set_xticks(ticks := [30, 40, 60, 90, 120], map(str, ticks))
axis.set_xticks([], minor=True)
axis.legend()
page.show(
    figure,
    "The monopole follows the stars' density (the paper's Figure 4). It rings at "
    "the two ends, where the shell is cut off.",
)

# %% [markdown]
# For maps of the sky, integrate the density and the momentum through the middle shell, at 16 points in each pixel.
# Their ratio is the mean velocity.


# %%
def directions(pixels):
    """Unit vectors (3, n) that cover every pixel evenly."""
    counts = 4 * pixels.rows, 4 * pixels.columns
    up, turn = np.meshgrid(*((2 * np.arange(n) + 1) / n - 1 for n in counts))
    flat = np.sqrt(1 - up**2) * np.exp(1j * np.pi * turn)
    return np.reshape([flat.real, flat.imag, up], (3, -1))


def basis_maps(basis, stars, pixels):
    """`halo.star_maps`, from the expansion up to each degree in turn."""
    r, points = np.linspace(*halo.MAPPED, 201)[1::2], directions(pixels)
    through_shell = (r * r) @ basis.at(basis.densities, r)
    radial = through_shell[:, None].repeat(points.shape[1], axis=1)
    by_degree = basis.fields(basis.coefficients(stars)[:4], radial, points)
    maps = []
    for fields in by_degree.cumsum(axis=0):
        flows = halo.spherical_velocities(np.vstack([points, fields[1:]]))
        density, *momenta = pixels.means(points, np.vstack([fields[0], flows]))
        maps.append([density / density.mean() - 1, *(momenta / density)])
    return np.array(maps)


# %%
pixels = halo.Pixels(10, 20)
counted = halo.star_maps(stars, pixels)
rebuilt = basis_maps(basis, stars, pixels)[-1]

# %% tags=["hide-input"]
page.show(
    plots.sky_grid(
        np.stack([counted, rebuilt, counted - rebuilt], axis=1),
        plots.MAP_LABELS,
        ["stars", "basis", "stars less basis"],
    ),
    "The same expansion on the sky at 60 to 90 kpc (Figure 5). It keeps the wake "
    "and the dipole, and leaves mostly noise.",
)

# %% [markdown]
# ## Is the residual only noise?
#
# Shot noise falls as $N^{-1/2}$, and hardly falls with more harmonics. Structure that the basis lacks would do the opposite.


# %%
def residuals(basis, some):
    """The rms miss of each mean velocity, for each degree."""
    misses = halo.star_maps(some, pixels) - basis_maps(basis, some, pixels)
    return misses[:, 1:].std(axis=(2, 3))


sizes = np.geomspace(20_000, stars.shape[1], 5).astype(int)
by_size = np.array([residuals(basis, stars[:, :n])[-1] for n in sizes])
by_degree = residuals(halo.Basis(l_max=8), stars)
slopes = np.polyfit(np.log(sizes), np.log(by_size), 1)[0]

# %% tags=["hide-input"]
figure, (left, right) = plt.subplots(1, 2, figsize=(7.4, 3.0))
left.loglog(sizes, by_size, "o-", ms=3, label=["$v_r$", "$v_b$", "$v_l$"])
shot_noise = 0.8 * by_size[0].min() * np.sqrt(sizes[0] / sizes)
left.loglog(sizes, shot_noise, **plots.GUIDE, label="$N^{-1/2}$")
right.plot(range(1, len(by_degree)), by_degree[1:], "o-", ms=3)
left.set(xlabel="number of stars, $N$", ylabel="rms residual [km/s]")
right.set(xlabel=r"$\ell_\mathrm{max}$", ylim=(0, None))
for axis in (left.xaxis, left.yaxis):
    axis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
    axis.set_major_formatter("{x:,.0f}")
left.legend()
page.show(
    figure,
    "The residuals of the three mean velocities fall with the number of stars "
    "(left), and level off once the dipole and the wake are in (right). Every "
    "added harmonic also fits a little of the noise.",
)

# %% [markdown]
# ## Answer

# %% tags=["remove-input"]
page.say(
    f"**{coefficients.size:,} coefficients hold the halo's large-scale "
    f"structure.** With {stars.shape[1]:,} stars they miss the mean $v_r$, $v_b$ "
    f"and $v_l$ by {plots.listed(by_size[-1], '.1f')} km/s rms, and those "
    f"residuals go as $N$ to the powers {plots.listed(slopes)}. They are too many "
    "for a likelihood, so the next stage compresses them."
)
