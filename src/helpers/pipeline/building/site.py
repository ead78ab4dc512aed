"""Render the prose and the executed notebooks into the site."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import nbformat

from helpers.files import read_json, write_json
from helpers.pipeline.building.download import downloadable
from helpers.pipeline.building.jobs import Job
from helpers.pipeline.building.ownership import STAMP, replace_site
from helpers.pipeline.building.scheduler import BuildError
from helpers.pipeline.building.staging import Staging, prose
from helpers.pipeline.building.status import commit
from helpers.pipeline.run import Run
from helpers.pipeline.sources import digest

_PACKAGE = Path(__file__).parents[2]


def _stamp(run: Run, jobs: Sequence[Job]) -> str:
    """A hash of all that the site is made from. That includes the package, whose docstrings make the API's pages."""
    pages = [(job, job.source(run).read_bytes(), job.record(run)) for job in jobs]
    code = [path.read_bytes() for top in (_PACKAGE, run.source("notebooks")) for path in sorted(top.rglob("*.py"))]
    lists = [path.read_bytes() for path in sorted(_PACKAGE.rglob("*.pyi"))]
    return digest(repr((run.profile, run.settings, commit(run), prose(run), pages, code, lists)).encode())


def _offer_downloads(jobs: Sequence[Job], source: Path) -> None:
    """Replace the notebooks behind the pages' download buttons."""
    for name in (f"{job.page}.ipynb" for job in jobs):
        notebook = downloadable(nbformat.read(source / name, as_version=4), name, source)
        nbformat.write(notebook, source / "_build" / "html" / "_sources" / name)


def render(run: Run, jobs: Sequence[Job], site: Path, lock: int) -> None:
    """If anything has changed, build every page afresh, since an incremental build can keep a stale number."""
    stamp = _stamp(run, jobs)
    if read_json(site / STAMP) == stamp:
        return
    print("Rendering the site", flush=True)
    staging = run.folder / "site"
    shutil.rmtree(staging, ignore_errors=True)
    Staging(run, jobs, source := staging / "book").write_all()
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", str(source)]
    command += ["-W", "--keep-going", "--all", "-q"]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, pass_fds=[lock]
    )
    if done.returncode != 0:
        raise BuildError(f"the site did not render:\n{done.stdout}")
    _offer_downloads(jobs, source)
    write_json(source / "_build" / "html" / STAMP, stamp)
    replace_site(site, source / "_build" / "html")
    shutil.rmtree(staging, ignore_errors=True)
