"""What SimpleCIL and RanPAC share: a backbone that is fixed, and one pass over each image."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from cil.errors import UserError
from cil.method import Method, Step


class FixedFeatures(Method):
    """A backbone without pretrained weights first learns the base classes."""

    keeps_features = True

    def __init__(self, train_base: bool | None, **parts: Any) -> None:
        super().__init__(**parts)
        self.train_base = not self.net.backbone.statistics if train_base is None else train_base
        if self.memory.keeps_any:
            raise UserError(f"{type(self).__name__} has no use for exemplars. Leave out memory=.")
        if self.regularizers and not self.train_base:
            raise UserError("Nothing is trained, so reg= cannot act. Add method.train_base=true.")

    def plan(self) -> list[Step]:
        first = self.train_base and not self.session.index
        return [*([self.main_phase()] if first else []), self.learn]

    def learn(self) -> None:
        raise NotImplementedError

    def new_features(self) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Batches of the new classes' features and labels, with weights that sum to 1 per class."""
        session, net = self.session, self.eval().net
        batches, counts = session.samples.split(self.recipe.batch_size), session.labels.bincount()
        for number, x in enumerate(session.images.read(batches)):
            self.show_progress(number / len(batches))
            with torch.no_grad():
                features = net(x).features
            y = session.labels[batches[number]]
            yield features, y, 1 / counts[y, None]
