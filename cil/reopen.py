"""Finished runs, as the commands that read them need them."""

from pathlib import Path
from typing import Any

from cil.errors import UserError
from cil.job import Job
from cil.settings import Config
from cil.store import files
from cil.store.run import RunFolder

ANY_MACHINE = {"accelerator": "auto", "devices": 1, "num_nodes": 1, "compile": False}


def finished_results(folder: RunFolder) -> dict[str, Any]:
    if not folder.results.is_file():
        inside = sorted(folder.path.glob("*/results.json"))
        hint = f" Name one inside it, such as {inside[0].parent}" if inside else ""
        raise UserError(f"{folder.path} is not a run folder: it has no results.json.{hint}")
    results = files.read_json(folder.results)
    if not results["finished"]:
        raise UserError(f"{folder.path} is not finished. Run its command again to finish it.")
    return results


def stored_config(results: dict[str, Any]) -> Config:
    """The run's config, needing neither its class order's file nor a download of weights."""
    config = results["config"]
    backbone = config["backbone"]
    if backbone["_target_"] == "cil.nets.timm.Timm":
        backbone = backbone | {"weights": None, "fetch": False}
    return config | {
        "backbone": backbone,
        "split": config["split"] | {"order": results["class_order"]},
        "trainer": config["trainer"] | ANY_MACHINE,
    }


def job_of(results: dict[str, Any], data_root: Path | None) -> Job:
    """The run's job, on the same images."""
    config = stored_config(results)
    if data_root and "root" in config["data"]:
        config["data"] = config["data"] | {"root": str(data_root)}
    try:
        job = Job(config)
    except UserError as error:
        raise UserError(f"{error} If the run's images have moved, add --data-root.") from error
    if job.images["fingerprint"] != results["images"]["fingerprint"]:
        raise UserError(
            f"{config['data'].get('root')} no longer holds the images that the run was trained on. "
            "Point --data-root at those, or train again."
        )
    return job
