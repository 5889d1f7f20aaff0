"""SimpleCIL: Zhou et al., "Revisiting Class-Incremental Learning with Pre-Trained Models", 2023."""

import torch.nn.functional as F

from cil.methods.fixed import FixedFeatures
from cil.methods.nearest_mean import ByClassMeans


class SimpleCIL(FixedFeatures, ByClassMeans):
    def learn(self) -> None:
        for features, y, weight in self.new_features():
            self.means += (weight * F.one_hot(y, len(self.means))).T @ features
