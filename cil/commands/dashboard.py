"""build a Weights & Biases dashboard for runs made with logger=wandb"""

import argparse
from typing import Any

from cil.errors import UserError

BY_SESSION = ("accuracy", "base_accuracy", "novel_accuracy", "effective_rank")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--entity", required=True, help="your W&B user or team")
    parser.add_argument("--project", default="cil-lab", help="default: %(default)s")


def run(options: argparse.Namespace) -> None:
    view = workspace(options.entity, options.project)
    try:
        view.save()  # which prints the address
    except Exception as error:  # W&B and its HTTP clients each have their own
        raise UserError(
            f"W&B did not take the dashboard ({error}). Run `wandb login`, and check the names."
        ) from error


def workspace(entity: str, project: str) -> Any:
    from cil.observers.wandb import EPOCH_AXIS, SESSION_AXIS, SUMMARY

    try:
        import wandb_workspaces.reports.v2 as panels
        import wandb_workspaces.workspaces as views
    except ImportError as error:
        raise UserError("This needs another package: pip install wandb-workspaces") from error

    spread: dict[str, Any] = {"groupby_aggfunc": "mean", "groupby_rangefunc": "stddev"}
    sections: dict[str, list[Any]] = {
        "Summary": [panels.BarPlot(title=name, metrics=[name], **spread) for name in SUMMARY],
        "By session": [
            panels.LinePlot(title=name, x=SESSION_AXIS, y=[f"session/{name}"], **spread)
            for name in BY_SESSION
        ],
        "Training": [
            panels.LinePlot(title="loss terms", x=EPOCH_AXIS, metric_regex="^loss/"),
            panels.LinePlot(title="learning rate", x=EPOCH_AXIS, y=["train/lr"], log_y=True),
        ],
    }
    return views.Workspace(
        entity=entity,
        project=project,
        name="cil-lab",
        sections=[views.Section(name=k, panels=v, is_open=True) for k, v in sections.items()],
        runset_settings=views.RunsetSettings(groupby=[views.Metric("Group")]),
    )
