"""The events of a run. Observers only listen: they cannot change a result."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

Record = dict[str, Any]


class Observer:
    def start(self, folder: Path, overview: Record) -> None:
        """Training begins or resumes. `overview` has the config, environment and session sizes."""

    def note(self, message: str) -> None:
        """Something that the user should know."""

    def step(self, session: int, phase: str, done: float) -> None:
        """A share `done` of the phase has been trained."""

    def epoch(self, row: Record) -> None:
        """A row of metrics.jsonl."""

    def session(self, results: Record) -> None:
        """results.json, with one more session."""

    def finish(self, results: Record) -> None:
        """results.json of a finished run."""

    def close(self, failed: bool) -> None:
        """Always the last event."""


class Observers(Observer):
    """Tells each of several observers."""

    def __init__(self, observers: Iterable[Observer]) -> None:
        self.observers = list(observers)

    def __getattribute__(self, event: str) -> Any:
        if event.startswith("_") or event not in vars(Observer):
            return super().__getattribute__(event)
        return lambda *details: [getattr(each, event)(*details) for each in self.observers]
