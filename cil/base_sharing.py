"""Runs whose first phase is the same computation train it once, and share the weights.

Whether it is the same is read off the phase itself, so no method has to declare it.
"""

import contextlib
import dataclasses
import hashlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pytorch_lightning import LightningModule
from torch import Tensor

from cil.fit import Row, enter
from cil.method import Method, Phase
from cil.settings import Config
from cil.store import code, files


class SharedBase:
    """Make it while the method still has its initial weights."""

    def __init__(
        self, method: Method, phase: Phase, config: Config, environment: dict[str, Any]
    ) -> None:
        self.method, self.plain = method, _is_plain(method, phase)
        enter(method, phase)
        recipe = dataclasses.asdict(method.recipe) | {"name": None, "base": None, "novel": None}
        spec = {
            "seed": config["seed"],
            "backbone": config["backbone"],
            "head": config["head"],
            "reg": {n: config["reg"][n] | {"sessions": None} for n in method.active_regularizers()},
            "recipe": recipe,
            "schedule": dataclasses.asdict(phase.schedule),
            "repeats": phase.repeats,
            "images": method.session.images.select(phase.samples()).fingerprint(),
            "weights": _fingerprint(method.net.state_dict()),
            "trains": [name for name, p in method.named_parameters() if p.requires_grad],
            "environment": environment | {"code": None},  # the run's code includes its method's
        }
        if not self.plain:
            spec |= {"method": config["method"], "memory": config["memory"]}
        source = [*code.targets(spec), "cil.runner", type(method.session.images).__module__]
        self.spec = spec | {"code": code.fingerprint(source)}
        self.key = files.digest(self.spec)
        self.path = Path(config["out"]).expanduser() / "bases" / f"{self.key}.safetensors"

    @contextlib.contextmanager
    def claimed(self, note: Callable[[str], None]) -> Iterator[None]:
        """Wait while another job trains this base. If it dies, the system hands us its lock."""
        lock = FileLock(self.path.with_suffix(".lock"))
        with files.writing(self.path):
            self.path.parent.mkdir(exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                note("Waiting for another job, which is training the same base session.")
                lock.acquire(poll_interval=1)
        try:
            yield
        finally:
            lock.release()

    def publish(self, rows: list[Row]) -> None:
        files.write_tensors(self.path, self._state(), {"spec": self.spec, "metrics": rows})

    def adopt(self) -> list[Row]:
        """Load the published weights, and return the metrics of their training."""
        tensors, record = files.read_tensors(self.path)
        for name, tensor in self._state().items():
            tensor.copy_(tensors[name])
        return record["metrics"]

    def _state(self) -> dict[str, Tensor]:
        """All that the phase can change."""
        idle = set(self.method.regularizers) - set(self.spec["reg"])
        skipped = tuple(f"regularizers.{name}." for name in idle)
        wanted = ("net.", "regularizers.") if self.plain else ""
        state = self.method.state_dict()
        return {
            n: t for n, t in state.items() if n.startswith(wanted) and not n.startswith(skipped)
        }


def _is_plain(method: Method, phase: Phase) -> bool:
    """Whether the phase is bare cross-entropy, with none of the method's own code in its steps."""
    hooks = {name for name in dir(LightningModule) if not name.startswith("__")}
    hooks |= {"loader", "active_regularizers", "measurements"}
    own = [kind for kind in type(method).__mro__ if kind not in Method.__mro__]
    overrides = any(hooks & vars(kind).keys() for kind in own)
    bare_loss = getattr(phase.loss, "__func__", None) is Method.base_loss
    return bare_loss and phase.net is method.net and not phase.replay and not overrides


def _fingerprint(state: Mapping[str, Tensor]) -> str:
    digest = hashlib.sha256()
    for name, tensor in state.items():
        digest.update(name.encode() + tensor.cpu().numpy().tobytes())
    return digest.hexdigest()
