"""Follow one run's test images through the weights of each of its sessions."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from cil import metrics
from cil.analysis import measures
from cil.data.curriculum import by_class
from cil.errors import UserError
from cil.job import Job
from cil.reopen import finished_results, job_of
from cil.runner import grow
from cil.store import files
from cil.store.run import RunFolder

LEADING = 50  # eigenvectors (IncBD, Eq. 10)
MOST_PER_CLASS = 500  # images; relations cost the square of it


@dataclass
class Snapshot:
    weights: dict[str, Tensor]
    base_features: Tensor  # of the base task's images


def results_to_analyze(folder: RunFolder) -> dict[str, Any]:
    results = finished_results(folder)
    if not all(folder.weights(index).exists() for index in range(len(results["sessions"]))):
        raise UserError(
            f"{folder.path} has only its last weights. Run its command again with keep=all, "
            "and analyze the folder that this makes."
        )
    return results


def analyze(folder: RunFolder, temperature: float, data_root: Path | None = None) -> dict[str, Any]:
    """Write the run's analysis.json, and return its content."""
    job = job_of(results_to_analyze(folder), data_root)
    job.hardware.prepare(job.method)
    job.curriculum = job.curriculum.to(job.hardware.device)
    sessions, similarities = [], []
    learned: dict[int, list[tuple[Tensor, Tensor]]] = {}  # class, layer: rows and eigenvectors
    for index in range(len(job.curriculum.tasks)):
        features, classes, now = _look(job, folder, index)
        if not index:
            base = previous = now
        similarity, shift = [], []
        for label, layers in classes.items():
            current = [(rows, measures.eigenvectors(rows)) for rows in layers]
            pairs = list(zip(learned.setdefault(label, current), current, strict=True))
            similarity.append(
                [measures.eigenvector_similarity(a[1], b[1], LEADING) for a, b in pairs]
            )
            shift.append([measures.relation_shift(a[0], b[0], temperature) for a, b in pairs])
        each = torch.stack([torch.stack(layers) for layers in similarity])  # class, layer, vector
        similarities.append(each.nanmean(dim=0))
        earlier = {"base": base, "previous": previous}
        sessions.append(
            {
                **metrics.ranks(features),
                **{
                    f"weight_distance_to_{k}": measures.weight_distance(v.weights, now.weights)
                    for k, v in earlier.items()
                },
                **{
                    f"similarity_to_{k}": measures.cosine_similarity(
                        v.base_features, now.base_features
                    )
                    for k, v in earlier.items()
                },
                "eigenvector_similarity": _plain(similarities[-1].nanmean(dim=1)),  # Eq. 10
                "relation_shift": _plain(torch.tensor(shift).mean(dim=0)),  # Eq. 12
                "classes": list(classes),
                "eigenvector_similarity_by_class": _plain(each.nanmean(dim=2)),
                "relation_shift_by_class": shift,
            }
        )
        previous = now
    by_eigenvalue = torch.stack(similarities[1:] or similarities).nanmean(dim=0)  # Eq. 9
    analysis = {
        "temperature": temperature,
        "sessions": sessions,
        "by_eigenvalue": _plain(by_eigenvalue),
    }
    with folder.locked():
        files.write_json(folder.analysis, analysis)
    return analysis


def _look(
    job: Job, folder: RunFolder, index: int
) -> tuple[Tensor, dict[int, list[Tensor]], Snapshot]:
    """After session `index`: all features, each class's rows at each layer, and a snapshot."""
    method, session = job.method, job.curriculum.session(index)
    grow(method, session, seed=0)
    method.load_state_dict(files.read_tensors(folder.weights(index))[0])
    test, net = job.curriculum.test_images(index), method.net

    def everything(x: Tensor) -> Tensor:
        out = net(x)
        return torch.cat([out.features, *out.pooled], dim=1)

    samples = torch.arange(len(test), device=test.labels.device)
    found = method.infer(test, samples, everything).cpu()
    features, *layers = found.split([net.width, *net.backbone.widths], dim=1)
    classes = {
        label: [layer[own[:MOST_PER_CLASS].cpu()] for layer in layers]
        for label, own in enumerate(by_class(test, list(session.seen)))
        if len(own)
    }
    weights = {name: p.detach().cpu().clone() for name, p in net.backbone.named_parameters()}
    in_base = test.labels.cpu() < job.curriculum.tasks[0].stop
    return features, classes, Snapshot(weights, layers[-1][in_base])


def _plain(tensor: Tensor) -> Any:
    """As lists, with null for NaN."""
    return json.loads(json.dumps(tensor.tolist()), parse_constant=lambda _: None)
