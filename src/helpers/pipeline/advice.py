"""What to do about a result that is missing or stale."""

from contextlib import suppress

from helpers.pipeline.contents import book
from helpers.pipeline.results import Result
from helpers.pipeline.run import Run
from helpers.stream.scenarios import SCENARIOS


def _notebook(run: Run, name: str) -> str:
    with suppress(KeyError, ValueError):  # a profile of the user's own may not describe the book
        for job in book.jobs(run, scenarios=[each for each in SCENARIOS if each in name.split("/")]):
            if name in job.writes:
                given = " and ".join(f"{key} = {value!r}" for key, value in job.parameters.items() if value)
                return f"Run notebooks/{job.notebook} with {given}, or `make book PROFILE={run.profile}`."
    siblings = [each.parent.name for each in sorted((run.folder / name).parent.glob("*/current"))]
    return "No notebook of the book makes it" + (f"; beside it there are {', '.join(siblings)}." if siblings else ".")


def to_make(run: Run, name: str) -> str:
    others = [each.name for each in sorted(run.folder.parent.glob("*/")) if each != run.folder]
    having = " or ".join(repr(each) for each in others if Result.find(run.folder.with_name(each), name))
    return _notebook(run, name) + (f" Or use one that exists: set profile = {having}." if having else "")
