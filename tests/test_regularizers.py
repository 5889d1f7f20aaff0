"""Each regularizer equals a slow float64 transcription of its paper."""

import math
from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F

from cil.data.loader import Batch, mix
from cil.metrics import ranks
from cil.nets.net import Output
from cil.regularizers.cwd import class_correlation
from cil.regularizers.rfc import logarithm
from cil.runner import grow
from cil.settings import build
from tests.helpers import assert_same_function, run, tiny_config, tiny_job

WIDTHS = (3, 4, 5)


def regularizer(name, classes=4, batch_size=6, **changes):
    made = build(tiny_config(f"reg={name}")["reg"][name] | changes, name)
    made.attach(WIDTHS)
    made.grow(SimpleNamespace(seen=range(classes)), batch_size)
    made.begin(torch.arange(classes).repeat(100), batch_size)
    return made.double()


def rows(count, width, rank=None):
    rank = rank or min(count, width)
    return (torch.randn(count, rank).double() @ torch.randn(rank, width).double()).requires_grad_()


def output(embedding, *shallow):
    return Output(None, embedding, embedding, [*shallow, embedding[:, :, None, None]])


@pytest.mark.parametrize("shape", [(8, 20), (20, 8), (8, 20, 3), (20, 8, 2), (6, 6, 1), (1, 5)])
def test_rfc(shape):
    features = rows(*shape)
    eigenvalues = torch.linalg.svdvals(F.normalize(features)) ** 2 / len(features)
    slow = sum(value * value.log() for value in eigenvalues if value > 1e-20)
    assert_same_function(regularizer("rfc")(None, output(features)), slow, features, tolerance=1e-5)


def test_rfc_is_sound_in_float32_on_a_batch_of_low_rank():
    exact = rows(128, 512, 3)
    rough = exact.detach().float().requires_grad_()
    losses = [regularizer("rfc")(None, output(features)) for features in (exact, rough)]
    sum(losses).backward()
    assert losses[1].item() == pytest.approx(losses[0].item(), abs=1e-4)
    assert (rough.grad - exact.grad).norm() < 1e-3 * exact.grad.norm()


def effective_rank(features):
    return ranks(features)["effective_rank"]


@pytest.mark.parametrize("seed", range(3))
def test_the_logarithm_holds_over_eight_orders_of_magnitude(seed):
    torch.manual_seed(seed)
    values = torch.logspace(-8, 0, 50, dtype=torch.double)
    basis = torch.linalg.qr(torch.randn(50, 50).double()).Q
    found = basis.T @ logarithm(basis * values @ basis.T) @ basis
    assert (found - values.log().diag()).abs().max() < 1e-5


def test_effective_rank_of_known_cases():
    assert effective_rank(torch.eye(7, 12)) == pytest.approx(7)
    assert effective_rank(torch.ones(7, 12)) == pytest.approx(1)


@pytest.mark.parametrize("seed", range(10))
def test_effective_rank_ignores_lengths_and_rotations_and_stays_in_bounds(seed):
    torch.manual_seed(seed)
    count, width = torch.randint(2, 20, (2,)).tolist()
    features = rows(count, width).detach()
    rotation = torch.linalg.qr(rows(width, width).detach()).Q
    moved = (0.1 + torch.rand(count, 1)) * features @ rotation
    assert effective_rank(moved) == pytest.approx(effective_rank(features))
    assert 1 <= effective_rank(features) <= min(count, width)


@pytest.mark.parametrize("rank", [None, 2])
@pytest.mark.parametrize("labels", [[0, 1, 0, 2, 1, 0, 0, 1], [3, 3, 3, 3], [0, 1, 2], [5, 1, 5]])
def test_cwd(labels, rank):
    y, features = torch.tensor(labels), rows(len(labels), 6, rank)
    total, samples = torch.zeros(()), 0
    for label in y.unique():
        group = F.normalize(features)[y == label]
        if len(group) > 1:
            z = (group - group.mean(dim=0)) / (group.var(dim=0) + 1e-8).sqrt()
            total = total + (z.T @ z)[~torch.eye(6, dtype=torch.bool)].square().mean()
            samples += len(group)
    fast = class_correlation(features, y, 1e-8)
    assert_same_function(fast, total / max(samples, 1), features, tolerance=1e-7)


@pytest.mark.parametrize(("classes", "scale"), [(50, 1), (100, 1), (10, 1 / 5.7)])
def test_cwd_is_as_published_at_fifty_classes_and_weaker_below(classes, scale):
    assert regularizer("cwd", classes, 128).scale == pytest.approx(scale, rel=0.01 * (scale < 1))


def slow_incbd(layers, y, queue, queue_y, normalize, include_self, classes):
    """Equations 3, 5 and 6. The queue begins with the batch."""
    unit = (lambda r: r / r.norm()) if normalize else (lambda r: r)

    def relations(layer, i, partners):
        dots = [unit(layers[layer][i]) @ unit(queue[layer][j]) for j in partners]
        return (torch.stack(dots) / 0.5).softmax(dim=0)

    means = []
    for label in y.unique():
        each = []
        for i in (y == label).nonzero().flatten():
            partners = [j for j, c in enumerate(queue_y) if c == label and (include_self or j != i)]
            if include_self or len(partners) > 1:
                g = [relations(layer, i, partners) for layer in range(len(layers))]
                pairs = [(g[layer - 1].detach(), g[layer]) for layer in range(1, len(g))]
                each.append(sum((p * (p / q).log()).sum() for p, q in pairs))
        means += [sum(each) / len(each)] if each else []
    return sum(means) / (classes or len(means))


def stages(count):
    maps = [torch.randn(count, width, 2, 3).double().requires_grad_() for width in WIDTHS[:-1]]
    embedding = torch.randn(count, WIDTHS[-1]).double().requires_grad_()
    return (
        output(embedding, *maps),
        [*maps, embedding],
        [m.mean((2, 3)) for m in maps] + [embedding],
    )


@pytest.mark.parametrize(
    "changes",
    [{}, {"normalize": False}, {"include_self": False}, {"divisor": "trained"}, {"queue": 1}],
)
def test_incbd_while_its_queue_fills_and_overflows(changes):
    incbd = regularizer("incbd", **{"temperature": 0.5, "queue": 3} | changes)
    earlier, queue_y, room = [torch.empty(0, width) for width in WIDTHS], [], 6 * incbd.queue
    for labels in ([0, 0, 1, 0, 1, 3], [1, 0, 0, 0], [2, 1, 1, 1, 0, 0], [0, 0, 0, 1, 2, 2]):
        y = torch.tensor(labels)
        out, leaves, layers = stages(len(y))
        queue = [torch.cat(pair)[:room] for pair in zip(layers, earlier, strict=True)]
        earlier, queue_y = [keys.detach() for keys in queue], (labels + queue_y)[:room]
        classes = 4 if incbd.divisor == "trained" else None
        slow = slow_incbd(layers, y, queue, queue_y, incbd.normalize, incbd.include_self, classes)
        fast = incbd(Batch(None, y), out)
        assert_same_function(fast, slow, *leaves, tolerance=1e-6)
        assert fast > 1e-3
        assert not torch.autograd.grad(fast, leaves[0], materialize_grads=True)[0].any()


def test_under_mixup_incbd_groups_by_the_stronger_label_and_aux_takes_both():
    y = torch.tensor([0, 0, 1, 1, 2, 0])
    mixed = mix(Batch(torch.zeros(6, 3, 1, 1), y), share=0.3, smoothing=0.0, classes=4)
    out, leaves, layers = stages(6)
    stronger = mixed.soft.argmax(dim=1)
    slow = slow_incbd(layers, stronger, layers, stronger, True, True, None)
    fast = regularizer("incbd", temperature=0.5)(mixed, out)
    assert_same_function(fast, slow, *leaves, tolerance=1e-6)

    aux = regularizer("aux")
    slow = 0.7 * slow_aux(aux, layers, y) + 0.3 * slow_aux(aux, layers, y.flip(0))
    assert_same_function(aux(mixed, out), slow, *leaves, tolerance=1e-6)


def slow_aux(aux, layers, y, first=0):
    """Equation 7."""
    return sum(
        -(head.weight[first:] @ layer[i] + head.bias[first:]).softmax(0)[y[i] - first].log()
        / len(y)
        for head, layer in zip(aux.heads, layers[:-1], strict=True)
        for i in range(len(y))
    )


@pytest.mark.parametrize("first", [0, 2])
def test_aux_covers_the_classes_that_are_trained(first):
    aux, y = regularizer("aux"), torch.tensor([2, 3, 3, 2, first])
    aux.begin(y, 6)
    out, leaves, layers = stages(5)
    slow = slow_aux(aux, layers, y, first)
    assert_same_function(aux(Batch(None, y), out), slow, *leaves, *aux.parameters())


def test_each_session_starts_with_an_empty_queue_and_new_classifiers():
    job, _ = run("reg=[incbd,aux]")
    incbd, aux = job.method.regularizers["incbd"], job.method.regularizers["aux"]
    trained = aux.heads[0].weight.clone()
    assert (incbd.labels >= 0).all()
    grow(job.method, job.curriculum.session(2), seed=0)
    assert (incbd.labels == -1).all()
    assert not torch.equal(aux.heads[0].weight, trained)


@pytest.mark.parametrize(("sessions", "expected"), [("base", {0}), ("all", {0, 1, 2})])
def test_a_regularizer_acts_in_the_sessions_that_it_is_told(sessions, expected):
    job, _ = run("reg=[rfc,cwd]", f"reg.rfc.sessions={sessions}")
    metrics = job.folder.read_metrics()
    assert {row["session"] for row in metrics if "rfc" in row["loss"]} == expected
    assert {row["session"] for row in metrics if "cwd" in row["loss"]} == {0}
    assert -0.1 * math.log(8) <= metrics[0]["loss"]["rfc"] < 0


def test_the_order_of_regularizers_does_not_matter():
    assert tiny_job("reg=[rfc,cwd]").folder == tiny_job("reg=[cwd,rfc]").folder
