"""Run the stale jobs, each as soon as its inputs and a core are ready."""

import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import joblib

from helpers.files import read_json
from helpers.pipeline import cluster
from helpers.pipeline.building import notebooks
from helpers.pipeline.building.jobs import Job
from helpers.pipeline.building.workers import Workers
from helpers.pipeline.recipes import Recipe
from helpers.pipeline.run import Run

_MOST_REASONS = 3
_QUIET_SECONDS = 30  # between lines of progress, when they go to a log and not to a terminal


class BuildError(Exception):
    """The build cannot go on; the message says why."""


def clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes}:{seconds:02}"


@dataclass
class _Running:
    job: Job
    recipe: Recipe
    process: subprocess.Popen[bytes]
    cores: int
    started: float = field(default_factory=time.monotonic)
    first_report: tuple[float, int] | None = None

    def status(self, run: Run) -> tuple[str, float]:
        """A few words on its progress, and the seconds that it has left."""
        now, report = time.monotonic(), read_json(self.job.folder(run) / "progress.json")
        left = max(self.job.seconds - (now - self.started), 1)
        if report is None:
            return self.job.page, left
        # Measure from the first report, since a resumed job starts part of the way through.
        self.first_report = since, head_start = self.first_report or (now, report["done"])
        if report["done"] > head_start:
            left = (now - since) * (report["total"] - report["done"]) / (report["done"] - head_start)
        return f"{self.job.page} {report['done']:,}/{report['total']:,} {report['unit']}", left


class Scheduler:
    def __init__(self, run: Run, jobs: Sequence[Job], lock: int) -> None:
        self.run, self.lock, self.cores = run, lock, joblib.cpu_count()
        self.waiting = sorted(jobs, key=lambda job: -job.seconds)
        self.running: list[_Running] = []
        self.started = self.last_line = time.monotonic()

    def finish_all(self) -> None:
        workers = Workers()
        try:
            while self.waiting or self.running:
                self._start_ready()
                self._collect()
                workers.look()
                self._show_progress(workers.absent)
                time.sleep(0.1 if self.running else 0)
        finally:
            for running in self.running:
                running.process.terminate()
                running.process.wait()
            workers.close()

    def _say(self, text: str) -> None:
        erase = "\r\033[K" if sys.stdout.isatty() else ""
        print(f"{erase}[{clock(time.monotonic() - self.started):>5}] {text}", flush=True)

    def _start_ready(self) -> None:
        unmade = {name for job in (*self.waiting, *(each.job for each in self.running)) for name in job.writes}
        ready = [job for job in self.waiting if unmade.isdisjoint(job.reads)]
        for job in ready:
            free = self.cores - sum(each.cores for each in self.running)
            # A fixed share, since a sum's rounding depends on the number of threads.
            cores = self.cores if job.every_core else max(self.cores // 8, 1)
            claimed = 0 if job.remote and cluster.address() else cores
            if claimed > free:
                continue
            self.waiting.remove(job)
            recipe = job.recipe(self.run)
            if reasons := job.why_stale(self.run, recipe):
                more = f", and {len(reasons) - _MOST_REASONS} more" if len(reasons) > _MOST_REASONS else ""
                self._say(f"{job.page}: running, because {'; '.join(reasons[:_MOST_REASONS])}{more}")
                job.forget(self.run)
                source, folder = job.source(self.run), job.folder(self.run)
                process = notebooks.start(source, job.parameters, folder, self.run.root, cores, self.lock)
                self.running.append(_Running(job, recipe, process, claimed))
            else:
                self._say(f"{job.page}: up to date")

    def _collect(self) -> None:
        for done in [each for each in self.running if each.process.poll() is not None]:
            self.running.remove(done)
            job, seconds = done.job, time.monotonic() - done.started
            if done.process.returncode != 0:
                raise BuildError(f"{job.page}: {notebooks.failure(job.source(self.run), job.folder(self.run))}")
            job.remember(self.run, done.recipe, seconds)
            self._say(f"{job.page}: done in {clock(seconds)}")

    def _show_progress(self, no_workers: bool) -> None:
        live = sys.stdout.isatty()
        if not self.running or time.monotonic() - self.last_line < (1 if live else _QUIET_SECONDS):
            return
        self.last_line = time.monotonic()
        words, lefts = zip(*(each.status(self.run) for each in self.running), strict=True)
        work = sum(left * each.cores for left, each in zip(lefts, self.running, strict=True))
        work += sum(job.seconds * (self.cores if job.every_core else 1) for job in self.waiting)
        outlook = "waiting for Dask's workers" if no_workers else f"about {clock(max(work / self.cores, *lefts))} left"
        line = f"{outlook}; {', '.join(words)}"
        if live:
            print(f"\r\033[K{line[: shutil.get_terminal_size().columns - 1]}", end="", flush=True)
        else:
            self._say(line)
