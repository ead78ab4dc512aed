"""The folder that Jupyter Book renders: the prose and the executed notebooks, linked to each other."""

import fnmatch
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import nbformat
import yaml

from helpers.pipeline.building import links, notebooks
from helpers.pipeline.building.jobs import Job
from helpers.pipeline.building.scheduler import BuildError
from helpers.pipeline.building.status import status_page
from helpers.pipeline.run import Run


def prose(run: Run) -> dict[str, bytes]:
    """The book's own files, by their names in it."""
    book = run.source("book")
    paths = (path for each in book.iterdir() if each.name != "_build" for path in (each, *each.rglob("*")))
    files = {path.relative_to(book).as_posix(): path.read_bytes() for path in sorted(paths) if path.is_file()}
    return files | {"_config.yml": run.source("_config.yml").read_bytes()}


class Staging:
    """Writes a book of these ``jobs`` in ``folder``. A part that has none is left out, with the links to it."""

    def __init__(self, run: Run, jobs: Sequence[Job], folder: Path) -> None:
        self.run, self.jobs, self.folder = run, jobs, folder
        parts = {each.name for each in run.source("notebooks").iterdir() if (run.source("book") / each.name).is_dir()}
        self.absent = tuple(f"{part}/" for part in parts - {job.page.split("/")[0] for job in jobs})

    def write_all(self) -> None:
        for name, content in prose(self.run).items():
            if name.startswith(self.absent):
                continue
            if name.endswith(".md"):
                change = partial(self._relink, f"book/{name}", name, None)
                content = links.rewrite(content.decode(), f"book/{name}", change).encode()
            self._write(name, content)
        for job in self.jobs:
            caveat = self.run.settings.get("caveat", "") if job.trained else ""
            page = notebooks.page(job.source(self.run), job.folder(self.run), job.subtitle, caveat)
            source, name = f"notebooks/{job.notebook}", f"{job.page}.ipynb"
            page = links.rewrite_notebook(page, source, partial(self._relink, source, name, job))
            self._write(name, nbformat.writes(page).encode())
        self._write("_toc.yml", self._contents().encode())
        self._write("status.md", status_page(self.run, self.jobs).encode())

    def _write(self, name: str, content: bytes) -> None:
        # Written anew, since a copy of an installed package's files could be read-only.
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(content)

    def _contents(self) -> str:
        """With each glob expanded in the jobs' order; Jupyter Book would sort the pages by name."""

        def expand(line: re.Match[str]) -> str:
            pages = fnmatch.filter([job.page for job in self.jobs], line[2])
            return "\n".join(f"{line[1]}- file: {page}" for page in pages)

        toc = yaml.safe_load(re.sub(r"(?m)^( *)- glob: (\S+)$", expand, (self.folder / "_toc.yml").read_text()))
        if "parts" in toc:
            toc["parts"] = [each for each in toc["parts"] if not each["chapters"][0]["file"].startswith(self.absent)]
        return yaml.safe_dump(toc, sort_keys=False)

    def _page_of(self, notebook: str, reader: Job | None) -> str | None:
        """Of a notebook's several pages, that of the ``reader``'s own scenario, or else that of its defaults."""
        made = [job for job in self.jobs if f"notebooks/{job.notebook}" == notebook]
        if len(made) > 1:
            defaults = {text.strip("\"'") for text in notebooks.defaults(made[0].source(self.run)).values()}
            made.sort(key=lambda job: (not reader or job.subtitle != reader.subtitle, job.subtitle not in defaults))
        return f"{made[0].page}.ipynb" if made else None

    def _relink(self, source: str, name: str, reader: Job | None, link: links.Link) -> str:
        """A link in the project's file ``source``, for the site's file ``name``."""
        top, _, within = link.file.partition("/")
        path = self.run.source(link.file)
        is_page = top == "book" and within in {f"{job.page}.ipynb" for job in self.jobs}
        if top in ("book", "notebooks") and within.startswith(self.absent):
            return link.text
        if top == ".." or not (is_page or path.exists()):
            raise BuildError(f"{source} links to {link.file}, and the project has no such file")
        file = within if top == "book" else self._page_of(link.file, reader)
        if path.is_dir() or (file is None and path.suffix in (".md", ".ipynb")):
            return link.text
        if file is None:  # such as a study's notebook, which becomes a download
            self._write(file := f"_files/{link.file}", path.read_bytes())
        # JupyterLab keeps a heading's capitals in its anchor, and the site does not.
        return link._replace(file=file, anchor=link.anchor.lower()).written_in(name)
