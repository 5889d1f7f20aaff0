"""Every method on a GPU, for `make gpu-check`. CHECK_DEVICE=cpu tries these tests themselves."""

import copy
import os

import pytest
import torch
from timm.layers import DropPath

from cil.data.loader import Batch
from cil.nets.compiling import plainly
from cil.train import train
from tests.helpers import (
    ALL_REGULARIZERS,
    METHODS,
    KillAfter,
    Killed,
    assert_same_bits,
    method_in_session,
    run,
    saved_state,
    tiny_job,
)

pytestmark = pytest.mark.parametrize("method", [f"method={name}" for name in METHODS])
DEVICE = os.environ.get("CHECK_DEVICE", "cuda")


def assert_resumes_to_the_same_bits(*settings):
    whole, results = run(*settings, out="whole")
    assert results["finished"]
    with pytest.raises(Killed):
        train(tiny_job(*settings), KillAfter(1))
    resumed, _ = run(*settings)
    assert_same_bits(saved_state(resumed), saved_state(whole))


def test_trains_and_resumes_to_the_same_bits(method):
    settings = method, ALL_REGULARIZERS, "data.distort=true", f"trainer.accelerator={DEVICE}"
    assert_resumes_to_the_same_bits(*settings)


def test_replayed_steps_give_the_bits_of_plain_ones(method, monkeypatch):
    settings = method, ALL_REGULARIZERS, "data.distort=true", f"trainer.accelerator={DEVICE}"
    monkeypatch.setattr("cil.nets.net.compiled", plainly)  # graphs alone keep the same kernels
    replayed, _ = run(*settings, "trainer.compile=true", out="replayed")
    plain, _ = run(*settings)
    assert_same_bits(saved_state(replayed), saved_state(plain))


def test_compiled_it_resumes_to_the_same_bits(method):
    if method not in ("method=ucir", "method=rwalk"):
        pytest.skip("compiling is slow; one method has a teacher, and one goes backward twice")
    settings = method, "reg=rfc", "trainer.compile=true", f"trainer.accelerator={DEVICE}"
    assert_resumes_to_the_same_bits(*settings)


def moved(batch, device):
    parts = (part if part is None else part.to(device) for part in (batch.x, batch.y, batch.soft))
    return Batch(*parts, batch.replay and moved(batch.replay, device))


def test_losses_and_gradients_are_the_cpus(method, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    monkeypatch.setattr(DropPath, "forward", lambda _, x: x)  # each device has its own draws
    original = method_in_session(1, method, ALL_REGULARIZERS)
    samples = original.session.samples
    batch, found = next(iter(original.loader(samples, replay=original.available()))), []
    for device in ("cpu", DEVICE):
        own = copy.deepcopy(original).to(device)
        for regularizer in own.active_regularizers().values():
            regularizer.begin(own.session.labels[samples].to(device), own.recipe.batch_size)
        step = own.training_step(moved(batch, device))
        step["loss"].backward()
        gradients = [p.grad.flatten() for p in own.parameters() if p.grad is not None]
        found.append((step["values"].cpu(), torch.cat(gradients).cpu()))
    for expected, actual in zip(*found, strict=True):
        assert (actual - expected).norm() < 1e-3 * expected.norm()
