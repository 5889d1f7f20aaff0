"""A run's folder. Nothing in it refers to where it lies, so it can be moved."""

import contextlib
import itertools
import json
import os
import time
import traceback
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout

from cil.errors import UserError
from cil.settings import Config
from cil.store import files

LOCK_PATIENCE = 1  # seconds; `cil status` holds the lock for an instant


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

    @property
    def analysis(self) -> Path:
        return self.path / "analysis.json"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    @property
    def ticket(self) -> Path:
        """Says which sweep last submitted the run."""
        return self.path / ".ticket.json"

    def weights(self, session: int) -> Path:
        return self.path / f"session-{session:03}.safetensors"

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer. The system lets go of the lock when its holder dies."""
        lock = FileLock(self.lock, timeout=LOCK_PATIENCE)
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

    def record_failure(self, error: BaseException | str, rank: int = 0) -> None:
        """Keep the traceback. On a full disk this gives up, for the first error is what matters."""
        plain = isinstance(error, UserError | str)
        reason = str(error) if plain else f"{type(error).__name__}: {error}"
        trace = "" if isinstance(error, str) else "".join(traceback.format_exception(error))
        record = {"time": time.time(), "rank": rank, "reason": reason, "traceback": trace}
        with contextlib.suppress(UserError):
            files.write_json(self.path / f"failure-rank{rank}.json", record)
            self.log(f"Rank {rank} failed: {reason if plain else trace}")

    def first_failure(self) -> dict[str, Any] | None:
        """Once one rank fails, the others only report that they lost it."""
        failures = []
        for file in self.path.glob("failure-*.json"):
            with contextlib.suppress(FileNotFoundError):  # the run has just started again
                failures.append(files.read_json(file))
        return min(failures, key=lambda failure: failure["time"], default=None)

    def forget_failures(self) -> None:
        """The log keeps them."""
        for file in self.path.glob("failure-*.json"):
            file.unlink(missing_ok=True)

    def write_config(self, config: Config) -> None:
        text = yaml.safe_dump({"format": files.FORMAT, **config}, sort_keys=False)
        files.write_bytes(self.path / "config.yaml", text.encode())

    def log(self, message: str) -> None:
        path = self.path / "train.log"
        header = "" if path.exists() else f"format {files.FORMAT}\n"
        with files.writing(path), path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"{header}{time.strftime('%Y-%m-%d %H:%M:%S')} {message}\n")

    def append_metrics(self, rows: Iterable[Mapping[str, Any]]) -> int:
        """Add some epochs' rows, and return the file's new size."""
        with files.writing(self.metrics), self.metrics.open("ab") as file:
            for row in rows:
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
