"""From a finished run to a model."""

import itertools
from pathlib import Path

import torch
from torch import Tensor

from cil.data.images import Images
from cil.deploy.exemplars import Exemplars
from cil.deploy.model import AnyPath, Model
from cil.job import MODEL
from cil.method import Method
from cil.reopen import finished_results, job_of, stored_config
from cil.runner import regrow
from cil.settings import check
from cil.store.checkpoint import Checkpoint
from cil.store.run import RunFolder
from cil.view import View


def export(run: AnyPath, data_root: AnyPath | None = None) -> Model:
    """The run's images are needed only if its method keeps exemplars."""
    folder = RunFolder(Path(run))
    results = finished_results(folder)
    state, whole = Checkpoint.read(folder.checkpoint).method, stored_config(results)
    if results["sessions"][-1]["exemplars"]:
        job = job_of(results, Path(data_root) if data_root else None)
        regrow(job.method, job.curriculum)
        job.method.load_state_dict(state)
        state, exemplars = compact(job.method, job.curriculum.train)
    else:
        nothing = torch.empty(0, dtype=torch.long)
        state, exemplars = state | {"memory.ranks": nothing}, Exemplars([], nothing)
    config = {key: whole[key] for key in (*MODEL, "seed", "trainer")}
    config["data"] = {key: value for key, value in whole["data"].items() if key != "root"}
    seen = [0, *(session["classes"] for session in results["sessions"])]
    sizes = [after - before for before, after in itertools.pairwise(seen)]
    view = check(results["images"]["view"], View, "view")
    return Model(config, results["class_order"], sizes, view, state, exemplars)


def compact(method: Method, images: Images) -> tuple[dict[str, Tensor], Exemplars]:
    """The method's state, as if it had never known any image but its exemplars."""
    kept = method.exemplars().unique()
    state = method.state_dict() | {"memory.ranks": method.memory.ranks[kept]}
    return {k: v.cpu() for k, v in state.items()}, Exemplars.of(images.select(kept))
