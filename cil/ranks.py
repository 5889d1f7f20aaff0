"""Start one process for each of this node's `trainer.devices`, and connect them to all others."""

import datetime
import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
import uuid
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

from cil.errors import UserError
from cil.hardware import Hardware
from cil.job import Job
from cil.settings import Config
from cil.store import files

Work = Callable[[Config], dict[str, Any]]
PATIENCE = datetime.timedelta(days=7)  # the leader may be waiting for another job's base session


def start(job: Job, work: Work) -> dict[str, Any]:
    """Return the result of `work`. When one rank fails, end the others and raise its reason."""
    hardware, folder = job.hardware, job.folder
    if hardware.device.type == "cuda" and torch.cuda.device_count() < hardware.devices:
        raise UserError(
            f"trainer.devices={hardware.devices}, but PyTorch finds {torch.cuda.device_count()}."
        )
    node, attempt = _place(hardware)
    meeting = folder.path.absolute() / f".meeting-{attempt}"
    with files.writing(folder.path):
        folder.path.mkdir(parents=True, exist_ok=True)
    context = multiprocessing.get_context("spawn")
    ends = [context.Pipe() for _ in range(hardware.devices)]
    processes = [
        context.Process(target=_be_rank, args=(work, job.config, node, local, meeting, theirs))
        for local, (_, theirs) in enumerate(ends)
    ]
    try:
        for process, (_, theirs) in zip(processes, ends, strict=True):
            process.start()
            theirs.close()
        waiting = {ours: process for (ours, _), process in zip(ends, processes, strict=True)}
        while waiting:
            ready: Any = multiprocessing.connection.wait(waiting)[0]
            outcome = _outcome(ready, waiting.pop(ready))
            if isinstance(outcome, str):
                failure = folder.first_failure() if outcome.startswith("Rank") else None
                told = f"Rank {failure['rank']} failed: {failure['reason']}" if failure else outcome
                raise UserError(told)
        return outcome
    finally:
        for process in filter(lambda process: process.pid, processes):
            process.kill()
            process.join()
        if node == 0:
            meeting.unlink(missing_ok=True)


def _place(hardware: Hardware) -> tuple[int, str]:
    """This node's number, and a name for this attempt that all nodes agree on."""
    if hardware.num_nodes == 1:
        return 0, uuid.uuid4().hex
    counts = {os.environ.get(f"SLURM_STEP_NUM_{what}") for what in ("NODES", "TASKS")}
    if counts != {str(hardware.num_nodes)}:
        raise UserError(
            f"trainer.num_nodes={hardware.num_nodes} needs one SLURM task on each node. "
            "Add hydra/launcher=slurm, or use srun --ntasks-per-node=1."
        )
    attempt = (
        os.environ.get(f"SLURM_{name}", "0") for name in ("JOB_ID", "STEP_ID", "RESTART_COUNT")
    )
    return int(os.environ["SLURM_PROCID"]), "-".join(attempt)


def _outcome(pipe: Any, process: Any) -> Any:
    try:
        return pipe.recv()
    except (EOFError, ConnectionError):
        process.join()
        return f"A rank was stopped (exit status {process.exitcode}). Run the same command again."


def _be_rank(work: Work, config: Config, node: int, local: int, meeting: Any, parent: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C too, and ends us
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    hardware = Hardware(**config["trainer"])
    rank = node * hardware.devices + local
    on_gpu = hardware.accelerator != "cpu" and torch.cuda.is_available()
    if on_gpu:
        torch.cuda.set_device(local)
    torch.set_num_threads(max(1, torch.get_num_threads() // hardware.devices))
    store = dist.FileStore(str(meeting), hardware.world_size)
    backend, size = "nccl" if on_gpu else "gloo", hardware.world_size
    dist.init_process_group(backend, store=store, rank=rank, world_size=size, timeout=PATIENCE)
    try:
        outcome: Any = work(config)
        dist.barrier()  # no rank is ended before the leader has written everything
    except UserError as error:
        outcome = str(error)
    except Exception as error:
        outcome = f"Rank {rank} failed: {type(error).__name__}: {error}"
    parent.send(outcome)


def _die_with(parent: Any) -> None:
    """The parent never writes, so its pipe stirs only when it has died."""
    parent.poll(None)
    os._exit(1)
