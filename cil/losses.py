"""Loss terms that several papers share."""

import torch.nn.functional as F
from torch import Tensor


def cosine_distance(features: Tensor, targets: Tensor) -> Tensor:
    return (1 - F.cosine_similarity(features, targets)).mean()
