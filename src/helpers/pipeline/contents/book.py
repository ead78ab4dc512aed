"""Which notebooks make the book."""

from collections.abc import Sequence

from helpers.pipeline import studies
from helpers.pipeline.building.jobs import Job, page_sources
from helpers.pipeline.contents import halo_jobs as halo_plan
from helpers.pipeline.contents import stream_jobs as stream_plan
from helpers.pipeline.run import Run


def jobs(run: Run, part: str = "", scenarios: Sequence[str] = (), halodance: str | None = None) -> list[Job]:
    """Of one ``part``, "stream" or "halo". By default, of each that the profile has a table for."""
    parts = [part] if part else [name for name in ("stream", "halo") if name in run.settings]
    for name, option, given in (("stream", "SCENARIOS", scenarios), ("halo", "HALODANCE", halodance)):
        if name in parts and name not in run.settings:
            raise ValueError(f"data/profiles.toml has no table {run.profile}.{name}")
        if given and name not in parts:
            raise ValueError(f"{option} is for the {name} part, which is not being built")
    chapters: list[Job] = []
    reads: tuple[str, ...] = ()
    if "stream" in parts:
        chapters += stream_plan.jobs(run, scenarios)
        reads = (stream_plan.MOCK_DRAWS,)
    if "halo" in parts:
        chapters += halo_plan.jobs(run, halodance)
    parameters, shown = {"profile": run.profile, "parts": parts}, studies.digests(run, "real_streams")
    return [Job("index", "index.py", parameters, page_sources(*parts), shown, reads), *chapters]
