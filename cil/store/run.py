"""A run's folder. Nothing in it refers to where it lies, so it can be moved."""

import contextlib
import itertools
import json
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from cil.errors import UserError
from cil.settings import Config
from cil.store import files


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def results(self) -> Path:
        return self.path / "results.json"

    @property
    def metrics(self) -> Path:
        return self.path / "metrics.jsonl"

    def weights(self, session: int) -> Path:
        return self.path / f"session-{session:03}.safetensors"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer. The system lets go of the lock when its holder dies."""
        lock = FileLock(self.path / ".lock", blocking=False)
        with files.writing(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire()
            except Timeout as error:
                raise UserError(
                    f"{self.path} is already being trained by another process. "
                    "Wait for it, or choose another seed= or out=."
                ) from error
        try:
            yield
        finally:
            lock.release()

    def write_config(self, config: Config) -> None:
        text = yaml.safe_dump({"format": files.FORMAT, **config}, sort_keys=False)
        files.write_bytes(self.path / "config.yaml", text.encode())

    def log(self, message: str) -> None:
        path = self.path / "train.log"
        header = "" if path.exists() else f"format {files.FORMAT}\n"
        with files.writing(path), path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{header}{time.strftime('%Y-%m-%d %H:%M:%S')} {message}\n")

    def append_metrics(self, row: Mapping[str, Any]) -> int:
        """Add one epoch's row, and return the file's new size."""
        with files.writing(self.metrics), self.metrics.open("ab") as file:
            file.write(json.dumps({"format": files.FORMAT, **row}).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
            return file.tell()

    def read_metrics(self) -> list[dict[str, Any]]:
        rows = [json.loads(line) for line in self.metrics.read_bytes().splitlines()]
        return [{name: row[name] for name in row if name != "format"} for row in rows]

    def trim_metrics(self, size: int) -> None:
        """Forget the rows of epochs that no checkpoint holds."""
        with files.writing(self.metrics), self.metrics.open("ab") as file:
            file.truncate(min(size, file.tell()))

    def set_aside(self) -> Path:
        """Move the run's files into a new subfolder, so that it starts afresh."""
        places = (self.path / f".replaced-{number}" for number in itertools.count(1))
        place = next(place for place in places if not place.exists())
        with files.writing(place):
            place.mkdir()
            # results.json goes last: until then it still says whose files these are.
            for file in sorted(self.path.glob("[!.]*"), key=self.results.__eq__):
                file.rename(place / file.name)
        return place
