"""Where the project's files are, and what its profiles may leave out."""

from pathlib import Path
from typing import Any

_INSTALLED = Path(__file__).parents[1] / "project"
#: The notebooks, pages and profiles that came with the package: inside it in a wheel, and about it in a checkout.
PROJECT = _INSTALLED if _INSTALLED.exists() else Path(__file__).parents[3]
_STREAM_DEFAULTS = {
    "batch_size": 512,
    "sizes": {},
    "surrogate_steps": {},
    "trials": {"streams": 1000, "thinned": 400, "mock_draws": 200, "varied": 600, "forecast_draws": 40},
    "own_analysis": {"streams": 20_000, "steps": 1000},
    "refinement": {"rounds": 5, "n_streams": 3000},
}


def project_root() -> Path:
    """The nearest folder, from the working one upwards, that has ``data/profiles.toml``; or else the working one."""
    here = Path.cwd()
    return next((folder for folder in (here, *here.parents) if (folder / "data" / "profiles.toml").exists()), here)


def with_defaults(profile: dict[str, Any]) -> dict[str, Any]:
    """A profile's table, with what it may leave out filled in."""
    for name, default in _STREAM_DEFAULTS.items() if "stream" in profile else ():
        own = profile["stream"].get(name, default)
        profile["stream"][name] = default | own if isinstance(default, dict) else own
    return profile
