"""Loss terms that several papers share. A teacher's logits cover the first classes only."""

import torch
import torch.nn.functional as F
from torch import Tensor

from cil.data.loader import Batch


def cross_entropy(logits: Tensor, batch: Batch, first: int = 0) -> Tensor:
    """Among the classes from `first` on, against the batch's labels or its mixed targets."""
    target = batch.y - first if batch.soft is None else batch.soft[:, first:]
    return F.cross_entropy(logits[:, first:], target)


def cosine_distance(features: Tensor, targets: Tensor) -> Tensor:
    return (1 - F.cosine_similarity(features, targets)).mean()


def softmax_distillation(logits: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """Cross-entropy with the teacher's softened probabilities, without a factor T²."""
    student = logits[:, : teacher.shape[1]]
    return F.cross_entropy(student / temperature, (teacher / temperature).softmax(dim=1))


def mean_kl_distillation(logits: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """T² KL(teacher ‖ student), averaged over samples and also over classes."""
    student = logits[:, : teacher.shape[1]]
    student, teacher = ((z / temperature).log_softmax(dim=1) for z in (student, teacher))
    return temperature**2 * (teacher.exp() * (teacher - student)).mean()


def old_as_one(probabilities: Tensor, old: int) -> Tensor:
    """Targets for a head whose first output stands for all `old` classes."""
    return torch.cat([probabilities[:, :old].sum(dim=1, keepdim=True), probabilities[:, old:]], 1)
