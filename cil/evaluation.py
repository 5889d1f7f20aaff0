"""Score a method on the test images of all the classes that it has seen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from cil import metrics
from cil.data.images import Images
from cil.method import Method
from cil.nets.net import Net

Record = dict[str, Any]


@dataclass
class Evaluator:
    """Scores one run after each session."""

    method: Method
    known: dict[range, Tensor] = field(default_factory=dict)  # features that cannot change

    @torch.no_grad()
    def __call__(self, test: Images, tasks: Sequence[range]) -> Record:
        """One entry of `sessions` in results.json. `tasks` are each session's classes so far."""
        method, known = self.method, self.known if self.method.keeps_features else {}
        sides = {
            name: self._score(net, net.head, test, tasks, {})
            for name, net in method.side_models().items()
        }
        return {
            "classes": tasks[-1].stop,
            **self._score(method.net, method.scores, test, tasks, known),
            "exemplars": len(method.exemplars()),
            **({"side_models": sides} if sides else {}),
        }

    def _score(
        self,
        net: Net,
        scores: Callable[[Tensor], Tensor],
        test: Images,
        tasks: Sequence[range],
        known: dict[range, Tensor],
    ) -> Record:
        labels = test.labels
        for task in tasks:
            samples = ((labels >= task.start) & (labels < task.stop)).nonzero().flatten()
            if task not in known and len(samples):
                known[task] = self.method.infer(test, samples, lambda x: net(x).features)
        features = torch.cat(list(known.values()))
        chunks = features.split(self.method.recipe.batch_size)
        predictions = torch.cat([scores(chunk).argmax(dim=1) for chunk in chunks])
        return {
            "accuracy": metrics.accuracy(predictions, labels, range(tasks[-1].stop)),
            "by_session": [metrics.accuracy(predictions, labels, task) for task in tasks],
            **metrics.ranks(features),
            "parameters": sum(parameter.numel() for parameter in net.parameters()),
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
