"""Train one config: find its folder, then start it, resume it or skip it."""

import contextlib
import traceback
from typing import Any

from cil.errors import UserError
from cil.job import Job
from cil.observers.console import LogFile, console
from cil.observers.observer import Observer, Observers
from cil.runner import Runner
from cil.settings import build
from cil.store import files
from cil.store.checkpoint import Checkpoint


def train(job: Job, *extra: Observer) -> dict[str, Any]:
    """Return the content of the finished run's results.json."""
    folder, screen = job.folder, console()
    logger = [build(job.config["logger"], "logger")] if job.config["logger"] else []
    with folder.locked():
        results = _earlier_results(job, screen)
        if results and results["finished"]:
            screen.note(f"Already finished: {folder.path}")
            screen.finish(results)
            return results
        observer = Observers([screen, LogFile(folder), *logger, *extra])
        failed = True
        try:
            results = _run(job, observer)
            failed = False
        except BaseException as error:
            _log_failure(job, error)
            raise
        finally:
            observer.close(failed)
    return results


def _run(job: Job, observer: Observer) -> dict[str, Any]:
    folder = job.folder
    saved = Checkpoint.read(folder.checkpoint) if folder.checkpoint.exists() else Checkpoint()
    folder.write_config(job.config)
    job.hardware.prepare()
    observer.start(folder.path, _overview(job))
    if saved.method:
        at = saved.progress
        place = f"after epoch {at.epoch}" if at.epoch else f"after step {at.step}"
        observer.note(f"Resuming session {at.session} {place}.")
    curriculum = job.curriculum.to(job.hardware.device)
    results = Runner(
        job.method, curriculum, job.config, job.environment, folder, observer, saved
    ).run()
    observer.finish(results)
    return results


def _earlier_results(job: Job, screen: Observer) -> dict[str, Any] | None:
    """What the folder holds, once it is clear that this code may go on from there."""
    folder, results, environments = job.folder, None, []
    if folder.results.exists():
        results = files.read_json(folder.results)
    if results and results["finished"]:
        environments = [*results["earlier_environments"], results["environment"]]
    elif folder.checkpoint.exists():
        environments = Checkpoint.read(folder.checkpoint).progress.environments
    if all(environment["code"] == job.environment["code"] for environment in environments):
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


def _log_failure(job: Job, error: BaseException) -> None:
    details = str(error) if isinstance(error, UserError) else traceback.format_exc()
    with contextlib.suppress(UserError):  # on a full disk, the first error is the one to show
        job.folder.log(f"Stopped: {details}")
