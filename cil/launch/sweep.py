"""Check every run of a sweep, start those that are missing, and report how all of them ended."""

import collections
import contextlib
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cil.errors import UserError
from cil.job import Job
from cil.launch.launcher import Launcher
from cil.launch.status import Status, statuses, tally
from cil.launch.task import Task
from cil.observers.observer import Observer
from cil.settings import Config
from cil.store import files
from cil.store.run import RunFolder
from cil.train import earlier_results, train


def check_all(runs: Sequence[Sequence[str]], configs: Sequence[Config]) -> list[Job]:
    """A mistake in the last run should not surface hours later. Equal runs count once."""
    jobs: dict[Path, Job] = {}
    seen: dict[str, Any] = {}
    for settings, config in zip(runs, configs, strict=True):
        try:
            job = Job(config, seen)
        except UserError as error:
            raise UserError(f"{error} (In the run {' '.join(settings)})") from error
        vars(job).pop("method", None)  # built only to be checked; hundreds would fill the memory
        jobs.setdefault(job.folder.path, job)
    return list(jobs.values())


def run_here(jobs: Sequence[Job]) -> None:
    """One after another, in this process."""
    for job in jobs:
        _claim(job)
    for job in jobs:
        try:
            train(Job(job.config, job.seen))
        except Exception as error:  # one run's failure stops no other; its folder has the traceback
            if not job.folder.first_failure():
                print(f"{job.folder.path.name}: {error}", flush=True)
    _conclude(statuses(job.folder for job in jobs))


def run_with(launcher: Launcher, jobs: Sequence[Job]) -> None:
    folders = [job.folder for job in jobs]
    busy = [status.state in ("running", "waiting") for status in statuses(folders)]
    missing = [job for job, taken in zip(jobs, busy, strict=True) if not taken and _claim(job)]
    with contextlib.ExitStack() as stack:
        if missing:
            for job in missing:
                job.folder.forget_failures()
            tasks = [
                Task(job.config, job.code, RunFolder(job.folder.path.absolute()), Path.cwd())
                for job in _bases_first(missing)
            ]
            stack.enter_context(launcher.submit(tasks, _new_folder(missing[0])))
        print(
            f"Submitted {len(missing)} of {len(jobs)} runs. They go on if this terminal closes.",
            flush=True,
        )
        shown = ""
        while True:
            now = statuses(folders)
            if not any(status.state in ("running", "waiting") for status in now):
                return _conclude(now)
            if shown != (shown := tally(now)):
                print(f"{time.strftime('%H:%M:%S')}  {shown}", flush=True)
            time.sleep(launcher.poll_seconds)


def _claim(job: Job) -> bool:
    """Whether the run has yet to be trained. Refuses now what it would refuse later."""
    if files.is_locked(job.folder.lock):
        return False
    with job.folder.locked():
        return not (earlier_results(job, Observer()) or {}).get("finished")


def _bases_first(jobs: Sequence[Job]) -> list[Job]:
    """Runs that probably share a base session go far apart, so that none waits for it on a GPU."""
    turns: collections.Counter[str] = collections.Counter()

    def turn(job: Job) -> int:
        parts = [job.config[key] for key in ("seed", "data", "backbone", "head", "reg", "recipe")]
        turns[key := files.digest([*parts, job.config["split"] | {"step": None}])] += 1
        return turns[key]

    return sorted(jobs, key=turn)


def _new_folder(job: Job) -> Path:
    """For the scheduler's logs and the pinned code."""
    root = job.folder.path.absolute().parent / ".sweeps"
    with files.writing(root):
        root.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=root))


def _conclude(final: Sequence[Status]) -> None:
    print(tally(final))
    if unfinished := [str(status) for status in final if status.state != "done"]:
        headline = (
            f"{len(unfinished)} of {len(final)} runs failed. The same command tries them again."
        )
        raise UserError("\n".join([headline, *unfinished]))
