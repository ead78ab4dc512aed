"""Render the prose and the executed notebooks into the site."""

import fnmatch
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import nbformat
import yaml

from helpers.files import read_json, write_json
from helpers.pipeline.building import notebooks
from helpers.pipeline.building.jobs import Job
from helpers.pipeline.building.ownership import STAMP, replace_site
from helpers.pipeline.building.scheduler import BuildError
from helpers.pipeline.building.status import commit, status_page
from helpers.pipeline.recipes import make_recipe
from helpers.pipeline.run import Run
from helpers.pipeline.sources import digest


def _write_toc(path: Path, pages: Sequence[str]) -> None:
    """Expand each glob in the jobs' order; Jupyter Book would sort the pages by name."""

    def expand(line: re.Match[str]) -> str:
        return "\n".join(f"{line[1]}- file: {page}" for page in fnmatch.filter(pages, line[2]))

    path.write_text(re.sub(r"(?m)^( *)- glob: (\S+)$", expand, path.read_text()))


def _leave_out(source: Path, part: str) -> None:
    """Remove a part that was not built: its prose, its entry in the contents, and the links to it."""
    shutil.rmtree(source / part)
    toc = yaml.safe_load((source / "_toc.yml").read_text())
    toc["parts"] = [each for each in toc["parts"] if not each["chapters"][0]["file"].startswith(f"{part}/")]
    (source / "_toc.yml").write_text(yaml.safe_dump(toc, sort_keys=False))
    for page in source.glob("*.md"):
        page.write_text(re.sub(rf"\[([^]]*)\]\({part}/[^)]*\)", r"\1", page.read_text()))


def _prose(run: Run) -> dict[str, bytes]:
    book = run.source("book")
    paths = (path for each in book.iterdir() if each.name != "_build" for path in (each, *each.rglob("*")))
    files = {path.relative_to(book).as_posix(): path.read_bytes() for path in sorted(paths) if path.is_file()}
    return files | {"_config.yml": run.source("_config.yml").read_bytes()}


def _stamp(run: Run, jobs: Sequence[Job]) -> str:
    """A hash of all that the site is made from."""
    pages = [(job, job.source(run).read_bytes(), job.record(run)) for job in jobs]
    code = make_recipe({}, {}, ["pipeline/*.py"])
    return digest(repr((run.profile, run.settings, commit(run), _prose(run), pages, code)).encode())


def _stage(run: Run, jobs: Sequence[Job], source: Path) -> None:
    # Written anew, since a copy of an installed package's files could be read-only.
    for name, content in _prose(run).items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_bytes(content)
    for job in jobs:
        path = source / f"{job.page}.ipynb"
        path.parent.mkdir(parents=True, exist_ok=True)
        caveat = run.settings.get("caveat", "") if job.trained else ""
        nbformat.write(notebooks.page(job.source(run), job.folder(run), job.subtitle, caveat), path)
    _write_toc(source / "_toc.yml", [job.page for job in jobs])
    for folder in run.source("notebooks").iterdir():
        if (source / folder.name).is_dir() and not any(job.page.startswith(f"{folder.name}/") for job in jobs):
            _leave_out(source, folder.name)
    (source / "status.md").write_text(status_page(run, jobs))


def render(run: Run, jobs: Sequence[Job], site: Path, lock: int) -> None:
    """If anything has changed, build every page afresh, since an incremental build can keep a stale number."""
    stamp = _stamp(run, jobs)
    if read_json(site / STAMP) == stamp:
        return
    print("Rendering the site", flush=True)
    staging = run.folder / "site"
    shutil.rmtree(staging, ignore_errors=True)
    _stage(run, jobs, source := staging / "book")
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build", str(source)]
    command += ["-W", "--keep-going", "--all", "-q"]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False, pass_fds=[lock]
    )
    if done.returncode != 0:
        raise BuildError(f"the site did not render:\n{done.stdout}")
    write_json(source / "_build" / "html" / STAMP, stamp)
    replace_site(site, source / "_build" / "html")
    shutil.rmtree(staging, ignore_errors=True)
