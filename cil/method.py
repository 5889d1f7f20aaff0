"""The contract of a method: it grows, returns a plan of steps, and says what its loss is.

A step is a `Phase`, which trains, or a plain callable, which changes values without an optimizer
(herding, class means). All state lives in modules and buffers, so `state_dict()` is a checkpoint.
"""

import copy
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from cil.data.curriculum import Session
from cil.data.images import Images
from cil.data.loader import Batch, Loader
from cil.errors import UserError
from cil.losses import cross_entropy
from cil.memory import Memory
from cil.nets.heads import Head
from cil.nets.net import Net, Output
from cil.recipe import Recipe, Schedule
from cil.regularizer import Regularizer

Terms = dict[str, Tensor]  # named loss terms, already weighted
Parts = Sequence[nn.Module | nn.Parameter]


@dataclass(frozen=True)
class Phase:
    """One run of an optimizer. All that `trains` leaves out is frozen, BatchNorm included."""

    name: str
    net: Net
    trains: Parts
    samples: Callable[[], Tensor]  # called when the phase starts, after the steps before it
    loss: Callable[[Batch, Output], Terms]
    schedule: Schedule
    regularize: bool = False
    repeats: int = 1
    replay: Callable[[], Tensor] | None = None  # the samples for `Batch.replay`


Step = Phase | Callable[[], None]


class Method(LightningModule):
    """By itself: fine-tuning without a memory, replay with one, joint training with all data."""

    needs_memory: ClassVar[bool] = False
    needs_head: ClassVar[type[Head]] = Head
    keeps_features: ClassVar[bool] = False  # the backbone never changes after the base session
    session: Session
    phase: Phase  # the one being trained

    def __init__(
        self, net: Net, memory: Memory, regularizers: Mapping[str, Regularizer], recipe: Recipe
    ) -> None:
        super().__init__()
        self.net, self.memory, self.recipe = net, memory, recipe
        self.regularizers = nn.ModuleDict(regularizers)
        self.show_progress: Callable[[float], None] = lambda done: None  # for a long plain step
        for regularizer in regularizers.values():
            regularizer.attach(net.backbone.widths)
        name = type(self).__name__
        if self.needs_memory and not memory.keeps_any:
            raise UserError(f"{name} cannot work with memory=none. Use memory=herding or random.")
        if not isinstance(net.head, self.needs_head):
            raise UserError(f"{name} needs its {self.needs_head.__name__}. Leave out head=.")

    # What a method defines

    def grow(self, session: Session) -> None:
        """Make room for a session. Shapes change only here, and no image is read."""
        self.session = session
        self.net.grow(len(session.new))
        self.memory.grow(session)

    def plan(self) -> list[Step]:
        """The session's steps. Making the plan changes nothing."""
        return [self.main_phase(), self.remember]

    def trainable(self) -> Parts:
        """What the main phase trains. Without exemplars, old classes could only be unlearned."""
        return [self.net] if self.memory.keeps_any else [self.net.backbone, *self.net.head.newest]

    def base_loss(self, batch: Batch, out: Output) -> Terms:
        return {"cross_entropy": cross_entropy(out.logits, batch)}

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        """The loss after the base session. Without exemplars, only the new classes compete."""
        first = 0 if self.memory.keeps_any else len(self.session.old)
        return {"cross_entropy": cross_entropy(out.logits, batch, first)}

    def scores(self, features: Tensor) -> Tensor:
        """The decision rule: the highest score wins, and their softmax is the confidence."""
        return self.net.head(features)

    def measurements(self) -> dict[str, float]:
        """Anything to record after each epoch."""
        return {}

    def side_models(self) -> dict[str, Net]:
        """Networks that are scored too, by their logits."""
        return {}

    # What plans are made of

    def main_phase(self, **changes: Any) -> Phase:
        novel = self.session.index > 0
        loss = self.novel_loss if novel else self.base_loss
        schedule = self.recipe.novel if novel else self.recipe.base
        phase = Phase("train", self.net, self.trainable(), self.available, loss, schedule)
        main: dict[str, Any] = {"regularize": True, "repeats": self.recipe.repeats}
        return dataclasses.replace(phase, **main | changes)

    def available(self) -> Tensor:
        """The samples that this session may see: old classes' exemplars and the new classes."""
        return torch.cat([self.memory.samples, self.session.samples]).unique()

    def exemplars(self) -> Tensor:
        """All the samples that the method keeps."""
        return self.memory.samples

    def remember(self) -> None:
        quota = self.memory.quota(len(self.session.seen))
        self.memory.update(self.session, self.session.samples, self.embed, quota)

    def embed(self, samples: Tensor) -> Tensor:
        """The features of these samples, without augmentation."""
        return self.infer(self.session.images, samples, lambda x: self.net(x).features)

    def class_means(self, samples: Tensor, features: Tensor) -> Tensor:
        """For each class so far, the mean of its `samples`' rows in `features`, or else zeros."""
        members = F.one_hot(self.session.labels[samples], len(self.session.seen)).T.float()
        return members @ features / members.sum(dim=1, keepdim=True).clamp_min(1)

    @torch.no_grad()
    def infer(self, images: Images, samples: Tensor, read: Callable[[Tensor], Tensor]) -> Tensor:
        self.eval()
        return torch.cat([read(x) for x in images.read(samples.split(self.recipe.batch_size))])

    def loader(self, samples: Tensor, repeats: int = 1, replay: Tensor | None = None) -> Loader:
        """Shuffled, augmented batches of these samples."""
        seed = int(torch.randint(2**62, ()))
        return Loader(self.session, self.recipe, samples, seed, repeats, replay)

    # The one training step

    def active_regularizers(self) -> dict[str, Regularizer]:
        return {
            name: regularizer
            for name, regularizer in self.regularizers.items()
            if isinstance(regularizer, Regularizer)
            and self.phase.regularize
            and regularizer.acts_in(self.session)
        }

    def training_step(self, batch: Batch) -> dict[str, Any]:
        out = self.phase.net(batch.x)
        terms = self.phase.loss(batch, out)
        for name, regularizer in self.active_regularizers().items():
            terms[name] = regularizer.weight * regularizer(batch, out)
        values = torch.stack(list(terms.values()))
        return {"loss": values.sum(), "names": list(terms), "values": values.detach()}

    def configure_optimizers(self) -> torch.optim.Optimizer:
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        in_head = set(self.phase.net.head.parameters())
        head, rest = ([p for p in trained if (p in in_head) == side] for side in (True, False))
        return self.recipe.make_optimizer(head, rest, self.phase.schedule)


class Distilling(Method):
    """A method with a teacher: the network as the previous session left it."""

    teacher: Net

    def grow(self, session: Session) -> None:
        if session.index:
            self.teacher = copy.deepcopy(self.net)
        super().grow(session)

    def blend(self, classification: Tensor, distillation: Tensor) -> Terms:
        """The two terms, weighted by the shares of new and of old classes."""
        old = len(self.session.old) / len(self.session.seen)
        return {"classification": (1 - old) * classification, "distillation": old * distillation}

    def refresh_teacher(self) -> None:
        """A step: the network as it is now becomes the teacher, which must have its shape."""
        self.teacher.load_state_dict(self.net.state_dict())
