"""PODNet: Douillard et al., ECCV 2020,
"PODNet: Pooled Outputs Distillation for Small-Tasks Incremental Learning".
"""

import math
from typing import Any

import torch
import torch.nn.functional as F
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from torch import Tensor

from cil.data.loader import Batch
from cil.losses import cosine_distance
from cil.method import Distilling, Parts, Phase, Step, Terms
from cil.methods.nearest_mean import ByExemplarMeans
from cil.nets.heads import ProxyHead
from cil.nets.net import Output
from cil.recipe import Schedule
from cil.settings import Weight


class PODNet(Distilling):
    needs_memory = True
    needs_head = ProxyHead

    def __init__(
        self,
        spatial: Weight,
        flat: Weight,
        margin: Weight | None,
        finetuning: Schedule,
        **parts: Any,
    ) -> None:
        super().__init__(**parts)
        self.spatial, self.flat, self.margin, self.finetuning = spatial, flat, margin, finetuning

    def plan(self) -> list[Step]:
        if not self.session.index:
            return super().plan()
        proxies = [self.net.head.blocks]
        tune = Phase("finetune", self.net, proxies, self.exemplars, self.base_loss, self.finetuning)
        return [self.imprint, *super().plan(), tune]

    def trainable(self) -> Parts:
        return [self.net.backbone, *self.net.head.newest]

    def base_loss(self, batch: Batch, out: Output) -> Terms:
        if self.margin is None:
            return {"nca": nca_as_released(out.logits, batch.y)}
        return {"nca": nca_with_hinge(out.logits, batch.y, self.net.head.scale * self.margin)}

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        old = self.teacher(batch.x)
        pairs = zip(out.stages, old.stages, strict=True)
        spatial = torch.stack([(profile(a) - profile(b)).norm(dim=1) for a, b in pairs]).mean()
        weight = math.sqrt(len(self.session.seen) / len(self.session.new))
        return self.base_loss(batch, out) | {  # Eq. 8
            "pod_spatial": weight * self.spatial * spatial,
            "pod_flat": weight * self.flat * cosine_distance(out.features, old.features),
        }

    def imprint(self) -> None:
        """Start each new class's proxies at its features' cluster centres."""
        session, head = self.session, self.net.head
        counts = session.labels.bincount()[session.new.start :].tolist()
        classes = F.normalize(self.embed(session.samples)).split(counts)
        centres = torch.cat([cluster(features, head.proxies) for features in classes])
        length = head.joined("weight")[: -len(centres)].norm(dim=1).mean()
        head.blocks[-1].load_state_dict({"weight": length * centres})


class PODNetNME(ByExemplarMeans, PODNet):
    def direction(self, x: Tensor) -> Tensor:
        """Mirror images count too, where the data allows them."""
        own = super().direction(x)
        return (own + super().direction(x.flip(3))) / 2 if self.recipe.augment.flip else own


def profile(stage: Tensor) -> Tensor:
    """A map's energy by row and by column, as one unit vector per sample (Eq. 6)."""
    energy = stage.permute(0, 2, 3, 1).float().square()
    return F.normalize(torch.cat([energy.sum(dim=1), energy.sum(dim=2)], dim=1).flatten(1))


def nca_as_released(logits: Tensor, y: Tensor) -> Tensor:
    """Cross-entropy, with the top logit in the true class's place in the denominator."""
    rivals = logits.scatter(1, y[:, None], logits.amax(dim=1, keepdim=True))
    return (rivals.logsumexp(dim=1, keepdim=True) - logits.gather(1, y[:, None])).mean()


def nca_with_hinge(logits: Tensor, y: Tensor, margin: Tensor | float) -> Tensor:
    """Eq. 12, as printed."""
    rivals = logits.scatter(1, y[:, None], torch.finfo(logits.dtype).min / 2)
    return F.relu(rivals.logsumexp(1, keepdim=True) - logits.gather(1, y[:, None]) + margin).mean()


def cluster(features: Tensor, count: int) -> Tensor:
    """`count` k-means centres. A class with fewer distinct images repeats them."""
    points = features.cpu().numpy()
    means = KMeans(min(count, len(features.unique(dim=0))), n_init=10, random_state=0)
    with threadpool_limits(1):  # with more threads, the order of its sums varies
        centres = torch.from_numpy(means.fit(points).cluster_centers_).to(features)
    return centres[torch.arange(count) % len(centres)]
