"""A resolved config, checked and turned into the objects of a run."""

import dataclasses
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from cil import seeds
from cil.data.curriculum import Curriculum, Split, Subset, arrange
from cil.errors import UserError
from cil.hardware import Hardware
from cil.method import Method
from cil.naming import label, split_name
from cil.nets.net import Net
from cil.recipe import Recipe
from cil.settings import Config, Count, Positive, Share, Whole, build, check
from cil.store import code, files
from cil.store.run import RunFolder

MODEL = ("method", "reg", "backbone", "head", "memory", "recipe")
GROUPS = (*MODEL, "data", "split", "trainer")


@dataclass(frozen=True)
class General:
    """The settings outside any group."""

    seed: Whole
    epochs: Count | None
    out: str
    keep: Literal["last", "all"]
    other_code: Literal["refuse", "restart", "accept"]
    logger: Any


@dataclass(frozen=True)
class Pixels:
    """The `data` settings that describe its images to recipes and networks."""

    family: Literal["cifar", "imagenet"]
    mean: tuple[Share, Share, Share]
    std: tuple[Positive, Positive, Positive]
    pad: Whole
    flip: bool
    distort: bool


class Job:
    """Making one checks every setting, and writes nothing under `out`.

    The jobs of a sweep pass one `seen` between them, to read each data set only once.
    """

    def __init__(self, config: Config, seen: dict[str, Any] | None = None) -> None:
        self.config, self.seen = config, {} if seen is None else seen
        self.general: General = check(
            {k: config[k] for k in config if k not in GROUPS}, General, ""
        )
        self.hardware: Hardware = check(config["trainer"], Hardware, "trainer")
        data = dict(config["data"])
        _take(data, Pixels, "data")
        subset, split = _take(data, Subset, "data"), check(config["split"], Split, "split")
        model = [config[group] for group in MODEL]
        memory, view = self._once(
            model, lambda: (self.method.memory, self.method.net.backbone.view)
        )
        source = self._once(data, lambda: build(data, "data"))
        whole = self._once(
            [config["data"], split.order], lambda: arrange(source, split.order, subset)
        )
        self.curriculum: Curriculum = whole.viewed(view).divided(split)
        classes = len(self.curriculum.names)
        if memory.keeps_any and not memory.quota(classes):
            raise UserError(
                f"memory.total={memory.total} leaves no exemplar for each of {classes} classes. "
                "Raise it, or use memory=none."
            )

    def _once[T](self, settings: Any, make: Callable[[], T]) -> T:
        if (key := json.dumps(settings)) not in self.seen:
            self.seen[key] = make()
        return self.seen[key]

    @cached_property
    def method(self) -> Method:
        return build_method(self.config)

    @cached_property
    def code(self) -> str:
        names = [*code.targets(self.config), __name__, "cil.runner"]
        return self._once(["code", names], lambda: code.fingerprint(names))

    @cached_property
    def environment(self) -> dict[str, Any]:
        return self.hardware.describe() | {"code": self.code}

    @cached_property
    def images(self) -> dict[str, Any]:
        train, test = self.curriculum.train, self.curriculum.test
        view = json.loads(json.dumps(dataclasses.asdict(train.view)))  # as it will be read back
        settings = ["images", self.config["data"], self.curriculum.names, view]
        content = self._once(settings, lambda: [train.fingerprint(), test.fingerprint()])
        return {"fingerprint": files.digest(content), "view": view}

    @cached_property
    def folder(self) -> RunFolder:
        """Named after the settings. Data and class order count by content, and not by path."""
        config, curriculum = self.config, self.curriculum
        identity = {key: config[key] for key in (*GROUPS, "seed", "keep")} | {
            "data": config["data"] | {"root": None, "workers": None},
            "split": config["split"] | {"order": curriculum.names},
            "trainer": {k: v for k, v in config["trainer"].items() if k != "compile"},
            "images": self.images,
        }
        if weights := config["backbone"].get("weights"):
            identity["backbone"] = config["backbone"] | {"weights": files.checksum(Path(weights))}
        words = [
            label(config["method"]),
            *config["reg"],
            label(config["data"]),
            split_name(config["split"]),
            label(config["backbone"]),
            f"seed{config['seed']}",
        ]
        name = re.sub(r"[^\w.-]+", "_", "-".join(words), flags=re.ASCII)[:200]
        return RunFolder(Path(config["out"]).expanduser() / f"{name}-{files.digest(identity)}")


def build_method(config: Config) -> Method:
    pixels: Pixels = _take(dict(config["data"]), Pixels, "data")
    recipe = check(config["recipe"], Recipe, "recipe")
    seeds.reseed(config["seed"], "network")
    backbone, head = build(config["backbone"], "backbone"), build(config["head"], "head")
    recipe.check_fits(backbone)
    return build(
        config["method"],
        "method",
        net=Net(backbone, head, pixels.mean, pixels.std),
        memory=build(config["memory"], "memory"),
        regularizers={name: build(node, f"reg.{name}") for name, node in config["reg"].items()},
        recipe=recipe,
    )


def _take(node: Config, kind: Any, key: str) -> Any:
    """Remove the fields of the dataclass `kind` from `node`, and return them as one."""
    return check({name: node.pop(name) for name in kind.__annotations__ if name in node}, kind, key)
