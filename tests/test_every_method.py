"""What holds for every method, with no special case."""

import itertools
import math

import pytest
import torch
from torch import nn

from cil import config
from cil.fit import Fit
from cil.job import Job
from cil.store.checkpoint import Checkpoint
from cil.train import train
from tests.helpers import (
    ALL_REGULARIZERS,
    METHODS,
    REGULARIZERS,
    Killed,
    assert_same_bits,
    noise_job,
    run,
    saved_state,
    scores,
    tiny_config,
    tiny_job,
)

pytestmark = pytest.mark.parametrize("method", [f"method={name}" for name in METHODS])


def test_builds_at_full_size_with_no_other_option(method):
    job = Job(config.compose([method, "data=demo"]))
    assert job.method.recipe.novel.epochs >= 120
    assert len(job.curriculum.tasks) == 6


def test_resumes_from_every_checkpoint_to_the_same_bits(method, monkeypatch):
    whole, expected = run(method, ALL_REGULARIZERS, out="whole")
    write = Checkpoint.write

    def write_and_die(checkpoint, path):
        write(checkpoint, path)
        raise Killed

    monkeypatch.setattr(Checkpoint, "write", write_and_die)
    for kills in itertools.count():
        assert kills < 60, "the run makes no progress"
        try:
            broken, results = run(method, ALL_REGULARIZERS, out="broken")
            break
        except Killed:
            pass
    assert kills > len(whole.folder.read_metrics())
    assert_same_bits(saved_state(broken), saved_state(whole))
    assert scores(results) == scores(expected)
    losses = [[row["loss"] for row in job.folder.read_metrics()] for job in (broken, whole)]
    assert losses[0] == losses[1]
    assert set(REGULARIZERS) < set(losses[0][0])


def test_regularizers_at_weight_zero_give_the_baseline(method):
    baseline, expected = run(method, out="baseline")
    zeros = [f"reg.{name}.weight=0" for name in REGULARIZERS]
    idle, results = run(method, ALL_REGULARIZERS, *zeros, out="idle")
    own = {k: v for k, v in saved_state(idle).items() if not k.startswith("regularizers.")}
    assert_same_bits(own, saved_state(baseline))
    assert scores(results) == scores(expected)


def test_a_phase_changes_only_what_it_trains(method, monkeypatch):
    fit, phases = Fit.run, []

    def tensors(part):
        return part.state_dict(keep_vars=True) if isinstance(part, nn.Module) else {"": part}

    def watched(self):
        modules = dict(self.method.named_children())
        before = {name: t.clone() for name, t in nn.ModuleDict(modules).state_dict().items()}
        fit(self)
        trained = {id(t) for part in self.phase.trains for t in tensors(part).values()}
        after = tensors(nn.ModuleDict(modules))
        changed = [name for name in after if not torch.equal(after[name], before[name])]
        assert changed
        assert [name for name in changed if id(after[name]) not in trained] == []
        phases.append(self.phase.name)

    monkeypatch.setattr(Fit, "run", watched)
    train(tiny_job(method))
    assert phases[0] == "train"


def test_tiny_classes_train_and_test_labels_change_no_weight(method):
    counts, settings = [3, 1, 9, 1, 3], (method, ALL_REGULARIZERS, "split.base=2", "split.step=1")
    jobs = [noise_job(counts, *settings, shuffle_test=s, out=str(s)) for s in (False, True)]
    for job in jobs:
        results = train(job)
        assert [session["classes"] for session in results["sessions"]] == [2, 3, 4, 5]
        assert math.isfinite(results["average_incremental_accuracy"])
    assert jobs[0].curriculum.test.fingerprint() != jobs[1].curriculum.test.fingerprint()
    assert_same_bits(*map(saved_state, jobs))
    assert all(tensor.isfinite().all() for tensor in saved_state(jobs[0]).values())


def test_the_fast_recipe_trains_every_resnet_method(method):
    settings = tiny_config(method)
    if "ResNet" not in settings["backbone"]["_target_"] or settings["method"]["name"] == "simclr":
        pytest.skip("the recipe is for ResNets that learn from labels")
    _, results = run(method, "recipe=fast")
    assert results["finished"]
    assert results["config"]["recipe"]["name"] == "fast"
