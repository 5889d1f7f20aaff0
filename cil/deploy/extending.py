"""Teach a model new classes: one more session, without the old images."""

import dataclasses
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cil import metrics, seeds
from cil.data.curriculum import Curriculum
from cil.data.files import FileImages
from cil.data.images import Images, PixelImages
from cil.data.own import Folder
from cil.deploy.exporting import compact
from cil.deploy.model import BATCH, AnyPath, Model
from cil.errors import UserError
from cil.fit import Fit
from cil.method import Method, Phase
from cil.observers.observer import Observer
from cil.runner import grow


@dataclass(frozen=True)
class Score:
    images: int
    before: float | None  # accuracy in percent; None where the old model has no such class
    after: float


@dataclass(frozen=True)
class Extension:
    model: Model
    added: list[str]
    known: list[str]  # these were scored, and not learned again
    scores: dict[str, Score]  # on "known classes" and on "new classes", where there are images


def extend(
    model: Model, folder: AnyPath, test_share: float = 0.2, observer: Observer | None = None
) -> Extension:
    """`model` is left as it is."""
    if not Path(folder).expanduser().is_dir():
        raise UserError(f"{folder} is not a folder. Name one that holds a folder for each class.")
    source, old = Folder(str(folder), test_share, model.view, None), len(model.classes)
    known = sorted(set(source.names) & set(model.classes))
    if not (added := sorted(set(source.names) - set(known))):
        raise UserError(
            f"The model already knows every class in {folder}. Add a new class's folder."
        )
    names, method = model.classes + added, model.method()
    if method.memory.keeps_any and not method.memory.quota(len(names)):
        raise UserError(
            f"The model's {method.memory.total} exemplars cannot cover {len(names)} classes."
        )
    places = {name: place for place, name in enumerate(names)}
    ids = torch.tensor([places[name] for name in source.names])
    train, test = (
        part.select(slice(None), ids[part.labels]) for part in (source.train(), source.test())
    )
    test = _joined(test, train.select(train.labels < old)).to(method.device)
    of_known = test.select(test.labels < old)
    before = metrics.accuracy(_predict(method, of_known), of_known.labels, range(old))

    with tempfile.TemporaryDirectory() as scratch:
        train = _joined(
            model.exemplars.unpack(Path(scratch), model.view), train.select(train.labels >= old)
        )
        if "view" not in model.config["data"]:  # it was trained on small images, held whole
            pixels = torch.cat(list(train.read(torch.arange(len(train)).split(BATCH))))
            train = PixelImages(pixels.permute(0, 2, 3, 1).contiguous(), train.labels)
        tasks, train = [*model.tasks, range(old, len(names))], train.to(method.device)
        session = Curriculum(names, tasks, train, test).session(len(tasks) - 1)
        grow(method, session, model.config["seed"])
        _learn(method, model.config["seed"], observer or Observer())
        state, exemplars = compact(method, train)

    predictions, scores = _predict(method, test), {}
    for name, classes, earlier in (
        ("known classes", range(old), before),
        ("new classes", tasks[-1], None),
    ):
        if (after := metrics.accuracy(predictions, test.labels, classes)) is not None:
            count = sum(label in classes for label in test.labels.tolist())
            scores[name] = Score(count, earlier, after)
    changes = {"classes": names, "sizes": [*model.sizes, len(added)]}
    grown = dataclasses.replace(model, state=state, exemplars=exemplars, **changes)  # type: ignore[arg-type]
    return Extension(grown, added, known, scores)


def _learn(method: Method, seed: int, observer: Observer) -> None:
    for number, step in enumerate(method.plan()):
        seeds.reseed(seed, method.session.index, number)  # as a run would
        if isinstance(step, Phase):
            Fit(method, step, 0, {}, lambda _: None, lambda row, _: observer.epoch(row)).run()
        else:
            step()


def _joined(first: Images, second: Images) -> Images:
    assert isinstance(first, FileImages) and isinstance(second, FileImages)
    paths, labels = (
        np.concatenate([first.paths, second.paths]),
        torch.cat([first.labels, second.labels]),
    )
    return dataclasses.replace(first, paths=paths, labels=labels)


def _predict(method: Method, images: Images) -> Tensor:
    if not len(images):
        return images.labels
    samples = torch.arange(len(images))
    return method.infer(images, samples, lambda x: method.scores(method.net(x).features).argmax(1))
