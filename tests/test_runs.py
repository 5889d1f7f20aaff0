"""Run folders: results, resuming, sharing, and what may go wrong on the way."""

import errno
import json
import os
import shutil
import sys
from pathlib import Path

import pytest
import torch

from cil import config
from cil.errors import UserError
from cil.recipe import Recipe
from cil.settings import check
from cil.store import code
from cil.store.checkpoint import Checkpoint
from cil.train import train
from tests.helpers import KillAfter, Killed, assert_same_bits, run, saved_state, scores, tiny_job


def interrupted(*settings, epochs=3, **top):
    with pytest.raises(Killed):
        train(job := tiny_job(*settings, **top), KillAfter(epochs))
    return job


def test_what_a_run_stores():
    job, _ = run(keep="all")
    results = json.loads(job.folder.results.read_text())
    assert (results["format"], results["finished"], results["base_reused"]) == (1, True, False)
    assert results["config"] == job.config
    assert [session["classes"] for session in results["sessions"]] == [3, 5, 6]
    assert [len(session["by_session"]) for session in results["sessions"]] == [1, 2, 3]
    accuracies = [session["accuracy"] for session in results["sessions"]]
    assert results["average_incremental_accuracy"] == pytest.approx(sum(accuracies) / 3)
    assert {file.name for file in job.folder.path.glob("[!.]*")} == {
        *("config.yaml", "train.log", "metrics.jsonl", "checkpoint.safetensors", "results.json"),
        *(f"session-00{index}.safetensors" for index in range(3)),
    }


def test_short_epochs_are_saved_together_and_a_kill_between_saves_loses_no_row(monkeypatch):
    def rows(job):
        return [row | {"seconds": None} for row in job.folder.read_metrics()]

    whole, _ = run("epochs=4", out="whole")
    monkeypatch.setattr("cil.runner.WORK_PER_SAVE", 1e12)
    monkeypatch.setattr("cil.runner.MOST_UNSAVED_SECONDS", 1e6)
    killed = interrupted("epochs=4", epochs=3)
    assert Checkpoint.read(killed.folder.checkpoint).progress.epoch == len(rows(killed)) == 1
    resumed, _ = run("epochs=4")
    assert_same_bits(saved_state(whole), saved_state(resumed))
    assert rows(resumed) == rows(whole)
    sharing, _ = run("epochs=4", "split.step=3")
    assert rows(sharing)[:4] == rows(whole)[:4]


def test_each_phase_takes_its_steps_from_its_own_first_rate():
    job, _ = run("method=eeil", "epochs=4", "memory.per_class=2", "data.classes=5")
    rows = [(row["phase"], row["steps"], round(row["lr"], 6)) for row in job.folder.read_metrics()]
    main = [("train", 3, rate) for rate in (0.1, 0.1, 0.01, 0.001)]
    assert rows == [*main, *main, ("balance", 2, 0.01)]


@pytest.mark.parametrize(
    ("settings", "base", "novel"),
    [
        ("method=ucir", [80, 120], [80, 120]),
        ("experiment=small", [15, 22], [15, 22]),
        ("data=imagenet100", [30, 60], [30, 60]),
        ("method=wa", [60, 120, 170], [60, 100, 140]),
        ("method=der", [60, 120, 170], [80, 120, 150]),
        ("method=ccil_sd data=imagenet100", [30, 60], [20, 35]),
    ],
)
def test_rates_drop_at_the_published_epochs(settings, base, novel):
    recipe = check(config.compose(settings.split())["recipe"], Recipe, "recipe")
    for schedule, drops in ((recipe.base, base), (recipe.novel, novel)):
        rate = schedule.rate
        assert [e for e in range(1, schedule.epochs) if rate(e) < rate(e - 1)] == drops


def test_the_head_can_have_a_higher_rate():
    one_step = "method=finetune", "epochs=1", "data.classes=3", "recipe.batch_size=18"
    states = [saved_state(run(*one_step, f"+recipe.head_lr_factor={f}")[0]) for f in (1, 2, 3)]
    heads = [state.pop("net.head.blocks.0.weight") for state in states]
    assert (heads[1] - heads[0]).norm() > 0
    torch.testing.assert_close(heads[2] - heads[1], heads[1] - heads[0])
    assert_same_bits(*({k: v for k, v in s.items() if "branches" in k} for s in states[:2]))


def test_warm_up_and_cosine():
    rate = check(config.compose(["method=dytox"])["recipe"], Recipe, "recipe").base.rate
    assert [rate(1), rate(5), rate(250)] == pytest.approx([5e-5, 2.5e-4, 1.3e-4], rel=1e-3)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("experiment=small", ("resnet32", "herding", 20, None, 30)),
        ("experiment=small method=lwf", ("resnet32", "none", None, None, 30)),
        ("experiment=small method=dytox", ("convit", "herding", 20, None, 30)),
        ("experiment=small method=ccil_sd", ("resnet32", "random", 20, None, 30)),
        ("experiment=small backbone=resnet18 epochs=3", ("resnet18", "herding", 20, None, 3)),
        ("experiment=small memory.total=99", ("resnet32", "herding", None, 99, 30)),
        ("method=ucir", ("resnet18", "herding", 20, None, 160)),
        ("method=der", ("resnet32", "herding", None, 2000, 170)),
        ("method=foster", ("resnet32", "herding", 20, None, 170)),
        ("method=foster split=b10s10", ("resnet32", "herding", None, 2000, 170)),
        ("method=foster split=b10s10 memory.per_class=5", ("resnet32", "herding", 5, None, 170)),
    ],
)  # fmt: skip
def test_methods_presets_and_the_command_line(settings, expected):
    got = config.compose(settings.split())
    memory = map(got["memory"].get, ("selection", "per_class", "total"))
    assert (got["backbone"]["name"], *memory, got["recipe"]["novel"]["epochs"]) == expected


def test_a_finished_run_is_skipped(capsys):
    job, results = run()
    stamp = job.folder.checkpoint.stat().st_mtime_ns
    assert run()[1] == results
    assert job.folder.checkpoint.stat().st_mtime_ns == stamp
    assert "Already finished" in capsys.readouterr().out


def test_a_run_killed_within_an_epoch_can_be_moved_and_continued():
    interrupted()
    shutil.move("runs", "elsewhere")
    (resumed, results), (whole, expected) = run(out="elsewhere"), run()
    assert "Resuming session 1 after epoch 1" in (resumed.folder.path / "train.log").read_text()
    assert_same_bits(saved_state(resumed), saved_state(whole))
    assert scores(results) == scores(expected)


def test_any_setting_that_matters_has_its_own_folder():
    changes = (
        "seed=1",
        "epochs=3",
        "method.margin=0.4",
        "split.order=1",
        "memory=random",
        "reg=rfc",
    )
    assert len({tiny_job(change).folder for change in changes} | {tiny_job().folder}) == 7
    assert tiny_job("method.ranking=1.0").folder == tiny_job().folder


def test_a_second_launch_is_refused():
    with tiny_job().folder.locked(), pytest.raises(UserError, match="already being trained"):
        run()


@pytest.mark.parametrize("finished", [True, False])
def test_results_of_other_code_are_never_passed_off(finished, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(code, "fingerprint", lambda names: "older")
        job = run()[0] if finished else interrupted()
    with pytest.raises(UserError, match="other_code=restart"):
        run()
    accepted = run(other_code="accept")[1]
    assert [*accepted["earlier_environments"], accepted["environment"]][0]["code"] == "older"
    restarted = run(other_code="restart")[1]
    assert restarted["environment"]["code"] != "older"
    assert not restarted["earlier_environments"] and not restarted["base_reused"]
    assert (job.folder.path / ".replaced-1/results.json").exists()


def test_the_code_fingerprint_follows_code_and_not_comments(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    Path("own_loss.py").write_text("import own_weight")
    prints = []
    for text in ("W = 1", '''"""Doc."""\nW = (1)  # why''', "W = 2"):
        Path("own_weight.py").write_text(text)
        __import__("own_loss")
        code._read.cache_clear()
        prints.append(code.fingerprint(["own_loss"]))
    del sys.modules["own_loss"], sys.modules["own_weight"]
    assert prints[0] == prints[1] != prints[2]


def test_a_full_disk_is_named_and_loses_nothing(monkeypatch):
    job = interrupted()
    before, fsync = job.folder.checkpoint.read_bytes(), os.fsync

    def no_room_for_weights(file):
        if os.fstat(file).st_size > 100_000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(file)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_room_for_weights)
        with pytest.raises(UserError, match="checkpoint.safetensors: No space left on device"):
            run()
    assert job.folder.checkpoint.read_bytes() == before
    (resumed, _), (whole, _) = run(), run(out="whole")
    assert_same_bits(saved_state(resumed), saved_state(whole))
    assert len(resumed.folder.read_metrics()) == len(whole.folder.read_metrics())


@pytest.mark.parametrize(
    ("content", "message"), [("{", "is damaged"), ('{"format": 99}', "Upgrade cil-lab")]
)
def test_an_unreadable_result_is_named(content, message):
    interrupted(epochs=1).folder.results.write_text(content)
    with pytest.raises(UserError, match=f"results.json .*{message}"):
        run()


def test_a_loss_that_turns_nan_is_named_and_never_saved(monkeypatch):
    monkeypatch.setattr("cil.methods.ucir.cosine_distance", lambda a, b: a.sum() * torch.nan)
    with pytest.raises(UserError, match=r"\(less_forget = nan\) in epoch 1 of session 1"):
        run()
    assert all(t.isfinite().all() for t in saved_state(tiny_job()).values())


@pytest.mark.parametrize("method", ["ucir", "eeil", "podnet"])
def test_divergence_is_reported_through_every_regularizer(method):
    with pytest.raises(UserError, match="no longer finite"):
        run(f"method={method}", "reg=[rfc,cwd,incbd,aux]", "recipe.base.lr=1e30")


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("method=lwf", "method=il2m split.step=1", True),
        ("method=ucir reg=aux", "method=ucir reg=aux method.margin=0.1 memory=random", True),
        ("method=wa", "method=der reg=rfc reg.rfc.weight=0", True),
        ("method=lwf", "method=si", False),
        ("method=replay", "method=bic", False),
        ("reg=rfc", "reg=rfc reg.rfc.weight=0.2", False),
        ("seed=0", "seed=1", False),
    ],
)
def test_a_base_session_is_shared_only_where_it_gives_the_same_bits(first, second, shared):
    _, earlier = run(*first.split())
    later, results = run(*second.split())
    assert results["base_reused"] == shared == (results["base_key"] == earlier["base_key"])
    if shared:
        fresh, _ = run(*second.split(), out="fresh")
        assert_same_bits(saved_state(later), saved_state(fresh))


def test_a_job_that_dies_in_its_base_session_blocks_no_other():
    dead = interrupted("method=lwf", epochs=1)
    assert Checkpoint.read(dead.folder.checkpoint).progress.epoch == 1
    assert not run("method=il2m")[1]["base_reused"]
    (resumed, _), (whole, _) = run("method=lwf"), run("method=lwf", out="whole")
    assert_same_bits(saved_state(resumed), saved_state(whole))
