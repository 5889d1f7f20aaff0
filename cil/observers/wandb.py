"""Mirror a run to Weights & Biases. The run folder remains the record."""

import json
from pathlib import Path

import wandb

from cil.errors import UserError
from cil.naming import essentials, label, split_name
from cil.observers.observer import Observer, Record
from cil.store import files
from cil.store.run import RunFolder

EPOCH_AXIS, SESSION_AXIS = "train/total_epochs", "session/index"
SUMMARY = ("average_incremental_accuracy", "last_accuracy", "forgetting")


class WandB(Observer):
    """One W&B run per job, with the same id whenever the job resumes."""

    def __init__(self, project: str, entity: str | None) -> None:
        self.project, self.entity = project, entity
        self.run: wandb.Run | None = None

    def start(self, folder: Path, overview: Record) -> None:
        config = overview["config"]
        words = [label(config["method"]), *config["reg"], split_name(config["split"])]
        try:
            self.run = wandb.init(
                project=self.project,
                entity=self.entity,
                id=folder.name.rpartition("-")[2],
                name=folder.name,
                group=f"{'-'.join(words)[:80]}-{files.digest(essentials(config))}",
                dir=folder.absolute(),  # its service may have started elsewhere
                config=config | {"environment": overview["environment"]},
                resume="allow",
                settings=wandb.Settings(console="off", quiet=True),
            )
        except wandb.Error as error:
            raise UserError(
                f"logger=wandb could not start ({error}). "
                "Run `wandb login`, or set WANDB_MODE=offline."
            ) from error
        for pattern, axis in (
            ("loss/*", EPOCH_AXIS),
            ("train/*", EPOCH_AXIS),
            ("session/*", SESSION_AXIS),
        ):
            self.run.define_metric(pattern, step_metric=axis)
        self.metrics, kept = RunFolder(folder).metrics, overview["metrics_bytes"]
        self.epochs = self.metrics.read_bytes()[:kept].count(b"\n") if kept else 0

    def epoch(self, row: Record) -> None:
        """Reads the rows from their file, which also has those of a reused base session."""
        assert self.run
        for each in map(json.loads, self.metrics.read_bytes().splitlines()[self.epochs :]):
            self.epochs += 1
            losses = {f"loss/{name}": value for name, value in each["loss"].items()}
            others = {
                f"train/{k}": v for k, v in each.items() if k not in ("format", "loss", "phase")
            }
            self.run.log({EPOCH_AXIS: self.epochs, **losses, **others})

    def session(self, results: Record) -> None:
        assert self.run
        self.epoch({})
        *earlier, latest = results["sessions"]
        values = {name: value for name, value in latest.items() if isinstance(value, int | float)}
        values |= {
            "base_accuracy": latest["by_session"][0],
            "novel_accuracy": latest["by_session"][-1],
        }
        values |= {
            f"{name}_accuracy": s["accuracy"] for name, s in latest.get("side_models", {}).items()
        }
        self.run.log({SESSION_AXIS: len(earlier), **{f"session/{k}": v for k, v in values.items()}})

    def finish(self, results: Record) -> None:
        assert self.run
        matrix = [
            [index, task, accuracy]
            for index, session in enumerate(results["sessions"])
            for task, accuracy in enumerate(session["by_session"])
        ]
        table = wandb.Table(columns=["session", "task", "accuracy"], data=matrix)
        self.run.log({"accuracy_matrix": table})
        self.run.summary.update({name: results[name] for name in SUMMARY})

    def close(self, failed: bool) -> None:
        if self.run:  # left open, it would swallow the next job of this process
            self.run.finish(exit_code=int(failed))
