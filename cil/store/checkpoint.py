"""Where a run stands, and the tensors that it needs to go on from there."""

import dataclasses
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from torch import Tensor

from cil.store import files

State = dict[str, Tensor]


@dataclass
class Progress:
    session: int = 0  # the one that the saved method has grown to
    step: int = 0  # finished steps of its plan
    epoch: int = 0  # finished epochs of the next step
    seconds: float = 0.0  # spent on this session
    metrics_bytes: int = 0  # how much of the metrics file describes these weights
    base_key: str | None = None
    base_reused: bool = False
    sessions: list[dict[str, Any]] = field(default_factory=list)
    environments: list[dict[str, Any]] = field(default_factory=list)  # each that trained a part


@dataclass
class Checkpoint:
    progress: Progress = field(default_factory=Progress)
    method: State = field(default_factory=dict)
    optimizer: State = field(default_factory=dict)

    def write(self, path: Path) -> None:
        tensors = {f"method/{name}": tensor for name, tensor in self.method.items()}
        tensors |= {f"optimizer/{name}": tensor for name, tensor in self.optimizer.items()}
        files.write_tensors(path, tensors, dataclasses.asdict(self.progress))

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        tensors, record = files.read_tensors(path)
        parts: dict[str, State] = {"method": {}, "optimizer": {}}
        for key, tensor in tensors.items():
            part, _, name = key.partition("/")
            parts[part][name] = tensor
        return cls(Progress(**record), **parts)
