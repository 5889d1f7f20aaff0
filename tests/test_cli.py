"""The command line, as a user meets it."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cil.cli import main
from tests.helpers import LAUNCH, ROOT, TINY, assert_same_bits, run, saved_state, tiny_job


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("method=ucri", "There is no method=ucri. Did you mean ucir?"),
        ("metod=ucir", "Did you mean method?"),
        ("reg=[rfc,cdw]", "There is no reg=cdw"),
        ("reg.rfc.weight=1", "Add reg=rfc"),
        ("reg=rfc reg.rfc.wieght=1", "Did you mean reg.rfc.weight?"),
        ("reg=rfc reg.rfc.weight=nan", "reg.rfc.weight=nan"),
        ("reg=rfc reg.rfc.weight=-1", "reg.rfc.weight=-1"),
        ("reg=rfc reg.rfc.sessions=some", "'base' or 'all'"),
        ("reg=incbd reg.incbd.skip=2", "reg.incbd.skip"),
        ("epochs=-1", "epochs=-1"),
        ("epochs=ten", "epochs=ten"),
        ("epochs=1.5 method=bic", "epochs=1.5"),
        ("+recipe.nesterov=true", "There is no setting recipe.nesterov"),
        ("recipe=fast recipe.optimizer=adamw", "Set recipe.optimizer=sgd"),
        ("split.base=7", "split.base=7 does not fit"),
        ("split.step=0", "split.step=0"),
        ("split.order=missing.txt", "missing.txt is no file"),
        ("data.classes=101", "data.classes=101"),
        ("data.validation=1", "data.validation=1"),
        ("data=cifar100 data.root=nowhere", "data.root=nowhere does not exist"),
        ("data=cifar100 data.root=.", "has no CIFAR-100"),
        ("data=imagenet100", "data.root"),
        ("memory.total=5", "memory.total=5"),
        ("method=lwf memory.per_class=5", "Add memory=herding"),
        ("method=il2m memory=none", "IL2M cannot work with memory=none"),
        ("method=bic memory=all", "Use memory=herding"),
        ("method=ucir head=linear", "Leave out head="),
        ("method=dytox backbone=resnet32", "Leave out backbone="),
        ("backbone=timm", "backbone.name"),
        ("backbone=timm backbone.name=resnet81", "Did you mean resnet"),
        ("trainer.precision=half", "trainer.precision=half"),
        ("seed=0,1", "Add -m"),
        ("-m seed=0,-1", "seed=-1"),
        ("ucir", "key=value"),
        ("sweep=rfc_alpha", "Add -m"),
        ("-m sweep=rfc_alfa", "Did you mean rfc_alpha?"),
        ("-m hydra/launcher=local seed=0,1 split.step=1,0", "split.step=0"),
        ("hydra/launcher=submitit_slurm", "There is no hydra/launcher=submitit_slurm"),
        ("hydra/launcher=slurm hydra.launcher.partiton=a", "no setting hydra.launcher.partiton"),
        ("hydra/launcher=slurm hydra.launcher.timeout_min=1h", "timeout_min=1h"),
        ("hydra.run.dir=here", "out="),
        ("trainer.num_nodes=2", "hydra/launcher=slurm"),
        ("out=/dev/null/runs", "Cannot write /dev/null/runs"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(settings, message, capsys):
    assert main(["train", *TINY, *settings.split()]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert len(line) < 400
    assert not list(Path().iterdir())


def test_plain_lines_where_output_is_no_terminal(capsys):
    assert main(["train", *TINY, "out=my runs, [1]"]) == 0
    output = capsys.readouterr()
    assert "Classes per session: 3 + 2 + 1" in output.out
    assert "Average incremental accuracy" in output.out.splitlines()[-1]
    assert "\x1b" not in output.out and not output.err
    assert len(list(Path("my runs, [1]").glob("*/results.json"))) == 1


def test_a_terminal_shows_a_bar_with_time_left_and_a_table():
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen([*LAUNCH, *TINY], stdout=theirs, env=environment) as process:
        os.close(theirs)
        shown = b""
        while b"Average" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 0
    assert all(word in shown for word in (b"whole run", b"left", b"accuracy", b"rank"))


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_stopped_process_fails_and_the_same_command_ends_with_the_same_bits(stop):
    settings = "reg=rfc", "epochs=8"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*LAUNCH, *TINY, *settings], **pipes) as process:
        next(line for line in process.stdout if "epoch 2/8" in line)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert not json.loads(tiny_job(*settings).folder.results.read_text())["finished"]
    assert_same_bits(saved_state(run(*settings)[0]), saved_state(run(*settings, out="whole")[0]))


def test_one_failure_stops_no_other_run(capsys):
    assert main(["train", "-m", *TINY, "recipe.base.lr=1e30,0.1"]) == 1
    assert "1 of 2 runs failed" in capsys.readouterr().err
    finished = [
        json.loads(file.read_text())["finished"] for file in Path().glob("*/*/results.json")
    ]
    assert sorted(finished) == [False, True]


def test_help_lists_the_groups_without_importing_torch():
    script = (
        "import atexit, sys, cil.cli; atexit.register(lambda: print('torch' in sys.modules)); "
        "cil.cli.main(['train', '-h'])"
    )
    shown = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)
    assert "reg: aux cwd incbd none rfc" in shown
    assert shown.endswith("False\n")
