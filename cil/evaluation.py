"""Score a method on the test images of all the classes that it has seen."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from cil import metrics
from cil.data.images import Images
from cil.method import Method
from cil.nets.net import Net, Output

Record = dict[str, Any]


def evaluate(method: Method, test: Images, tasks: Sequence[range]) -> Record:
    """One entry of `sessions` in results.json. `tasks` are the classes of each session so far."""
    labels, seen = test.labels, range(tasks[-1].stop)

    def score(net: Net, scores: Callable[[Output], Tensor]) -> Record:
        features = []

        def predict(x: Tensor) -> Tensor:
            out = net(x)
            features.append(out.features)
            return scores(out).argmax(dim=1)

        predictions = method.infer(test, torch.arange(len(test), device=labels.device), predict)
        return {
            "accuracy": metrics.accuracy(predictions, labels, seen),
            "by_session": [metrics.accuracy(predictions, labels, task) for task in tasks],
            "effective_rank": metrics.effective_rank(torch.cat(features)),
            "parameters": sum(parameter.numel() for parameter in net.parameters()),
        }

    sides = {name: score(net, lambda out: out.logits) for name, net in method.side_models().items()}
    return {
        "classes": len(seen),
        **score(method.net, method.scores),
        "exemplars": len(method.exemplars()),
        **({"side_models": sides} if sides else {}),
    }


def summarize(sessions: Sequence[Record]) -> Record:
    if not sessions:
        return dict.fromkeys(("average_incremental_accuracy", "last_accuracy", "forgetting"))
    sides = {
        name: summarize([session["side_models"][name] for session in sessions])
        for name in sessions[0].get("side_models", ())
    }
    return {
        "average_incremental_accuracy": sum(s["accuracy"] for s in sessions) / len(sessions),
        "last_accuracy": sessions[-1]["accuracy"],
        "forgetting": metrics.forgetting([session["by_session"] for session in sessions]),
        **({"side_models": sides} if sides else {}),
    }
