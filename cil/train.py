"""Train one config: find its folder, then start it, resume it or skip it."""

import contextlib
from collections.abc import Sequence
from typing import Any

from cil import distributed, ranks
from cil.errors import UserError
from cil.job import Job
from cil.observers.console import LogFile, console
from cil.observers.observer import Observer, Observers
from cil.runner import Runner
from cil.settings import Config, build
from cil.store import files
from cil.store.checkpoint import Checkpoint


def train(job: Job, *extra: Observer) -> dict[str, Any]:
    """Return the content of the finished run's results.json."""
    if job.hardware.world_size > distributed.size():
        return ranks.start(job, _train_rank)
    folder, leader = job.folder, distributed.is_leader()
    screen = console() if leader else Observer()
    with folder.locked() if leader else contextlib.nullcontext():
        results = distributed.from_leader(lambda: earlier_results(job, screen))
        if results and results["finished"]:
            screen.note(f"Already finished: {folder.path}")
            screen.finish(results)
            return results
        return _run(job, [screen, *_recorders(job), *extra] if leader else [])


def _train_rank(config: Config) -> dict[str, Any]:
    return train(Job(config))


def _recorders(job: Job) -> list[Observer]:
    logger = job.config["logger"]
    return [LogFile(job.folder), *([build(logger, "logger")] if logger else [])]


def _run(job: Job, observers: Sequence[Observer]) -> dict[str, Any]:
    folder, observer, failed = job.folder, Observers(observers), True
    try:
        saved = distributed.from_leader(lambda: _open(job))
        job.hardware.prepare(job.method)
        observer.start(
            folder.path, _overview(job) | {"metrics_bytes": saved.progress.metrics_bytes}
        )
        if saved.method:
            at = saved.progress
            place = f"after epoch {at.epoch}" if at.epoch else f"after step {at.step}"
            observer.note(f"Resuming session {at.session} {place}.")
        curriculum = job.curriculum.to(job.hardware.device)
        runner = Runner(
            job.method, curriculum, job.config, job.environment, job.images, folder, observer, saved
        )
        observer.finish(results := runner.run())
        failed = False
        return results
    except Exception as error:
        folder.record_failure(error, distributed.rank())
        raise
    finally:
        observer.close(failed)


def _open(job: Job) -> Checkpoint:
    folder = job.folder
    folder.forget_failures()
    folder.write_config(job.config)
    return Checkpoint.read(folder.checkpoint) if folder.checkpoint.exists() else Checkpoint()


def earlier_results(job: Job, screen: Observer) -> dict[str, Any] | None:
    """What the locked folder holds, once it is clear that this code may go on from there."""
    folder, results, environments = job.folder, None, []
    if folder.results.exists():
        results = files.read_json(folder.results)
    if results and (results["finished"] or folder.checkpoint.exists()):
        environments = [*results["earlier_environments"], results["environment"]]
    elif folder.checkpoint.exists():
        environments = Checkpoint.read(folder.checkpoint).progress.environments
    if all(environment["code"] == job.code for environment in environments):
        return results
    if job.general.other_code == "refuse":
        raise UserError(
            f"{folder.path} was trained by other code than this. Add other_code=restart to train "
            "it anew (the old files are kept), or other_code=accept to go on from it."
        )
    if job.general.other_code == "restart":
        screen.note(f"Moved the files of other code to {folder.set_aside()}")
        return None
    screen.note("This run was trained by other code than this; results.json records which.")
    return results


def _overview(job: Job) -> dict[str, Any]:
    curriculum, method = job.curriculum, job.method
    counts = curriculum.train.labels.bincount()
    sessions = []
    for task in curriculum.tasks:
        quota = method.memory.quota(task.start) if task.start else 0
        schedule = method.recipe.novel if task.start else method.recipe.base
        sessions.append(
            {
                "classes": len(task),
                "images": int(counts[task.start : task.stop].sum()),
                "exemplars": int(counts[: task.start].clamp_max(quota).sum()),
                "epochs": schedule.epochs,
            }
        )
    return {"config": job.config, "environment": job.environment, "sessions": sessions}
