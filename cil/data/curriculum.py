"""Divide a data set into sessions, with classes renumbered in the order of learning."""

import itertools
from dataclasses import dataclass
from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor

from cil import seeds
from cil.data.images import Images, Source
from cil.data.order import class_order
from cil.errors import UserError
from cil.settings import Count
from cil.view import View


@dataclass(frozen=True, eq=False)
class Session:
    """What a method may know while it learns: no test image, and nothing of later sessions."""

    index: int
    new: range
    images: Images  # the training images of all classes so far, sorted by class

    @property
    def old(self) -> range:
        return range(self.new.start)

    @property
    def seen(self) -> range:
        return range(self.new.stop)

    @property
    def labels(self) -> Tensor:
        return self.images.labels

    @property
    def samples(self) -> Tensor:
        """The samples of the new classes."""
        return (self.labels >= self.new.start).nonzero().flatten()


@dataclass(frozen=True)
class Split:
    base: Count | None  # None is all classes
    step: Count
    order: Any

    def classes_by_session(self, classes: int) -> list[range]:
        if (self.base or 0) > classes:
            raise UserError(
                f"split.base={self.base} does not fit: data and data.classes leave {classes} "
                "classes. Choose a smaller split, or more classes."
            )
        edges = [0, *range(self.base or classes, classes, self.step), classes]
        return [range(*pair) for pair in itertools.pairwise(edges)]


@dataclass(frozen=True)
class Subset:
    """The `data` settings that narrow any data set."""

    classes: Count | None
    per_class: Count | None
    validation: Annotated[float, Field(ge=0, lt=1)] | None


@dataclass(frozen=True, eq=False)
class Curriculum:
    names: list[str]  # in the order of learning
    tasks: list[range]  # the new classes of each session
    train: Images
    test: Images

    def session(self, index: int) -> Session:
        return Session(index, self.tasks[index], self._seen(self.train, index))

    def test_images(self, index: int) -> Images:
        return self._seen(self.test, index)

    def divided(self, split: Split) -> "Curriculum":
        tasks = split.classes_by_session(len(self.names))
        if not (self.test.labels < tasks[0].stop).any():
            raise UserError(
                "The base classes have no image to score on. "
                "Give one of them two images, and hold a share out."
            )
        return Curriculum(self.names, tasks, self.train, self.test)

    def viewed(self, view: View | None) -> "Curriculum":
        if view is None:
            return self
        return Curriculum(self.names, self.tasks, self.train.viewed(view), self.test.viewed(view))

    def to(self, device: torch.device) -> "Curriculum":
        return Curriculum(self.names, self.tasks, self.train.to(device), self.test.to(device))

    def _seen(self, images: Images, index: int) -> Images:
        return images.select(slice(int((images.labels < self.tasks[index].stop).sum())))


def arrange(source: Source, setting: Any, subset: Subset) -> Curriculum:
    """All classes as one session, in the order that the `split.order` setting gives."""
    order = class_order(setting, source.names)
    if (subset.classes or 0) > len(order):
        raise UserError(f"data.classes={subset.classes}, but there are only {len(order)} classes.")
    order = order[: subset.classes]
    names = [source.names[label] for label in order]
    tasks = [range(len(order))]

    train = source.train()
    train_samples = by_class(train, order)
    if subset.validation:
        parts = [
            hold_out(s, subset.validation, n, "validation")
            for s, n in zip(train_samples, names, strict=True)
        ]
        test, train_samples, test_samples = train, [p[0] for p in parts], [p[1] for p in parts]
    else:
        test = source.test()
        test_samples = by_class(test, order)
    train_samples = [samples[: subset.per_class] for samples in train_samples]
    return Curriculum(names, tasks, _renumber(train, train_samples), _renumber(test, test_samples))


def place_in_class(labels: Tensor) -> Tensor:
    """For sorted labels: 0 for the first sample of each class, 1 for the second, and so on."""
    return torch.arange(len(labels), device=labels.device) - torch.searchsorted(labels, labels)


def by_class(images: Images, order: list[int]) -> list[Tensor]:
    counts = images.labels.bincount(minlength=max(order) + 1).tolist()
    groups = images.labels.argsort(stable=True).split(counts)
    return [groups[label] for label in order]


def hold_out(samples: Tensor, share: float, name: str, purpose: str) -> tuple[Tensor, Tensor]:
    """Drawn by the class's name, so every seed and class order scores on the same images."""
    count = min(max(1, round(share * len(samples))), len(samples) - 1) if share else 0
    held = torch.randperm(len(samples), generator=seeds.generator(purpose, name)) < count
    return samples[~held], samples[held]


def _renumber(images: Images, groups: list[Tensor]) -> Images:
    labels = torch.repeat_interleave(torch.tensor([len(samples) for samples in groups]))
    return images.select(torch.cat(groups), labels)
