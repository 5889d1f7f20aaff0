import pytest
import torch
import torch.nn.functional as F

from cil.memory import herd
from cil.runner import grow
from cil.train import train
from tests.helpers import noise_job, tiny_job


def slow_herding(features, count):
    features, picks = F.normalize(features.double()), []
    for k in range(1, min(count, len(features)) + 1):
        gaps = {
            i: (features.mean(0) - (features[picks].sum(0) + features[i]) / k).norm()
            for i in range(len(features))
            if i not in picks
        }
        picks.append(min(gaps, key=gaps.get))
    return picks


@pytest.mark.parametrize(("count", "rank"), [(1, 8), (3, 8), (40, 8), (40, 2)])
def test_herding(count, rank):
    features = torch.randn(count, rank) @ torch.randn(rank, 8)
    assert herd(features, 10).tolist() == slow_herding(features, 10)


def test_herding_takes_no_image_twice():
    assert sorted(herd(torch.ones(5, 3), 5).tolist()) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("selection", ["herding", "random"])
@pytest.mark.parametrize(
    ("budget", "quotas"), [("memory.per_class=4", [4, 4, 4]), ("memory.total=16", [5, 3, 2])]
)
def test_counts_after_each_session_and_old_classes_keep_their_first(selection, budget, quotas):
    job = tiny_job(f"memory={selection}", budget)
    method, earlier = job.method, torch.empty(0, dtype=torch.long)
    for index, quota in enumerate(quotas):
        grow(method, session := job.curriculum.session(index), seed=0)
        method.remember()
        assert session.labels[method.exemplars()].bincount().tolist() == [quota] * len(session.seen)
        assert torch.equal(method.memory.ranks[: len(earlier)], earlier.where(earlier < quota, -1))
        earlier = method.memory.ranks.clone()


def test_classes_of_1_3_and_500_images_with_a_quota_of_20():
    results = train(noise_job([1, 500, 3, 1], "split.base=2", "recipe.batch_size=128"))
    assert [session["exemplars"] for session in results["sessions"]] == [21, 25]
    assert results["config"]["memory"]["per_class"] == 20


@pytest.mark.parametrize(("name", "old"), [("finetune", 0), ("replay", 3 * 2), ("joint", 3 * 6)])
def test_what_a_later_session_sees(name, old):
    job = tiny_job(f"method={name}", *(["memory.per_class=2"] if name == "replay" else []))
    grow(job.method, job.curriculum.session(0), seed=0)
    job.method.remember()
    grow(job.method, job.curriculum.session(1), seed=0)
    assert len(job.method.available()) == old + 2 * 6
