"""Score a method on the test images of all the classes that it has seen."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from cil import metrics
from cil.data.images import Images
from cil.method import Method


def evaluate(method: Method, test: Images, tasks: Sequence[range]) -> dict[str, Any]:
    """One entry of `sessions` in results.json. `tasks` are the classes of each session so far."""
    features = []

    def predict(x: Tensor) -> Tensor:
        out = method.net(x)
        features.append(out.features)
        return method.scores(out).argmax(dim=1)

    labels, seen = test.labels, range(tasks[-1].stop)
    predictions = method.infer(test, torch.arange(len(test), device=labels.device), predict)
    return {
        "classes": len(seen),
        "accuracy": metrics.accuracy(predictions, labels, seen),
        "by_session": [metrics.accuracy(predictions, labels, task) for task in tasks],
        "exemplars": len(method.exemplars()),
        "effective_rank": metrics.effective_rank(torch.cat(features)),
        "parameters": sum(parameter.numel() for parameter in method.net.parameters()),
    }


def summarize(sessions: Sequence[dict[str, Any]]) -> dict[str, float | None]:
    accuracies = [session["accuracy"] for session in sessions]
    names = ("average_incremental_accuracy", "last_accuracy", "forgetting")
    if not sessions:
        return dict.fromkeys(names)
    forgetting = metrics.forgetting([session["by_session"] for session in sessions])
    return dict(
        zip(names, (sum(accuracies) / len(sessions), accuracies[-1], forgetting), strict=True)
    )
