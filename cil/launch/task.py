"""What a queued job runs: exactly the submitted code and config, or nothing."""

import os
from dataclasses import dataclass
from pathlib import Path

import submitit

from cil.errors import UserError
from cil.imports import preload
from cil.settings import Config
from cil.store.run import RunFolder


@dataclass(frozen=True)
class Task(submitit.helpers.Checkpointable):
    """Being `Checkpointable` makes submitit requeue it at its time limit."""

    config: Config
    code: str
    folder: RunFolder  # absolute
    directory: Path  # where the command was typed

    def __call__(self) -> None:
        try:
            # Only now, so that submitit hears signals during the seconds that these take.
            preload("cil.train")
            from cil.job import Job
            from cil.train import train

            os.chdir(self.directory)
            job = Job(self.config)
            if job.code != self.code or job.folder.path.name != self.folder.path.name:
                what = "code" if job.code != self.code else "data or the class order"
                raise UserError(f"The {what} changed while this job was queued. Submit it again.")
            train(job)
        except Exception as error:
            if not self.folder.first_failure():
                self.folder.record_failure(error)
            raise
