"""Sweep files, the local launcher and `cil status`. SLURM has its own tests in cluster/."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.commands import timed, without_scheduler
from cil import config
from cil.cli import main
from cil.job import Job
from cil.launch import grid
from cil.launch.local import share_out
from cil.launch.status import find_runs, statuses
from cil.train import train
from tests.helpers import LAUNCH, ROOT, TINY, launch, own_regularizer, run, tiny_job, wait_for

SWEEPS = config.choices("sweeps", [ROOT])


def states():
    return sorted(status.state for status in statuses(find_runs(Path("runs"))))


@pytest.mark.parametrize("name", SWEEPS)
def test_a_sweep_composes_and_runs_on_the_demo(name):
    assert config.compose_all(grid.runs([f"sweep={name}", "split=b50s5"], None))
    runs = grid.runs([f"sweep={name}", *TINY, "data=demo"], None)
    for settings in (runs[0], runs[-1]):
        assert train(Job(config.compose(settings)))["finished"]


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ("sweep=rfc_table1", 324),
        ("sweep=rfc_table1 method=ucir,lwf data=cifar100", 36),
        ("sweep=rfc_table1 method=wa", 36),
        ("sweep=incbd_table1 method=der", 6),
        ("sweep=incbd_table1 reg=[incbd,aux] split=b2s2", 3),
        ("sweep=incbd_weights", 25),
        ("sweep=rfc_alpha experiment=demo data=demo split=b50s10 epochs=2 seed=0", 7),
        ("seed=range(3) reg=none,[rfc,cwd]", 6),
    ],
)
def test_the_command_line_narrows_a_sweep(settings, count):
    assert len(grid.runs(settings.split(), None)) == count


def test_composing_together_equals_hydra():
    runs = [["reg=rfc", f"reg.rfc.weight={w}", "memory.total=50", "epochs=7"] for w in (0, 0.5)]
    alone = [config._resolve(config._compose(settings, [config.CONF])) for settings in runs]
    assert config.compose_all(runs) == alone


def test_a_dry_run_lists_and_writes_nothing(capsys):
    assert main(["train", "-m", *TINY, "--dry-run", "seed=0,1"]) == 0
    *listed, last = capsys.readouterr().out.splitlines()
    assert [line.split()[-1] for line in listed] == ["seed=0", "seed=1"]
    assert last.startswith("2 runs")
    assert not list(Path().iterdir())


def test_half_a_slurm_is_named(monkeypatch, capsys):
    monkeypatch.setattr("shutil.which", lambda name: name == "sbatch")
    assert main(["train", "-m", *TINY, "hydra/launcher=slurm"]) == 1
    assert "There is no srun here" in capsys.readouterr().err


def test_the_benchmarks_stand_in_for_slurm_takes_a_sweep(monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    without_scheduler(Path("bin").absolute())
    assert all(
        shutil.which(name) == str(Path("bin", name).absolute()) for name in ("sbatch", "srun")
    )
    timed("sweep", "", f"train -m {' '.join(TINY)} hydra/launcher=slurm", until="Submitted")
    assert len(list(Path("runs").glob("*/.ticket.json"))) == 1


def test_a_sweep_of_your_own():
    Path("mine/sweep").mkdir(parents=True)
    Path("mine/sweep/own.yaml").write_text(
        "\ufeffall: {seed: [1, 2]}\r\nrows: [{epochs: null}, {reg: rfc}]"
    )
    assert grid.runs(["sweep=own", "seed=2"], Path("mine")) == [
        ["seed=2", "epochs=null"],
        ["seed=2", "reg=rfc"],
    ]


@pytest.mark.parametrize(
    ("gpus", "devices", "parallel", "expected"),
    [
        ("", 1, None, [("", 1)] * 4),
        ("", 1, 2, [("", 2)] * 2),
        ("0123", 2, None, [("0,1", 2), ("2,3", 2)]),
        ("57", 1, 4, [("5", 1), ("7", 1), ("5", 1), ("7", 1)]),
    ],
)
def test_cores_and_gpus_are_shared_out(gpus, devices, parallel, expected):
    assert share_out(gpus, 4, devices, parallel, tasks=9) == expected


def test_side_by_side_a_crash_and_an_error_stop_no_other_and_only_they_run_again():
    own_regularizer(
        "if os.path.exists('broken'): "
        "assert self.weight != 5; self.weight == 6 and os.kill(os.getpid(), 9)"
    )
    Path("broken").touch()
    sweep = ["-m", "hydra/launcher=local", "hydra.launcher.parallel=2", "--config-dir", "mine"]
    sweep += ["reg=own", "reg.own.weight=5,6,1", "split.step=1,2"]
    reasons = launch(*sweep, status=1).stderr
    assert "4 of 6 runs failed" in reasons
    assert reasons.count("AssertionError") == reasons.count("exit status -9") == 2
    done = [
        json.loads(s.folder.results.read_text())
        for s in statuses(find_runs(Path("runs")))
        if s.state == "done"
    ]
    assert sorted(results["base_reused"] for results in done) == [False, True]

    Path("broken").unlink()
    with subprocess.Popen([*LAUNCH, *TINY, *sweep], stdout=subprocess.PIPE, text=True) as submitter:
        assert "Submitted 4 of 6" in submitter.stdout.readline()
        submitter.send_signal(signal.SIGHUP)
    assert "failed" not in states()
    wait_for(lambda: states() == ["done"] * 6)


def test_status_gives_reasons_without_importing_torch():
    run(seed=0)
    assert main(["train", *TINY, "recipe.base.lr=1e30"]) == 1
    run(seed=1)[0].folder.results.write_text("{")
    killed, running = tiny_job(seed=2).folder, tiny_job(seed=3).folder
    with killed.locked():
        killed.log("started")
    script = "import sys, cil.cli; cil.cli.main(['status']); print('torch' in sys.modules)"
    with running.locked():
        running.log("started")
        shown = subprocess.check_output(
            [sys.executable, "-c", f"import sys; sys.path.append({str(ROOT)!r}); {script}"],
            text=True,
        )
    assert shown.endswith("1 done, 1 running, 0 waiting, 3 failed\nFalse\n")
    assert all(reason in shown for reason in ("no longer finite", "is damaged", "killed"))
