import pytest
import torch

from cil import metrics
from cil.evaluation import summarize
from tests.helpers import run


def test_accuracy_pools_images_and_not_tasks():
    labels, predictions = torch.tensor([0, 0, 1, 2, 3]), torch.tensor([0, 0, 1, 3, 0])
    assert metrics.accuracy(predictions, labels, range(4)) == 60
    assert metrics.accuracy(predictions, labels, range(3)) == 75
    assert metrics.accuracy(predictions, labels, range(3, 4)) == 0
    assert metrics.accuracy(predictions, labels, range(4, 5)) is None


def test_summary_of_unequal_sessions_by_hand():
    rows = [(80, [80]), (82, [85, 70]), (60, [55, 75, 90])]
    summary = summarize([{"accuracy": pooled, "by_session": each} for pooled, each in rows])
    assert summary == {
        "average_incremental_accuracy": 74,
        "last_accuracy": 60,
        "forgetting": ((85 - 55) + (70 - 75)) / 2,
    }
    assert metrics.forgetting([[80]]) == 0


def test_results_are_the_networks_own_accuracy_on_all_classes():
    job, results = run("method=replay", "epochs=6", "trainer.precision=fp32")
    test = job.curriculum.test
    (x,) = test.read([torch.arange(len(test))])
    hits = 100.0 * (job.method.net.eval()(x).logits.argmax(1) == test.labels)
    last = results["sessions"][-1]
    assert last["accuracy"] == pytest.approx(hits.mean().item())
    assert last["by_session"] == pytest.approx([h.mean().item() for h in hits.split([60, 40, 20])])
