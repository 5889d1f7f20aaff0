"""Jobs side by side on this machine. Each worker has its own cores and GPUs, and takes the next
unclaimed task, so the queue outlives the terminal that submitted it."""

import contextlib
import multiprocessing
import os
import shlex
import signal
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import submitit
import torch
from filelock import FileLock

from cil.errors import UserError
from cil.imports import preload
from cil.launch.launcher import Launcher, pin_code
from cil.launch.task import Task
from cil.settings import Count
from cil.store import files

NO_TIME_LIMIT = 10**7  # minutes


class Local(Launcher):
    poll_seconds = 0.5

    def __init__(self, parallel: Count | None) -> None:
        self.parallel = parallel

    @contextlib.contextmanager
    def submit(self, tasks: Sequence[Task], folder: Path) -> Iterator[None]:
        if any(task.config["trainer"]["num_nodes"] > 1 for task in tasks):
            raise UserError("trainer.num_nodes needs hydra/launcher=slurm.")
        devices = max(task.config["trainer"]["devices"] for task in tasks)
        on_cpu = all(task.config["trainer"]["accelerator"] == "cpu" for task in tasks)
        shares = share_out(
            [] if on_cpu else _gpus(), torch.get_num_threads(), devices, self.parallel, len(tasks)
        )
        detach = ["trap '' HUP", f"exec </dev/null >>{shlex.quote(str(folder / 'log'))} 2>&1"]
        setup, workers = [*detach, pin_code(folder)], []
        with FileLock(folder / "submitter.lock"):  # vouches for the workers until they have theirs
            for task in tasks:
                ticket = {
                    "sweep": os.path.relpath(folder, task.folder.path.parent),
                    "log": str(folder),
                }
                files.write_json(task.folder.ticket, ticket)
            for number, (gpus, threads) in enumerate(shares):
                own = f"export OMP_NUM_THREADS={threads} CUDA_VISIBLE_DEVICES={shlex.quote(gpus)}"
                executor = submitit.LocalExecutor(folder)
                executor.update_parameters(timeout_min=NO_TIME_LIMIT, setup=[*setup, own])
                workers.append(executor.submit(_work, tasks, folder, number))
            while not all(
                w.done() or (folder / f"{n}.started").exists() for n, w in enumerate(workers)
            ):
                time.sleep(self.poll_seconds)
        yield


def share_out(
    gpus: Sequence[str], cores: int, devices: int, parallel: int | None, tasks: int
) -> list[tuple[str, int]]:
    """The GPUs and the number of threads of each worker. Extra workers share GPUs."""
    count = min(tasks, parallel or max(1, (len(gpus) or cores) // devices))
    taken = [
        [gpus[(worker * devices + d) % len(gpus)] for d in range(min(devices, len(gpus)))]
        for worker in range(count)
    ]
    return [(",".join(own), max(1, cores // count)) for own in taken]


def _gpus() -> list[str]:
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    count = torch.cuda.device_count()
    return listed.split(",")[:count] if listed else [str(index) for index in range(count)]


def _work(tasks: Sequence[Task], folder: Path, number: int) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # submitit ignores it, for SLURM's sake
    with FileLock(folder / f"{number}.lock"):
        (folder / f"{number}.started").touch()
        preload("cil.train")  # once, for all the forks
        for index, task in enumerate(tasks):
            try:
                (folder / f"{index}.claimed").touch(exist_ok=False)
            except FileExistsError:
                continue
            # A process of its own, so that not even a crash stops the others.
            process = multiprocessing.get_context("fork").Process(target=task)
            process.start()
            process.join()
            if process.exitcode and not task.folder.first_failure():
                task.folder.record_failure(f"Killed, with exit status {process.exitcode}.")
