import json
import subprocess
import sys
from pathlib import Path

from cil.cli import main
from tests.helpers import TINY


def test_three_jobs_give_three_closed_runs_also_when_one_raises():
    assert main(["train", "-m", *TINY, "logger=wandb", "recipe.base.lr=0.1,1e30,0.2"]) == 1
    runs = {}
    for folder in Path().glob("runs/*/wandb/offline-run-*"):
        command = [sys.executable, "-m", "wandb", "leet", "summary", folder]
        run = json.loads(subprocess.check_output(command))
        runs[run["config"]["recipe"]["base"]["lr"]] = run, folder.parents[1] / "results.json"
    assert [runs[lr][0]["state"] for lr in (0.1, 1e30, 0.2)] == ["finished", "failed", "finished"]
    run, results = runs[0.2]
    assert run["summary"]["last_accuracy"] == json.loads(results.read_text())["last_accuracy"]
