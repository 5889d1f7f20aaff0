"""Mirror a run to Weights & Biases. The run folder remains the record."""

from pathlib import Path

import wandb

from cil.errors import UserError
from cil.observers.observer import Observer, Record


class WandB(Observer):
    """One W&B run per job, with the same id whenever the job resumes."""

    def __init__(self, project: str, entity: str | None) -> None:
        self.project, self.entity = project, entity
        self.run: wandb.Run | None = None

    def start(self, folder: Path, overview: Record) -> None:
        try:
            self.run = wandb.init(
                project=self.project,
                entity=self.entity,
                id=folder.name.rpartition("-")[2],
                name=folder.name,
                dir=folder,
                config=overview["config"] | {"environment": overview["environment"]},
                resume="allow",
                settings=wandb.Settings(console="off", quiet=True),
            )
        except wandb.Error as error:
            raise UserError(
                f"logger=wandb could not start ({error}). "
                "Run `wandb login`, or set WANDB_MODE=offline."
            ) from error
        self.run.define_metric("session/*", step_metric="session/index")

    def epoch(self, row: Record) -> None:
        losses = {f"loss/{name}": value for name, value in row["loss"].items()}
        self._log(losses | {f"train/{name}": row[name] for name in ("session", "epoch", "lr")})

    def session(self, results: Record) -> None:
        session = results["sessions"][-1] | {"index": len(results["sessions"]) - 1}
        self._log({f"session/{name}": v for name, v in session.items() if name != "by_session"})

    def finish(self, results: Record) -> None:
        assert self.run
        for name in ("average_incremental_accuracy", "last_accuracy", "forgetting"):
            self.run.summary[name] = results[name]

    def close(self, failed: bool) -> None:
        if self.run:  # left open, it would swallow the next job of this process
            self.run.finish(exit_code=int(failed))

    def _log(self, values: Record) -> None:
        assert self.run
        self.run.log(values)
