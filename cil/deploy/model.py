"""A trained method with its class names and preprocessing, and the file that holds it."""

import dataclasses
import functools
import os
import pkgutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from cil.data import folders
from cil.data.curriculum import Curriculum
from cil.data.decoding import Decoder
from cil.deploy.exemplars import Exemplars
from cil.errors import UserError
from cil.hardware import Hardware
from cil.job import MODEL, build_method
from cil.memory import Memory
from cil.method import Method
from cil.nets.heads import Head
from cil.nets.net import Backbone
from cil.regularizer import Regularizer
from cil.runner import regrow
from cil.settings import Config, check
from cil.store import code, files
from cil.view import View

BATCH = 32
PARTS = (Method, Regularizer, Backbone, Head, Memory)
AnyPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Prediction:
    path: str
    labels: list[str]  # best first; empty if the file could not be read
    confidences: list[float]
    error: str | None = None


@dataclass
class Model:
    config: Config
    classes: list[str]  # a class's id is its place here, for good
    sizes: list[int]  # classes of each session
    view: View
    state: dict[str, Tensor]
    exemplars: Exemplars

    @classmethod
    def load(cls, path: AnyPath, trusted: AnyPath | None = None) -> "Model":
        """`trusted` is the folder with the code of your own method or regularizer, if any."""
        if not Path(path).is_file():
            raise UserError(f"{path} is not a file. `cil export RUN --out MODEL` makes a model.")
        tensors, record = files.read_tensors(Path(path))
        if record.get("kind") != "model":
            raise UserError(f"{path} is not a model. `cil export RUN --out MODEL` makes one.")
        view, exemplars = check(record["view"], View, "view"), Exemplars.take(tensors)
        _refuse_foreign_code(record["config"], path, trusted)
        return cls(record["config"], record["classes"], record["sizes"], view, tensors, exemplars)

    def save(self, path: AnyPath) -> None:
        record: dict[str, Any] = {"kind": "model", "config": self.config, "classes": self.classes}
        record |= {"sizes": self.sizes, "view": dataclasses.asdict(self.view)}
        files.write_tensors(Path(path), self.state | self.exemplars.tensors(), record)

    @property
    def tasks(self) -> list[range]:
        return [
            range(sum(self.sizes[:i]), sum(self.sizes[: i + 1])) for i in range(len(self.sizes))
        ]

    def method(self) -> Method:
        """A new copy of the trained method, on the best device."""
        hardware, method = Hardware(**self.config["trainer"]), build_method(self.config)
        hardware.prepare(method)
        blank = self.exemplars.placeholders().to(hardware.device)
        regrow(method, Curriculum(self.classes, self.tasks, blank, blank))
        try:
            method.load_state_dict(self.state)
        except RuntimeError as error:
            raise UserError(
                "The model's weights do not fit its settings. Export it again."
            ) from error
        return method.requires_grad_(False).eval()

    def predict(self, images: AnyPath | Iterable[AnyPath], top_k: int = 1) -> Iterator[Prediction]:
        """Label files, and all the images in and below folders, in order."""
        paths = list(_files([images] if isinstance(images, str | os.PathLike) else images))
        batches = [paths[start : start + BATCH] for start in range(0, len(paths), BATCH)]
        classifier = Classifier(self._trained)
        device, count = self._trained.device, min(top_k, len(self.classes))
        decoded = Decoder(batches, self.view).stream(device)
        for names, (pixels, faults) in zip(batches, decoded, strict=True):
            with torch.no_grad():
                best = classifier(pixels.to(device).permute(0, 3, 1, 2)).topk(count)
            rows = zip(names, best.indices.tolist(), best.values.tolist(), strict=True)
            for row, (name, labels, confidences) in enumerate(rows):
                if row in faults:
                    yield Prediction(name, [], [], faults[row])
                else:
                    yield Prediction(name, [self.classes[label] for label in labels], confidences)

    @functools.cached_property
    def _trained(self) -> Method:
        return self.method()


class Classifier(nn.Module):
    """From (N, 3, H, W) pixels, 0 to 255, to each class's confidence."""

    def __init__(self, method: Method) -> None:
        super().__init__()
        self.method = method

    def forward(self, x: Tensor) -> Tensor:
        return self.method.scores(self.method.net(x).features).softmax(dim=1)


def _files(images: Iterable[AnyPath]) -> Iterator[str]:
    for path in (os.fspath(each) for each in images):
        yield from (e.path for e in folders.image_files(path)) if os.path.isdir(path) else [path]


def _refuse_foreign_code(config: Config, path: AnyPath, trusted: AnyPath | None) -> None:
    """A model names the classes to build. They must be ours, or from the trusted folder."""
    if {"checkpoint_path", "pretrained_cfg", "pretrained_cfg_overlay"} & set(
        config["backbone"].get("options", ())
    ):
        raise UserError(f"{path} would have timm open another file. Export it again.")
    for target in code.targets({group: config[group] for group in MODEL}):
        package = str(target).partition(".")[0]
        in_trusted = trusted and PathFinder.find_spec(package, [os.fspath(trusted)])
        if in_trusted and os.path.abspath(trusted or "") not in sys.path:
            sys.path.append(os.path.abspath(trusted or ""))
        try:
            kind = pkgutil.resolve_name(target) if package == "cil" or in_trusted else None
        except (ImportError, AttributeError, ValueError):
            kind = None
        if not (isinstance(kind, type) and issubclass(kind, PARTS)):
            raise UserError(
                f"{path} needs {target}, which is not part of this cil-lab. "
                "If it is your own, name its folder with --config-dir."
            )
