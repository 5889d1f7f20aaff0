"""What methods do between their phases: importances, means, corrections and growth."""

import copy

import pytest
import torch
import torch.nn.functional as F

from cil.fit import enter
from cil.methods.nearest_mean import SHARPNESS
from cil.methods.podnet import cluster
from cil.runner import grow
from tests.helpers import assert_same_bits, first_batch, method_in_session, run, shake, tiny_job

close = torch.testing.assert_close


def slope(loss, net):
    parts = torch.autograd.grad(loss, list(net.backbone.parameters()))
    return torch.cat([part.flatten() for part in parts])


def own_likelihood(z):
    return -z.log_softmax(1).max(1).values.mean()


@pytest.mark.parametrize(
    ("name", "objective", "power"),
    [("ewc", own_likelihood, 2), ("mas", lambda z: z.square().sum(1).sqrt().mean(), 1)],
)
def test_importance_comes_from_full_batches_and_leaves_the_network_alone(name, objective, power):
    method = method_in_session(1, f"method={name}", "recipe.batch_size=5").double()
    earlier, state = method.importance, copy.deepcopy(method.net.state_dict())
    torch.manual_seed(1)
    method.consolidate()
    assert_same_bits(method.net.state_dict(), state)
    assert torch.equal(method.anchor, method.theta())
    torch.manual_seed(1)
    *full, short = method.loader(method.session.samples)
    assert [len(batch.y) for batch in (*full, short)] == [5, 5, 2]
    each = [slope(objective(method.net(b.x).logits), method.net).abs() ** power for b in full]
    close(method.importance, earlier / 2 + sum(each) / 4)


@pytest.mark.parametrize(("name", "first"), [("si", 3), ("rwalk", 0)])
def test_the_path_follows_the_task_loss_without_the_penalty(name, first):
    method = method_in_session(1, f"method={name}").double()
    method.importance = torch.rand_like(method.anchor)
    batch, optimizer, before = first_batch(method), method.configure_optimizers(), method.theta()
    gradient = slope(
        F.cross_entropy(method.net(batch.x).logits[:, first:], batch.y - first), method.net
    )
    method.training_step(batch)["loss"].backward()
    method.on_before_optimizer_step(optimizer)
    optimizer.step()
    method.on_train_batch_end()
    close(method.path, -gradient * (method.theta() - before))


@pytest.mark.parametrize("name", ["si", "rwalk"])
def test_lightning_records_the_path(name):
    job, _ = run(f"method={name}")
    assert (job.method.score if name == "rwalk" else job.method.importance).max() > 0
    assert not job.method.path.any()


@pytest.mark.parametrize(("clamp", "expected"), [(True, [3, 0]), (False, [3, -1])])
def test_si_by_hand(clamp, expected):
    method = method_in_session(1, "method=si", f"method.clamp={clamp}")
    method.anchor = method.theta().detach() + 0.3**0.5
    method.importance[:2], method.path[:2] = 1, torch.tensor([0.8, -0.8])
    method.consolidate()
    assert method.importance[:2].tolist() == pytest.approx(expected, abs=1e-5)


def test_rwalk_by_hand(monkeypatch):
    method = method_in_session(1, "method=rwalk")
    monkeypatch.setattr("cil.methods.rwalk.fisher", lambda m: torch.full_like(m.anchor, 0.4))
    method.anchor = method.theta().detach() + 1
    method.fisher[:2], method.score[:2], method.path[:2] = 0.2, 1, torch.tensor([0.8, -0.8])
    method.consolidate()
    assert method.importance[:2].tolist() == pytest.approx([0.3 + 1.5, 0.3 + 0.5], abs=1e-5)


@pytest.mark.parametrize(("name", "mirrors"), [("icarl", False), ("podnet_nme", True)])
def test_nearest_mean_of_exemplars(name, mirrors):
    method = method_in_session(1, f"method={name}", "memory.per_class=3", "data.flip=true")
    method.remember()
    method.update_means()
    (x,), y = (
        method.session.images.read([method.exemplars()]),
        method.session.labels[method.exemplars()],
    )
    if mirrors:
        x, y = torch.cat([x, x.flip(3)]), y.repeat(2)
    out = method.net(x)
    features = F.normalize(out.features)
    means = F.normalize(torch.stack([features[y == c].mean(0) for c in range(5)]))
    close(
        2 - 2 * method.scores(out.features) / SHARPNESS, (features[:, None] - means).square().sum(2)
    )


def test_bic_corrections_reach_student_and_teacher_in_three_sessions():
    job = tiny_job("method=bic")
    method = job.method
    for index, correction in enumerate([(1.0, 0.0), (0.5, -1.0), (2.0, 3.0)]):
        grow(method, job.curriculum.session(index), seed=0)
        block = method.net.head.blocks[-1]
        block.weight.data.zero_(), block.bias.data.fill_(4)
        method.net.head.corrections[-1].data = torch.tensor(correction)
    x = torch.zeros(1, 3, 8, 16)
    assert method.scores(method.eval().net(x).features).tolist() == [[4, 4, 4, 1, 1, 11]]
    assert method.teacher(x).logits.tolist() == [[4, 4, 4, 1, 1]]


@pytest.mark.parametrize("budget", ["memory.per_class=20", "memory.total=66"])
def test_bic_never_trains_on_what_it_holds_out_and_keeps_the_budget(budget):
    job = tiny_job("method=bic", "data.per_class=30", budget)
    method, trained = job.method, set()
    for index, total_quota in enumerate([22, 13, 11]):
        grow(method, job.curriculum.session(index), seed=0)
        trained |= set(method.available().tolist())
        method.remember()
        assert not trained & set(method.held_out().tolist())
        counts = method.session.labels[method.exemplars().unique()].bincount()
        assert set(counts.tolist()) == {total_quota if "total" in budget else 20}


def test_il2m_measures_raw_logits():
    method = method_in_session(1, "method=il2m", "data.pad=0")
    learned = method.initial[:3].clone()
    method.measure()
    (x,), y = method.session.images.read([method.available()]), method.session.labels
    z = method.net(x).logits
    own = torch.stack([z[y == c, c].mean() for c in range(5)])
    close(method.current, own)
    close(method.initial, torch.cat([learned, own[3:]]))
    close(method.confidence[3:], z[y >= 3].amax(1).mean().expand(2))


def test_il2m_rectifies_by_hand_only_where_a_new_class_wins():
    method = method_in_session(2, "method=il2m")
    method.initial = torch.tensor([8.0, 6, 6, 4, 4, 5])
    method.current = torch.tensor([4.0, 6, 0, -2, 1, 5])
    method.confidence = torch.tensor([10.0, 10, 10, 5, 5, 5])
    logits = torch.tensor([[1.0, 1, 1, 1, 1, 2], [3, 1, 1, 1, 1, 2]])
    method.net.head = torch.nn.Identity()
    rectified = method.scores(logits)
    assert rectified.tolist() == [[1, 0.5, 0.5, 1, 4, 2], [3, 1, 1, 1, 1, 2]]


def test_clusters_of_tiny_and_of_repeated_images():
    points = torch.tensor([[0.0, 1], [0, 1], [1, 0]])
    assert sorted(cluster(points, 4).round().tolist()) == [[0, 1], [0, 1], [1, 0], [1, 0]]


@pytest.mark.parametrize(
    "settings", [("method=podnet", "head.proxies=1"), ("method.imprint=true",)]
)
def test_imprinting_points_new_classes_at_their_features(settings):
    method = method_in_session(1, *settings)
    method.plan()[0]()
    mean = F.normalize(method.embed(method.session.samples[:6])).mean(0)
    vectors = method.net.head.joined("weight")
    length = vectors[:3].norm(dim=1).mean()
    close(vectors[3], length * (mean if "head.proxies=1" in settings else mean / mean.norm()))


@pytest.mark.parametrize("name", ["wa", "der"])
def test_new_class_vectors_end_as_long_as_the_old(name):
    job, _ = run(f"method={name}")
    lengths = job.method.net.head.joined("weight").norm(dim=1)
    close(lengths[5], lengths[:5].mean())


def test_foster_boosts_its_last_student_and_reports_both():
    job, results = run("method=foster")
    teacher = [session["parameters"] for session in results["sessions"]]
    student = [session["side_models"]["student"]["parameters"] for session in results["sessions"]]
    assert teacher[0] == student[0]
    assert [2 * s - t for s, t in zip(student[1:], teacher[1:], strict=True)] == [5, 6]  # biases
    assert 0 <= results["side_models"]["student"]["average_incremental_accuracy"] <= 100
    method, last = job.method, copy.deepcopy(job.method.student)
    grow(method, job.curriculum.session(2), seed=0)
    for backbone in (*method.net.branches, method.student.backbone):
        assert_same_bits(backbone.state_dict(), last.backbone.state_dict())
    assert torch.equal(method.net.head.joined("weight")[:6, :64], last.head.joined("weight"))


@pytest.mark.parametrize(
    ("name", "phase", "frozen"),
    [
        ("finetune", "train", ["head.blocks.0"]),
        ("replay", "train", []),
        ("freeze", "train", ["branches", "head.blocks.0"]),
        ("ucir", "train", ["head.blocks.0"]),
        ("ucir_frozen", "train", ["branches", "head.blocks.0"]),
        ("podnet", "finetune", ["branches", "head.scale"]),
        ("bic", "train", ["head.corrections"]),
        ("bic", "correct", ["branches", "head.blocks", "head.corrections.0"]),
        ("der", "train", ["branches.0"]),
        ("foster", "boost", ["branches.0"]),
        ("icarl_vit", "finetune", ["branches"]),
        ("dytox", "train", ["branches.0.tokens.0", "head.blocks.0"]),
        ("dytox", "finetune", ["branches.0.p", "branches.0.local"]),
    ],
)
def test_what_each_paper_freezes(name, phase, frozen):
    method = method_in_session(1, f"method={name}")
    enter(method, next(step for step in method.plan() if getattr(step, "name", "") == phase))
    for key, parameter in method.net.named_parameters():
        assert parameter.requires_grad != key.startswith(tuple(frozen)), key


def test_the_teacher_is_the_network_before_the_session():
    job = tiny_job("method=lwf")
    grow(job.method, job.curriculum.session(0), seed=0)
    before = copy.deepcopy(job.method.net.state_dict())
    grow(job.method, job.curriculum.session(1), seed=0)
    shake(job.method.net)
    assert_same_bits(job.method.teacher.state_dict(), before)
