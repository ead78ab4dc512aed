# %% [markdown]
# # The front page's animation
#
# *What does a fly-by look like?* Today's stars are followed back to before the
# impact, and drawn from a point that moves with the stretch that was hit. This
# notebook writes `book/flyby.gif`, and stores no other result.

# %% tags=["parameters"]
seed = 0
n_stars = 15_000
gif = None  # where to write it; None is the book's own

# %%
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter

from helpers import page, stream, survey
from helpers.dynamics import GYR, G
from helpers.pipeline import Run

impact, model = stream.MOCK_AAU, stream.AAU
stars = stream.simulate(impact, n_stars, seed, model=model)
today = survey.from_sky(np.array(list(stars.itercols())), model)
paths = stream.orbits(impact, model, n_times=round(1000 * model.age) + 1)
subhalo, lmc = paths["subhalo"][::-1], paths["lmc"][::-1]  # a row for each Myr ago

# %% [markdown]
# A leapfrog takes the stars back, a million years at a time. It leaves out the
# progenitor, which has little mass left by then.


# %%
def lmc_pull(offsets):
    r = np.linalg.norm(offsets, axis=-1, keepdims=True)
    cloud = model.galaxy.lmc
    return G * cloud.mass * offsets / (r * (r + cloud.radius) ** 2)


def acceleration(positions, ago):
    offsets = subhalo[ago] - positions
    softened2 = (offsets**2).sum(axis=1, keepdims=True) + impact.radius**2
    tide = lmc_pull(lmc[ago] - positions) - lmc_pull(lmc[ago])
    kick = G * impact.mass * offsets / softened2**1.5
    return model.galaxy.acceleration(positions) + tide + kick


hit, step = round(1000 * model.impact_time), -GYR / 1000
positions, velocities, history = today[:3].T, today[3:].T, {}
for ago in range(hit + 91):
    kick = step * acceleration(positions, ago)
    if ago % 10 == 0 or ago == hit:
        history[ago] = positions
    velocities = velocities + (kick if ago else kick / 2)
    positions = positions + step * velocities

# %% [markdown]
# Each frame is centred on the stars that the subhalo came nearest to, and turned
# so that the stream lies along it.

# %%
distances = np.linalg.norm(history[hit] - subhalo[hit], axis=1)
followed = distances.argsort()[: n_stars // 30]
times, frames = sorted(history, reverse=True), []
for ago in times:
    points, (here, before) = history[ago], paths["progenitor"][[-1 - ago, -2 - ago]]
    centre, pole = points[followed].mean(axis=0), np.cross(before, here)
    pole /= np.linalg.norm(pole)
    along = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)[2][0]
    along *= np.sign(np.cross(centre, along) @ pole)
    axes = np.array([along, pole - (pole @ along) * along])
    frames.append((np.vstack([points, subhalo[ago]]) - centre) @ axes.T)
frames = np.array(frames)

# %% tags=["hide-input"]
BLUE, ORANGE, TRAIL, HELD = (
    "#0072B2",
    "#D55E00",
    8,
    12,
)  # the last two are in frames
figure, axis = plt.subplots(figsize=(7.4, 2.9), dpi=100)
(dots,) = axis.plot([], [], "o", color=BLUE, markersize=1.3, alpha=0.7, mew=0)
(trail,) = axis.plot([], [], color=ORANGE, linewidth=0.8, linestyle=":")
disc = plt.Circle((0, 0), impact.radius, color=ORANGE, alpha=0.55, linewidth=0)
name = f"a dark subhalo of {impact.mass / 1e6:g} million suns"
axis.legend([axis.add_patch(disc)], [name], loc="lower right")
axis.set(xlim=(-5.5, 5.5), ylim=(-1.7, 1.7), aspect="equal")
axis.set(xlabel="along the stream [kpc]", ylabel="out of its plane [kpc]")


def draw(k):
    dots.set_data(*frames[k, :-1].T)
    trail.set_data(*frames[max(k - TRAIL, 0) : k + 1, -1].T)
    disc.set_center(frames[k, -1])
    axis.set_title(f"{times[k]} million years ago" if times[k] else "today")


order = [*range(len(times)), *[len(times) - 1] * HELD]
path = gif or Run("full").root / "book" / "flyby.gif"
FuncAnimation(figure, draw, order).save(path, PillowWriter(fps=8), dpi=100)
page.show(figure, "The last frame.")

# %% [markdown]
# ## Answer
#
# The subhalo is gone within a few frames. The stars hardly move while it passes,
# and the kink grows afterwards, from the velocities that it left them with.
