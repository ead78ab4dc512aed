"""The front page's animation. ``python -m helpers.stream.flyby book/flyby.gif`` makes it again."""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.animation import FuncAnimation, PillowWriter

from helpers.dynamics.units import GYR, Array
from helpers.stream.model import spray
from helpers.stream.model.grid import prepare
from helpers.stream.model.impact import MOCK_AAU, Impact, subhalo
from helpers.stream.model.streams import AAU, Stream

_STARS, _BEFORE = 15_000, 0.09  # the second is in Gyr before the impact
_TRAIL, _HELD = 8, 12  # in frames
_REACH, _HEIGHT = 5.5, 1.7  # kpc


def _frames(impact: Impact, model: Stream) -> tuple[Array, Array]:
    """Myr ago, and positions (times, stars + 1, 2) along the stream and out of its plane; the subhalo is last."""
    grid, body = prepare(model), subhalo(impact, model)
    states = spray.spray(grid, body, _STARS, np.random.default_rng(0)).astype(float)
    stars, path = spray.histories(grid, body, states)
    hit = int(np.abs(grid.times - body.time).argmin())
    followed = np.linalg.norm(stars[hit] - path[hit], axis=1).argsort()[: _STARS // 30]
    shown = np.flatnonzero(grid.times > body.time - _BEFORE * GYR)
    frames = []
    for node in shown:
        centre = stars[node, followed].mean(axis=0)
        pole = np.cross(stars[node - 1].mean(axis=0), stars[node].mean(axis=0))
        pole /= np.linalg.norm(pole)
        along = np.linalg.svd(stars[node] - stars[node].mean(axis=0), full_matrices=False)[2][0]
        along *= np.sign(np.cross(centre, along) @ pole)
        axes = np.array([along, pole - (pole @ along) * along])
        frames.append((np.vstack([stars[node], path[node]]) - centre) @ axes.T)
    return -1000 * grid.times[shown] / GYR, np.array(frames)


def animate(path: Path, impact: Impact = MOCK_AAU, model: Stream = AAU) -> None:
    ago, frames = _frames(impact, model)
    plt.style.use(Path(__file__).parents[1] / "plots" / "book.mplstyle")
    figure, axis = plt.subplots(figsize=(7.4, 2.9), dpi=100)
    (stars,) = axis.plot([], [], "o", color="#0072B2", markersize=1.3, alpha=0.7, markeredgewidth=0)
    (trail,) = axis.plot([], [], color="#D55E00", linewidth=0.8, linestyle=":")
    body = axis.add_patch(disc := plt.Circle((0, 0), impact.radius, color="#D55E00", alpha=0.55, linewidth=0))
    axis.legend([body], [f"a dark subhalo of {impact.mass / 1e6:g} million suns"], loc="lower right")
    axis.set(xlim=(-_REACH, _REACH), ylim=(-_HEIGHT, _HEIGHT), aspect="equal")
    axis.set(xlabel="along the stream [kpc]", ylabel="out of its plane [kpc]")

    def draw(frame: int) -> list:
        stars.set_data(*frames[frame, :-1].T)
        trail.set_data(*frames[max(frame - _TRAIL, 0) : frame + 1, -1].T)
        disc.set_center(frames[frame, -1])
        axis.set_title(f"{ago[frame]:.0f} million years ago" if frame < len(ago) - 1 else "today")
        return []

    order = [*range(len(ago)), *[len(ago) - 1] * _HELD]
    FuncAnimation(figure, draw, order).save(path, PillowWriter(fps=8), dpi=100)


if __name__ == "__main__":
    animate(Path(sys.argv[1]))
