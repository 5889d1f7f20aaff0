"""Jobs as a SLURM job array. There is one task on each node, which starts that node's ranks."""

import contextlib
import getpass
import io
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import submitit

from cil.errors import UserError
from cil.launch.launcher import Launcher, pin_code
from cil.launch.task import Task
from cil.settings import Count, Positive, Whole
from cil.store import files

ARRAY_LIMIT = 1000  # SLURM's default MaxArraySize is 1001


@dataclass
class Slurm(Launcher):
    partition: str | None
    account: str | None
    qos: str | None
    constraint: str | None
    nodes: Count | None
    gpus_per_node: Whole | None
    cpus_per_task: Count
    mem_gb: Positive | None
    timeout_min: Count
    array_parallelism: Count
    signal_delay_s: Count
    max_num_timeout: Whole
    poll_seconds: Positive
    setup: list[str]
    additional_parameters: dict[str, Any]

    def implied_settings(self) -> list[str]:
        implied = {"trainer.num_nodes": self.nodes, "trainer.devices": self.gpus_per_node}
        return [f"{key}={value}" for key, value in implied.items() if value]

    @contextlib.contextmanager
    def submit(self, tasks: Sequence[Task], folder: Path) -> Iterator[None]:
        if missing := " or ".join(name for name in ("sbatch", "srun") if not shutil.which(name)):
            raise UserError(
                f"There is no {missing} here. Use a login node, or hydra/launcher=local."
            )
        arrays: dict[tuple[int, int, int], list[Task]] = {}
        for task in tasks:
            arrays.setdefault(self._shape(task.config["trainer"]), []).append(task)
        pinned = pin_code(folder)
        for shape, alike in arrays.items():
            executor = self._executor(folder, pinned, *shape)
            for start in range(0, len(alike), ARRAY_LIMIT):
                _submit_array(executor, alike[start : start + ARRAY_LIMIT])
        yield

    def _shape(self, trainer: dict[str, Any]) -> tuple[int, int, int]:
        """Nodes, and on each of them ranks and GPUs."""
        gpus = 0 if trainer["accelerator"] == "cpu" else trainer["devices"]
        chosen = gpus if self.gpus_per_node is None else self.gpus_per_node
        return trainer["num_nodes"], trainer["devices"], chosen

    def _executor(
        self, folder: Path, pinned: str, nodes: int, ranks: int, gpus: int
    ) -> submitit.SlurmExecutor:
        cores = self.cpus_per_task * ranks
        executor = submitit.SlurmExecutor(folder, max_num_timeout=self.max_num_timeout)
        executor.update_parameters(
            job_name="cil",
            partition=self.partition,
            account=self.account,
            qos=self.qos,
            constraint=self.constraint,
            nodes=nodes,
            ntasks_per_node=1,
            gpus_per_node=gpus or None,
            cpus_per_task=cores,
            mem=self.mem_gb and f"{round(1024 * self.mem_gb * ranks)}M",
            time=self.timeout_min,
            array_parallelism=self.array_parallelism,
            # A warning that is due before the job has begun would requeue it for ever.
            signal_delay_s=min(self.signal_delay_s, 60 * self.timeout_min // 4),
            stderr_to_stdout=True,
            setup=[f"export OMP_NUM_THREADS={cores}", *self.setup, pinned],
            srun_args=["--kill-on-bad-exit=1", f"--cpus-per-task={cores}"],
            additional_parameters={"requeue": True} | self.additional_parameters,
        )
        return executor


def _submit_array(executor: submitit.SlurmExecutor, tasks: Sequence[Task]) -> None:
    try:
        with contextlib.redirect_stderr(io.StringIO()):  # submitit would echo sbatch's complaint
            jobs = executor.submit_array(list(tasks))
    except submitit.core.utils.FailedJobError as error:
        raise UserError(
            f"SLURM refused the jobs: {' '.join(str(error).split())} Check the hydra.launcher "
            "settings; without GPUs, add hydra.launcher.gpus_per_node=0."
        ) from error
    for task, job in zip(tasks, jobs, strict=True):
        ticket = {
            "slurm_job": job.job_id,
            "user": getpass.getuser(),
            "log": str(job.task(0).paths.stdout),
        }
        files.write_json(task.folder.ticket, ticket)
