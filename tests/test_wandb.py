"""Offline W&B runs, read back from their files."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from cil.cli import main
from cil.train import train
from tests.helpers import TINY, KillAfter, Killed, tiny_job


def leet(*arguments):
    return subprocess.check_output([sys.executable, "-m", "wandb", "leet", *arguments], text=True)


def read_back(folder):
    """The run's own record, and its logged rows."""
    records = [json.loads(line) for line in leet("inspect", "--json", folder).splitlines()]
    rows = [record["history"]["item"] for record in records if "history" in record]
    return next(record["run"] for record in records if "run" in record), rows


def column(rows, key):
    return [row[key] for row in rows if key in row]


def test_three_jobs_give_three_closed_runs_also_when_one_raises():
    assert main(["train", "-m", *TINY, "logger=wandb", "recipe.base.lr=0.1,1e30,0.2"]) == 1
    runs = {}
    for folder in Path().glob("runs/*/wandb/offline-run-*"):
        run = json.loads(leet("summary", folder))
        runs[run["config"]["recipe"]["base"]["lr"]] = run, folder
    assert [runs[lr][0]["state"] for lr in (0.1, 1e30, 0.2)] == ["finished", "failed", "finished"]
    run, folder = runs[0.2]
    results, (_, rows) = (
        json.loads((folder.parents[1] / "results.json").read_text()),
        read_back(folder),
    )
    assert run["summary"]["last_accuracy"] == results["last_accuracy"]
    assert column(rows, "session/index") == [0, 1, 2]
    for name in ("accuracy", "effective_rank"):
        assert column(rows, f"session/{name}") == [session[name] for session in results["sessions"]]
    assert (len(column(rows, "train/lr")), len(column(rows, "loss/less_forget"))) == (6, 4)
    matrix = json.loads((folder / "files" / column(rows, "accuracy_matrix.path")[0]).read_text())
    assert [row[2] for row in matrix["data"][-3:]] == results["sessions"][-1]["by_session"]


def test_a_restart_keeps_its_id_and_axis_and_seeds_share_a_group():
    with pytest.raises(Killed):
        train(tiny_job("logger=wandb"), KillAfter(3))
    settings = [("logger=wandb",), ("logger=wandb", "seed=1"), ("logger=wandb", "split.step=1")]
    jobs = [tiny_job(*each) for each in settings]
    for job in jobs:
        train(job)
    folders = [sorted(job.folder.path.glob("wandb/offline-run-*")) for job in jobs]
    first, again, seeded, other = (read_back(folder) for each in folders for folder in each)
    assert first[0]["run_id"] == again[0]["run_id"] != seeded[0]["run_id"]
    assert first[0]["run_group"] == seeded[0]["run_group"] != other[0]["run_group"]
    assert column(first[1] + again[1], "train/total_epochs") == [1, 2, 3, 4, 5, 6]
    assert column(other[1], "train/session")[:3] == [0, 0, 1]  # with its reused base session


def test_a_job_that_resumes_into_another_jobs_base_logs_each_epoch_once():
    with pytest.raises(Killed):
        train(job := tiny_job("logger=wandb"), KillAfter(1))
    train(tiny_job("split.step=1"))
    assert train(tiny_job("logger=wandb"))["base_reused"]
    folders = sorted(job.folder.path.glob("wandb/offline-run-*"))
    rows = [row for folder in folders for row in read_back(folder)[1]]
    assert column(rows, "train/total_epochs") == [1, 2, 3, 4, 5, 6]


def test_the_dashboard_plots_what_runs_log(monkeypatch):
    sent = []
    monkeypatch.setattr(
        "wandb_workspaces.workspaces.Workspace.save", lambda w: sent.append(w._to_model())
    )
    assert main(["dashboard", "--entity", "team"]) == 0
    assert (sent[0].entity, sent[0].project) == ("team", "cil-lab")
    train(job := tiny_job("logger=wandb"))
    run = json.loads(leet("summary", next(job.folder.path.glob("wandb/offline-run-*"))))
    sections = sent[0].spec.section.panel_bank_config.sections
    plots = [panel.config.model_dump() for section in sections for panel in section.panels]
    keys = {key for plot in plots for key in [*(plot["metrics"] or ()), plot.get("x_axis")] if key}
    assert len(keys) == 10
    assert keys < set(run["summary"])
