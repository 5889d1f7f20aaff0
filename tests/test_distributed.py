"""Two gloo ranks behave as one process."""

import json
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from PIL import Image

from cil import distributed
from cil.data.augment import Augmentation
from cil.data.files import FileImages
from cil.launch.status import find_runs
from cil.train import train
from cil.view import View
from tests.helpers import (
    ALL_REGULARIZERS,
    METHODS,
    KillAfter,
    Killed,
    assert_same_bits,
    first_batch,
    launch,
    method_in_session,
    own_regularizer,
    run,
    saved_state,
    scores,
    tiny_job,
)


def on_two_ranks(work, *arguments):
    torch.multiprocessing.spawn(_be_rank, (work, arguments), nprocs=2)
    return [torch.load(f"rank{rank}.pt") for rank in range(2)]


def _be_rank(rank, work, arguments):
    dist.init_process_group("gloo", store=dist.FileStore("meeting", 2), rank=rank, world_size=2)
    torch.save(work(*arguments), f"rank{rank}.pt")
    dist.destroy_process_group()


def _train_each(names):
    ends = {}
    for name in names:
        job, results = run(f"method={name}", ALL_REGULARIZERS, "trainer.devices=2", "epochs=1")
        ends[name] = job.method.state_dict(), job.method.exemplars(), scores(results)
    return ends


def test_every_method_ends_with_equal_state_and_exemplars():
    first, second = on_two_ranks(_train_each, METHODS)
    for name in METHODS:
        assert_same_bits(first[name][0], second[name][0])
        assert torch.equal(first[name][1], second[name][1])
        assert first[name][2] == second[name][2]
    assert len(first["ucir"][1]) == 6 * 6


def _gradients_and_features():
    """Without BatchNorm, whose statistics stay on each rank. Seven rows split unevenly."""
    found = {}
    for name in ("podnet", "ewc"):
        torch.manual_seed(0)
        settings = f"method={name}", "backbone=convit", "backbone.drop_path=0", ALL_REGULARIZERS
        more = "reg.rfc.sessions=all", "reg.cwd.sessions=all", "recipe.batch_size=7"
        method = method_in_session(1, *settings, *more)
        batch, trained = first_batch(method), [p for p in method.parameters() if p.requires_grad]
        out = method.net(batch.x)
        terms = method.phase.loss(batch, out)
        for key, regularizer in method.regularizers.items():
            regularizer.begin(method.session.labels, 7)
            terms[key] = regularizer(batch, out)
        for key, term in terms.items():
            parts = torch.autograd.grad(term, trained, retain_graph=True, materialize_grads=True)
            distributed.average([flat := torch.cat([part.flatten() for part in parts])])
            found[f"{name} {key}"] = flat
    images = FileImages.of([Path("class")], View(8, 8, "bilinear"), workers=0)
    found["files"] = torch.cat(list(images.read(torch.arange(7).split(5)))).float()
    found["mirrored"] = (
        next(images.read([torch.arange(7)], Augmentation(0, True))).float().mean((2, 3))
    )
    return found | {"features": method.embed(torch.arange(15))}


def test_gradients_and_features_equal_those_of_one_process():
    Path("class").mkdir()
    for shade in range(7):
        Image.new("L", (9, 9), 30 * shade).save(f"class/{shade}.png")
    expected = _gradients_and_features()
    for found in on_two_ranks(_gradients_and_features):
        for key, value in expected.items():
            assert (found[key] - value).norm() < 1e-3 * value.norm(), key


def _resume():
    settings = "method=rwalk", "memory=herding", ALL_REGULARIZERS, "trainer.devices=2"
    whole, _ = run(*settings, out="whole")
    killer, job = KillAfter(3), tiny_job(*settings)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr("cil.train.Observers", lambda observers: killer)  # on both ranks
        train(job)
    resumed, _ = run(*settings)
    _, shared = run(*settings, "split.step=1")
    dist.barrier()
    return saved_state(whole), saved_state(resumed), shared["base_reused"]


def test_two_ranks_resume_to_the_same_bits_and_share_bases():
    whole, resumed, reused = on_two_ranks(_resume)[1]
    assert_same_bits(whole, resumed)
    assert reused


def test_the_command_starts_its_ranks_and_reports_the_one_that_raised():
    own_regularizer("assert not (distributed.rank() and len(out.logits.T) > 3), 'only here'")
    failed = launch("--config-dir", "mine", "reg=own", "trainer.devices=2", status=1)
    assert failed.stderr == "error: Rank 1 failed: AssertionError: only here\n"
    (folder,) = find_runs(Path("runs"))
    assert "own.py" in folder.first_failure()["traceback"]
    assert json.loads(folder.results.read_text())["environment"]["world_size"] == 2
