"""Muon, and the fast recipe that uses it."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from cil.errors import UserError
from cil.muon import Muon, orthogonal
from cil.train import train
from tests.helpers import KillAfter, Killed, assert_same_bits, run, saved_state, tiny_job


@pytest.mark.parametrize("shape", [(16, 27), (32, 16), (64, 576)])
def test_orthogonal_keeps_the_singular_vectors_and_evens_out_their_values(shape):
    u, _, v = torch.linalg.svd(torch.randn(2, *shape, dtype=torch.float64), full_matrices=False)
    values = torch.logspace(0, -1, min(shape), dtype=torch.float64)
    result = orthogonal(1e-4 * u * values @ v)
    core = u.mT @ result @ v.mT
    evened = core.diagonal(dim1=1, dim2=2)
    torch.testing.assert_close(u * evened[:, None] @ v, result)
    assert 0.5 < evened.min() < evened.max() < 1.25


def stepped(weights, gradients, angle):
    """Copies of the weights after a step with each list of gradients."""
    weights = [nn.Parameter(weight.clone()) for weight in weights]
    optimizer = Muon([{"params": weights, "muon": True}], angle, momentum=0.9, weight_decay=0.1)
    for step in gradients:
        for weight, gradient in zip(weights, step, strict=True):
            weight.grad = gradient
        optimizer.step()
    return [weight.detach() for weight in weights]


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_a_step_turns_a_weight_downhill_by_the_rate_whatever_the_gradients_size(scale):
    before, gradient = torch.randn(2, 32, 16, 3, 3)
    (after,) = stepped([before], [[scale * gradient]], angle=0.1)
    torch.testing.assert_close(after.norm(), before.norm())
    turn = math.acos(F.cosine_similarity(after.flatten(), before.flatten(), dim=0))
    assert turn == pytest.approx(0.1, rel=0.02)
    assert F.cosine_similarity((before - after).flatten(), gradient.flatten(), dim=0) > 0.9


def test_weights_move_together_as_they_would_alone_in_any_layout():
    weights, *gradients = torch.randn(4, 2, 8, 4, 3, 3) * torch.tensor([1, 50]).view(2, 1, 1, 1, 1)
    last = [weight.contiguous(memory_format=torch.channels_last) for weight in weights]
    for index, together in enumerate(stepped(last, gradients, angle=0.1)):
        (alone,) = stepped([weights[index]], [[step[index]] for step in gradients], angle=0.1)
        torch.testing.assert_close(together, alone, atol=1e-4, rtol=1e-4)


def test_a_weight_of_zeros_learns_and_one_without_a_gradient_stays():
    zeros, (idle, level, gradient) = torch.zeros(4, 4, 3, 3), torch.randn(3, 4, 4, 3, 3)
    after = stepped([zeros, idle, level], [[gradient, None, zeros]], angle=0.1)
    assert (after[0] * gradient).sum() < 0
    torch.testing.assert_close(after[1:], [idle, level])


def test_only_convolutions_leave_sgd():
    one_step = "recipe=fast", "epochs=1", "data.classes=3", "recipe.batch_size=18"
    muon, sgd = (saved_state(run(*one_step, f"recipe.base.muon={m}")[0]) for m in (0.8, "null"))
    changed = {n for n in muon if n.startswith("net.") and not torch.equal(muon[n], sgd[n])}
    assert changed == {name for name in muon if name.endswith("conv.weight")}


def test_the_fast_recipe_refuses_a_network_that_it_would_train_badly():
    with pytest.raises(UserError, match="BatchNorm"):
        tiny_job("method=dytox", "recipe=fast")


def test_the_fast_recipe_resumes_to_the_same_bits():
    whole, _ = run("recipe=fast", out="whole")
    for _ in range(3):
        with pytest.raises(Killed):
            train(tiny_job("recipe=fast"), KillAfter(1))
    assert_same_bits(saved_state(run("recipe=fast")[0]), saved_state(whole))
