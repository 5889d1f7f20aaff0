"""Sweeps on a real SLURM. `make test-cluster` starts one."""

import json
import re
import subprocess
import time
from pathlib import Path

import pytest

from cil.cli import main
from cil.launch.status import find_runs, statuses
from tests.helpers import LAUNCH, TINY, assert_same_runs, launch, own_regularizer, wait_for

SLURM = ["hydra/launcher=slurm", "hydra.launcher.cpus_per_task=1", "hydra.launcher.poll_seconds=1"]
SLOW = ["--config-dir", "mine", "reg=[own,rfc]", "epochs=20"]


def shell(command):
    return subprocess.check_output(command.split(), text=True)


def states(root="runs"):
    return sorted(status.state for status in statuses(find_runs(Path(root))))


def first_run(root="runs"):
    return next(find_runs(Path(root)))


def restarts():
    job = json.loads(first_run().ticket.read_text())["slurm_job"]
    return int(re.search(r"Restarts=(\d+)", shell(f"scontrol show job {job}"))[1])


def start(*settings):
    """Start a run that takes its time, and return its submitter once it is in session 1."""
    own_regularizer("time.sleep(float(os.environ.get('PAUSE', 0)))")
    submitter = subprocess.Popen([*LAUNCH, *TINY, *SLURM, *SLOW, *settings])
    wait_for(lambda: any('"session": 1' in f.read_text() for f in Path().glob("runs/*/*.jsonl")))
    return submitter


def assert_as_unbroken(*settings):
    launch(*SLOW, *settings, "out=unbroken")
    assert_same_runs(first_run(), first_run("unbroken"))
    epochs = re.findall(
        r"session \d  train  epoch \d+", (first_run().path / "train.log").read_text()
    )
    assert len(epochs) - len(set(epochs)) <= restarts()
    assert "Resuming" in (first_run().path / "train.log").read_text()


def test_a_sweep_shares_its_base_and_outlives_its_terminal():
    grid = ["-m", "method=lwf,il2m", "split.step=1,2", "trainer.accelerator=auto"]
    with subprocess.Popen([*LAUNCH, *TINY, *SLURM, *grid], stdout=subprocess.PIPE) as submitter:
        wait_for(lambda: len(list(Path().glob("runs/*/.ticket.json"))) == 4)
        submitter.kill()
    assert shell("squeue --noheader --array --format=%b").count("gpu:1") == 4
    wait_for(lambda: states() == ["done"] * 4)
    results = [json.loads(run.results.read_text()) for run in find_runs(Path("runs"))]
    assert sorted(each["base_reused"] for each in results) == [False, True, True, True]
    assert "Submitted 0 of 4" in launch(*SLURM, *grid).stdout


def test_two_nodes_give_the_bits_of_two_local_ranks():
    launch(*SLURM, "reg=[rfc,incbd]", "hydra.launcher.nodes=2")
    launch("reg=[rfc,incbd]", "trainer.devices=2", "out=local")
    assert json.loads(first_run().results.read_text())["environment"]["world_size"] == 2
    assert_same_runs(first_run(), first_run("local"))


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_preempted_job_is_requeued_once(nodes):
    submitter = start("hydra.launcher.setup=['export PAUSE=0.1']", f"trainer.num_nodes={nodes}")
    shell("sbatch --partition=urgent --nodes=2 --exclusive --output=/dev/null --wrap=true")
    wait_for(lambda: states() == ["waiting"])
    assert submitter.wait(300) == 0
    assert restarts() == 1
    assert_as_unbroken(f"trainer.devices={nodes}")


def test_a_job_requeues_itself_at_its_time_limit():
    settings = "hydra.launcher.setup=['export PAUSE=$((SLURM_RESTART_COUNT ? 0 : 1))']"
    own_regularizer("time.sleep(float(os.environ.get('PAUSE', 0)))")
    launch(*SLURM, *SLOW, settings, "hydra.launcher.timeout_min=1")
    assert restarts() == 1
    assert_as_unbroken()


def test_two_failures_of_six_stop_no_other_and_only_they_run_again():
    own_regularizer("assert not (os.path.exists('broken') and self.weight > 4), 'too heavy'")
    Path("broken").touch()
    grid = ["-m", *SLURM, "--config-dir", "mine", "reg=own", "reg.own.weight=1,2,3,4,5,6"]
    assert "2 of 6 runs failed" in launch(*grid, status=1).stderr
    assert states() == ["done"] * 4 + ["failed"] * 2
    traces = [json.loads(file.read_text())["traceback"] for file in Path().glob("runs/*/failure*")]
    assert [trace.endswith("AssertionError: too heavy\n") for trace in traces] == [True, True]
    Path("broken").unlink()
    assert "Submitted 2 of 6" in launch(*grid).stdout
    assert states() == ["done"] * 6


def test_the_rank_that_raised_is_the_one_reported():
    own_regularizer("assert distributed.rank() == 0, 'only here'")
    failed = launch(*SLURM, "--config-dir", "mine", "reg=own", "trainer.num_nodes=2", status=1)
    assert "AssertionError: only here" in failed.stderr
    assert first_run().first_failure()["rank"] == 1


def test_a_cancelled_job_is_failed_and_not_running():
    submitter = start("hydra.launcher.setup=['export PAUSE=0.2']")
    assert states() == ["running"]
    shell("scancel --user=root")
    assert submitter.wait(60) == 1
    assert states() == ["failed"]


def test_a_queued_job_refuses_code_that_changed():
    own_regularizer("pass")
    settings = [*SLURM, "--config-dir", "mine", "reg=own", "hydra.launcher.partition=closed"]
    with subprocess.Popen(
        [*LAUNCH, *TINY, *settings], stderr=subprocess.PIPE, text=True
    ) as submitter:
        wait_for(lambda: list(Path().glob("runs/*/.ticket.json")))
        assert states() == ["waiting"]
        time.sleep(1)
        own_regularizer("self.weight += 1")
        job = shell("squeue --noheader --partition=closed --format=%i")
        shell(f"scontrol update job={job} partition=main")
        assert "The code changed while this job was queued" in submitter.communicate()[1]


def test_a_wrong_partition_is_named(capsys):
    assert main(["train", *TINY, *SLURM, "hydra.launcher.partition=nowhere"]) == 1
    assert "invalid partition" in capsys.readouterr().err.lower()
