"""Read run folders, and say which of them are repetitions of each other."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from cil.errors import UserError
from cil.launch.status import Status, find_runs, statuses
from cil.naming import essentials, label, split_name
from cil.store import files
from cil.store.run import RunFolder

POOLED_ORDERS = ("podnet1", "podnet2", "podnet3")  # the papers average over these
POOLED = "podnet1-3"
Settings = dict[str, Any]


@with_config(ConfigDict(allow_inf_nan=False, strict=True))
class _Session(TypedDict):
    classes: int
    accuracy: float
    by_session: list[float | None]
    effective_rank: float
    seconds: float


@with_config(ConfigDict(allow_inf_nan=False, strict=True))
class _Summary(TypedDict):
    average_incremental_accuracy: float
    last_accuracy: float


_SESSIONS, _SUMMARY = TypeAdapter(list[_Session]), TypeAdapter(_Summary)


@dataclass(eq=False)
class Run:
    folder: RunFolder
    results: dict[str, Any]
    settings: Settings  # all that separates it from other runs, but for `trial` and `code`
    trial: str  # the seed, and the class order where the papers average over it
    code: str
    method: str
    backbone: str
    regularizers: tuple[str, ...]
    split: str
    analysis: dict[str, Any] | None

    @property
    def finished(self) -> bool:
        return self.results["finished"]


@dataclass
class Found:
    runs: list[Run]
    unfinished: list[Status]
    damaged: list[str]


def read_runs(root: Path) -> Found:
    runs, open_ended, damaged = [], [], []
    for folder in find_runs(root):
        try:
            run = _read(folder) if folder.results.exists() else None
        except (UserError, OSError) as error:
            damaged.append(str(error))
            continue
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = error.errors()[0]["loc"] if isinstance(error, ValidationError) else error
            damaged.append(f"{folder.results} is damaged (at {cause}). Restore it, or delete it.")
            continue
        runs += [run] if run else []
        open_ended += [] if run and run.finished else [folder]
        if run and folder.analysis.exists():
            try:
                run.analysis = _read_analysis(folder, len(run.results["sessions"]))
            except UserError as error:
                damaged.append(str(error))
    return Found(runs, statuses(open_ended), damaged)


def _read(folder: RunFolder) -> Run:
    results = files.read_json(folder.results)
    sessions, config = _SESSIONS.validate_python(results["sessions"]), results["config"]
    if results["finished"]:
        _SUMMARY.validate_python(results)
        if not sessions or not all(session["by_session"] for session in sessions):
            raise ValueError("sessions")
    settings, trial = essentials(config), f"seed {config['seed']}"
    settings["precision"] = results["environment"]["precision"]
    order = settings["split.order"]
    if order in POOLED_ORDERS:
        settings["split.order"], trial = POOLED, f"{order}, {trial}"
    else:
        settings["images"] = results["images"]["fingerprint"]
        if isinstance(order, str | list):  # a file's name says nothing of what it held
            settings["split.order"] = f"listed ({files.digest(results['class_order'])})"
    codes = {each["code"] for each in (results["environment"], *results["earlier_environments"])}
    names = label(config["method"]), label(config["backbone"]), tuple(config["reg"])
    code = "+".join(sorted(codes))
    return Run(folder, results, settings, trial, code, *names, split_name(config["split"]), None)


def _read_analysis(folder: RunFolder, sessions: int) -> dict[str, Any]:
    analysis = files.read_json(folder.analysis)
    with contextlib.suppress(KeyError, TypeError):
        if len(analysis["sessions"]) == sessions and analysis["by_eigenvalue"]:
            return analysis
    raise UserError(f"{folder.analysis} is damaged. Run `cil analyze` on its run again.")
