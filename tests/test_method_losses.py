"""Each method's loss terms equal plain float64 formulas, in value and gradient."""

import math

import pytest
import torch
import torch.nn.functional as F

from cil.data.loader import Batch
from cil.fit import enter
from cil.methods.podnet import nca_as_released, nca_with_hinge
from cil.methods.ucir import margin_ranking
from tests.helpers import assert_same_function, first_batch, method_in_session

later_sessions = pytest.mark.parametrize("session", [1, 2])  # of two classes, then of one


class Case:
    """A method in float64, with one batch and what its network and teacher make of it."""

    def __init__(self, session, *settings, phase=None):
        self.method = method = method_in_session(session, *settings).double()
        if phase:
            enter(method, next(s for s in method.plan() if getattr(s, "name", "") == phase))
        self.batch = first_batch(method)
        self.y, self.old, self.seen = (
            self.batch.y,
            len(method.session.old),
            len(method.session.seen),
        )
        self.out = method.phase.net(self.batch.x)
        self.z = self.out.logits
        self.before = method.teacher(self.batch.x) if hasattr(method, "teacher") else None

    def check(self, tolerance=1e-9, **slow):
        fast = self.method.phase.loss(self.batch, self.out)
        assert fast.keys() == slow.keys()
        trained = [p for p in self.method.parameters() if p.requires_grad]
        for name in fast:
            assert_same_function(fast[name], slow[name], *trained, tolerance=tolerance)


def mean(values):
    values = list(values)
    return sum(values) / len(values)


def ce(z, y):
    return mean(-row.softmax(0)[label].log() for row, label in zip(z, y, strict=True))


def soft_ce(z, p):
    return -(p * z.softmax(1).log()).sum() / len(z)


def kd(z, teacher, t=2):
    return soft_ce(z[:, : teacher.shape[1]] / t, (teacher / t).softmax(1))


def kl(z, teacher, t):
    p, q = (teacher / t).softmax(1), (z[:, : teacher.shape[1]] / t).softmax(1)
    return t**2 * (p * (p / q).log()).sum() / p.numel()


def bce(p, target):
    return -(target * p.log() + (1 - target) * (1 - p).log())


def cos(a, b):
    return a @ b / a.norm() / b.norm()


@later_sessions
def test_ucir(session):
    c = Case(session, "method=ucir")
    vectors = c.method.net.head.joined("weight")
    s = torch.stack([torch.stack([cos(f, w) for w in vectors]) for f in c.out.features])
    hinges = [
        (0.5 - row[label] + rival).clamp_min(0)
        for row, label in zip(s, c.y, strict=True)
        if label < c.old
        for rival in sorted(row[c.old :], reverse=True)[:2]
    ]
    drift = mean(1 - cos(f, g) for f, g in zip(c.out.features, c.before.features, strict=True))
    c.check(
        cross_entropy=ce(c.method.net.head.scale * s, c.y),
        less_forget=5 * math.sqrt(c.old / (c.seen - c.old)) * drift,
        margin_ranking=mean(hinges),
    )


def test_margin_ranking_by_hand():
    cosines = torch.tensor([[0.9, 0.0, 0.6, 0.1, 0.5], [0.3, 0.2, 0.9, 0.9, 0.9]])
    assert margin_ranking(cosines, torch.tensor([0, 3]), 2, 0.5, 2) == pytest.approx(0.15)
    assert margin_ranking(cosines, torch.tensor([2, 3]), 2, 0.5, 2) == 0


@later_sessions
def test_lwf_without_and_with_a_memory(session):
    c = Case(session, "method=lwf")
    c.check(cross_entropy=ce(c.z[:, c.old :], c.y - c.old), distillation=kd(c.z, c.before.logits))
    c = Case(session, "method=lwf", "memory=herding")
    c.check(cross_entropy=ce(c.z, c.y), distillation=kd(c.z, c.before.logits))


@pytest.mark.parametrize(
    ("name", "factor"), [("ewc", 2500), ("mas", 0.5), ("si", 0.1), ("rwalk", 1)]
)
def test_penalties(name, factor):
    c = Case(1, f"method={name}")
    c.method.importance = 1e-3 * torch.rand_like(c.method.anchor)
    weights = list(c.method.net.backbone.parameters())
    sizes = [w.numel() for w in weights]
    parts = zip(
        weights, c.method.anchor.split(sizes), c.method.importance.split(sizes), strict=True
    )
    penalty = factor * sum((omega * (w.flatten() - old) ** 2).sum() for w, old, omega in parts)
    c.check(cross_entropy=ce(c.z[:, c.old :], c.y - c.old), penalty=penalty)


@later_sessions
def test_icarl_in_both_forms(session):
    c = Case(session, "method=icarl")
    drift = bce(c.z[:, : c.old].sigmoid(), c.before.logits.sigmoid()).sum() / len(c.y)
    c.check(cross_entropy=ce(c.z, c.y), distillation=drift)
    c = Case(session, "method=icarl_pycil")
    c.check(cross_entropy=ce(c.z, c.y), distillation=kd(c.z, c.before.logits))


@pytest.mark.parametrize(("phase", "tasks"), [("train", [(0, 3)]), ("balance", [(0, 3), (3, 5)])])
def test_eeil_distils_the_old_tasks_and_then_the_new_one_too(phase, tasks):
    c = Case(1, "method=eeil", phase=phase)
    softened = [[(z[:, a:b] / 2).softmax(1) for z in (c.z, c.before.logits)] for a, b in tasks]
    c.check(cross_entropy=ce(c.z, c.y), distillation=sum(bce(p, q).mean() for p, q in softened))


@later_sessions
@pytest.mark.parametrize("name", ["bic", "wa"])
def test_bic_and_wa_blend_by_the_share_of_old_classes(name, session):
    c = Case(session, f"method={name}")
    old = c.old / c.seen
    c.check(classification=(1 - old) * ce(c.z, c.y), distillation=old * kd(c.z, c.before.logits))


def test_bic_correction():
    c = Case(1, "method=bic", phase="correct")
    c.check(cross_entropy=ce(c.z, c.y), shift_decay=0.05 * c.method.net.head.corrections[1][1] ** 2)


@later_sessions
@pytest.mark.parametrize(("name", "gamma", "weight"), [("podnet", 1, 3), ("podnet_nme", 3, 5)])
def test_podnet(name, gamma, weight, session):
    c = Case(session, f"method={name}")
    head = c.method.net.head
    apart = F.normalize(c.out.features)[:, None] - F.normalize(head.joined("weight"))
    u = -(gamma * apart).square().sum(2).view(len(c.y), c.seen, 10)
    s = head.scale * (u.softmax(2) * u).sum(2)
    nca = mean(
        -row[y] + (row.max().exp() + row.exp().sum() - row[y].exp()).log()
        for row, y in zip(s, c.y, strict=True)
    )

    def pooled(a):
        v = torch.cat([a.square().sum(1).flatten(), a.square().sum(2).flatten()])
        return v / v.norm()

    maps = zip(c.out.stages, c.before.stages, strict=True)
    spatial = mean((pooled(a[i]) - pooled(b[i])).norm() for a, b in maps for i in range(len(a)))
    flat = mean(1 - cos(f, g) for f, g in zip(c.out.features, c.before.features, strict=True))
    scale = math.sqrt(c.seen / (c.seen - c.old))
    c.check(1e-4, nca=nca, pod_spatial=scale * weight * spatial, pod_flat=scale * flat)


def test_both_nca_losses_by_hand():
    z, right, wrong = torch.tensor([[2.0, 1.0, 0.0]]), torch.tensor([0]), torch.tensor([1])
    assert nca_as_released(z, right) == pytest.approx(F.cross_entropy(z, right))
    assert nca_as_released(z, wrong) == pytest.approx(math.log(2 * math.e**2 + 1) - 1)
    assert nca_with_hinge(z, right, 0.6) == 0
    assert nca_with_hinge(z, wrong, 0.6) == pytest.approx(math.log(math.e**2 + 1) - 0.4)


@later_sessions
def test_der(session):
    c = Case(session, "method=der")
    assert c.out.features.shape[1] == 64 * (session + 1)
    own = c.method.new_head(c.out.features[:, -64:])
    c.check(1e-6, cross_entropy=ce(c.z, c.y), auxiliary=ce(own, (c.y - c.old + 1).clamp_min(0)))


def foster_weights(counts, beta):
    weights = torch.tensor([(1 - beta) / (1 - beta**count) for count in counts]).double()
    return weights / weights.mean()


@pytest.mark.parametrize(("session", "beta"), [(1, 0.98), (2, 0.975)])
def test_foster(session, beta):
    settings = "method=foster", "memory.per_class=2", "method.boosting_beta=[0.98,0.94]"
    c = Case(session, *settings)
    counts = [2] * c.old + [6] * (c.seen - c.old)
    c.check(
        1e-4,
        cross_entropy=ce(c.z / foster_weights(counts, beta), c.y),
        enhancement=ce(c.method.new_head(c.out.features[:, 64:]), c.y),
        distillation=kd(c.z, c.method.old_head(c.out.features[:, :64])),
    )
    c = Case(session, *settings, phase="compress")
    q = foster_weights(counts, 0.97) * (c.method.net(c.batch.x).logits / 2).softmax(1)
    c.check(1e-4, distillation=soft_ce(c.z / 2, q / q.sum(1, keepdim=True)))


@later_sessions
@pytest.mark.parametrize("name", ["dytox", "dytox_plus"])
def test_dytox(name, session):
    c = Case(session, f"method={name}")
    assert (c.batch.soft is not None) == (name == "dytox_plus")
    p, old = c.batch.probabilities(c.seen), c.old / c.seen
    own = c.method.new_head(c.out.embedding).sigmoid()
    merged = torch.column_stack([p[:, : c.old].sum(1), p[:, c.old :]])
    c.check(
        1e-5,
        classification=(1 - old) * bce(c.z.sigmoid(), p).mean(),
        distillation=old * kl(c.z, c.before.logits, 1),
        divergence=0.1 * bce(own, merged).mean(),
    )


@later_sessions
def test_icarl_vit(session):
    c = Case(session, "method=icarl_vit")
    old = c.old / c.seen
    c.check(
        1e-5,
        classification=(1 - old) * soft_ce(c.z, c.batch.soft),
        distillation=old * kl(c.z, c.before.logits, 1),
    )


def test_ccil():
    c = Case(0, "method=ccil_sd", phase="generation-1")
    c.check(cross_entropy=ce(c.z, c.y), distillation=10 * kl(c.z, c.before.logits, 2))
    c = Case(1, "method=ccil_sd", phase="train")
    c.batch.replay = replay = Batch(c.batch.x.flip(2), c.y - 2)
    z, teacher = c.method.net(replay.x).logits, c.method.teacher(replay.x).logits
    c.check(
        new_classes=ce(c.z[:, 3:], c.y - 3),
        all_classes=ce(z, replay.y),
        distillation=5 * 2.5**0.66 * (kl(c.z, c.before.logits, 2) + kl(z, teacher, 2)),
    )
