"""IL2M: Belouadah and Popescu, "Class Incremental Learning With Dual Memory", ICCV 2019."""

import torch
import torch.nn.functional as F
from torch import Tensor

from cil.data.curriculum import Session
from cil.method import Method, Step


class IL2M(Method):
    """Trains as replay does. The second memory is three means of raw logits for each class."""

    needs_memory = True
    initial: Tensor  # the class's own logit, in the session that learned it
    current: Tensor  # the same now, on its exemplars
    confidence: Tensor  # the top logit on all new images, in the session that learned it

    def grow(self, session: Session) -> None:
        super().grow(session)
        for name in ("initial", "current", "confidence"):
            known = getattr(self, name, torch.empty(0))
            self.register_buffer(name, F.pad(known, (0, len(session.new))))

    def plan(self) -> list[Step]:
        return [self.main_phase(), self.measure, self.remember]

    @torch.no_grad()
    def measure(self) -> None:
        samples, first = self.available(), self.session.new.start
        batches = samples.split(self.recipe.batch_size)
        images = self.session.images.read(batches, self.recipe.augment, torch.initial_seed())
        logits = torch.cat([self.net.eval()(x).logits for x in images])
        self.current = self.class_means(samples, logits).diagonal().clone()
        self.initial[first:] = self.current[first:]
        self.confidence[first:] = logits[self.session.labels[samples] >= first].amax(dim=1).mean()

    def scores(self, features: Tensor) -> Tensor:
        """Where a new class wins, raise the old ones by what they have lost since (Eq. 1)."""
        factor = ratio(self.initial, self.current) * ratio(self.confidence[-1], self.confidence)
        logits = self.net.head(features)
        new_wins = logits.argmax(dim=1, keepdim=True) >= self.session.new.start
        return torch.where(new_wins, logits * factor, logits)


def ratio(a: Tensor, b: Tensor) -> Tensor:
    """Only positive means can be compared: any other would flip a score or blow it up."""
    return torch.where((a > 0) & (b > torch.finfo(b.dtype).eps), a / b, 1.0)
