"""``make measured``: copy the tables that the ``full`` profile's notebooks mark into ``book/measured.md``."""

import re
from collections.abc import Mapping, Sequence

from helpers.files import atomic
from helpers.pipeline import studies
from helpers.pipeline.building import links, notebooks
from helpers.pipeline.building.builder import execute
from helpers.pipeline.building.jobs import Job, page_sources
from helpers.pipeline.contents import book
from helpers.pipeline.run import Run

PAGE = "book/measured.md"
_BLOCK = re.compile(r"(?ms)^(<!-- measured: (?P<name>\S+) -->\n).*?^(<!-- end -->)$")


def candidates(run: Run) -> list[Job]:
    """The book's notebooks, and the one that tabulates the speed study."""
    stored = studies.digests(run, "speed") if run.source("data/studies/speed.json").exists() else {}
    return [*book.jobs(run), Job("speed", "speed.py", {}, page_sources(), stored)]


def _with_inputs(chosen: Sequence[Job], jobs: Sequence[Job]) -> list[Job]:
    needed = {name for job in chosen for name in job.reads}
    more = [job for job in jobs if job not in chosen and needed.intersection(job.writes)]
    return _with_inputs([*chosen, *more], jobs) if more else list(chosen)


def _shown(run: Run, job: Job, name: str) -> str:
    """What the job's last execution displayed under that name."""
    outputs = (
        each for cell in notebooks.page(job.source(run), job.folder(run)).cells for each in cell.get("outputs", ())
    )
    text = "\n\n".join(
        each.data["text/markdown"] for each in outputs if each.get("metadata", {}).get("measured") == name
    )
    return links.rewrite(text, f"notebooks/{job.notebook}", lambda link: link.written_in(PAGE))


def _splice(page: str, tables: Mapping[str, str]) -> str:
    def replace(block: re.Match[str]) -> str:
        return f"{block[1]}\n{table}\n\n{block[3]}" if (table := tables.get(block["name"])) else block[0]

    return _BLOCK.sub(replace, page)


def write_tables(run: Run, jobs: Sequence[Job], names: Sequence[str] = ()) -> None:
    """Write the tables named, or all, after running those of the ``jobs`` that they need. One with no result stays."""
    if (path := run.source(PAGE)) != run.root / PAGE:
        raise ValueError(f"There is no {PAGE} here: run this in a checkout")
    known = [block["name"] for block in _BLOCK.finditer(path.read_text())]
    if unknown := set(names) - set(known):
        raise ValueError(f"Unknown table {', '.join(sorted(unknown))}; choose from {', '.join(known)}")
    names, makers = names or known, dict[str, Job]()
    for job in jobs:
        for name in notebooks.measured_names(job.source(run)).intersection(names):
            makers.setdefault(name, job)
    execute(run, _with_inputs([job for job in jobs if job in makers.values()], jobs))
    tables = {name: text for name, job in makers.items() if (text := _shown(run, job, name))}
    with atomic(path) as scratch:
        scratch.write_text(_splice(path.read_text(), tables))
    if tables:
        print(f"Wrote {', '.join(tables)} in {path}")
    if absent := [name for name in names if name not in tables]:
        raise ValueError(f"No notebook showed {', '.join(absent)}, for which the page is left as it was")
