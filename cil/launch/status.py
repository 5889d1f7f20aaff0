"""What became of each run, from its folder, its lock and the scheduler. Needs no torch."""

import functools
import os
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cil.errors import UserError
from cil.store import files
from cil.store.run import RunFolder

State = Literal["done", "running", "waiting", "failed"]
STATES: tuple[State, ...] = ("done", "running", "waiting", "failed")


@dataclass(frozen=True)
class Status:
    folder: RunFolder
    state: State
    reason: str

    def __str__(self) -> str:
        return f"{self.state:8} {self.folder.path.name}  {' '.join(self.reason.split())[:400]}"


def find_runs(root: Path) -> Iterator[RunFolder]:
    """The run folders at or below `root`."""
    if not root.is_dir():
        raise UserError(
            f"{root} is not a folder. Name the one that out= named; it is runs by default."
        )
    for path, folders, names in os.walk(root):
        is_run = {"results.json", ".ticket.json", "train.log"} & set(names)
        folders[:] = sorted(f for f in folders if not is_run and not f.startswith("."))
        if is_run:
            yield RunFolder(Path(path))


def statuses(folders: Iterable[RunFolder]) -> list[Status]:
    # The queue is asked first: a job that ends meanwhile has by then written its files.
    folders, look = list(folders), _Look()
    tickets = [look.ticket(folder) for folder in folders]
    queued = [look.queued(folder, ticket) for folder, ticket in zip(folders, tickets, strict=True)]
    return [_status(*each) for each in zip(folders, tickets, queued, strict=True)]


def _status(folder: RunFolder, ticket: dict[str, Any], queued: str | None) -> Status:
    locked = files.is_locked(folder.lock)
    try:
        results = files.read_json(folder.results) if folder.results.exists() else {}
        if results.get("finished"):
            return Status(folder, "done", f"average {results['average_incremental_accuracy']:.2f}")
        failure, sessions = folder.first_failure(), len(results.get("sessions", ()))
    except (UserError, OSError) as error:
        return Status(folder, "failed", str(error))
    if locked or (queued == "RUNNING" and not failure):
        return Status(folder, "running", f"in session {sessions}")
    if queued and not (failure and "sweep" in ticket):  # SLURM may requeue after a failure
        return Status(folder, "waiting", queued)
    if failure:
        return Status(folder, "failed", failure["reason"])
    log = f" See {ticket['log']}" if "log" in ticket else ""
    return Status(folder, "failed", f"Stopped in session {sessions}: killed or cancelled.{log}")


class _Look:
    """One look at the queues, which are asked at most once."""

    def __init__(self) -> None:
        self.sweep_lives = functools.cache(
            lambda folder: any(map(files.is_locked, folder.glob("*.lock")))
        )
        self.slurm_jobs = functools.cache(_slurm_jobs)

    def ticket(self, folder: RunFolder) -> dict[str, Any]:
        try:
            return files.read_json(folder.ticket)
        except (FileNotFoundError, UserError):
            return {}

    def queued(self, folder: RunFolder, ticket: dict[str, Any]) -> str | None:
        """What the run's launcher says of it, if it still has it."""
        if "sweep" in ticket:
            lives = self.sweep_lives(folder.path.parent / ticket["sweep"])
            return "queued on its machine" if lives else None
        if "slurm_job" not in ticket:
            return None
        jobs = self.slurm_jobs(ticket["user"])
        return "squeue does not answer" if jobs is None else jobs.get(ticket["slurm_job"])


def _slurm_jobs(user: str) -> dict[str, str] | None:
    command = ["squeue", "--all", "--array", "--noheader", f"--user={user}", "--format=%i %T %r"]
    try:
        listing = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    except FileNotFoundError:
        return {}  # the folder has left its cluster
    except subprocess.SubprocessError:
        return None
    rows = [line.split(maxsplit=2) for line in listing.stdout.splitlines()]
    return {job: state if state == "RUNNING" else f"{state} ({why})" for job, state, why in rows}


def tally(all_statuses: Iterable[Status]) -> str:
    states = [status.state for status in all_statuses]
    return ", ".join(f"{states.count(state)} {state}" for state in STATES)
