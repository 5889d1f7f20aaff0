"""Execute a method's plans, session by session, saving as it goes."""

import contextlib
import time
from dataclasses import dataclass, field
from typing import Any

from cil import distributed, seeds
from cil.base_sharing import SharedBase
from cil.data.curriculum import Curriculum, Session
from cil.evaluation import Evaluator, summarize
from cil.fit import Fit, Row
from cil.method import Method, Phase, Step
from cil.observers.observer import Observer
from cil.regularizer import Regularizer
from cil.settings import Config
from cil.store import files
from cil.store.checkpoint import Checkpoint, State
from cil.store.run import RunFolder

# Where epochs are short, saving after each would take longer than training.
WORK_PER_SAVE = 50  # seconds of training for each second of saving
MOST_UNSAVED_SECONDS = 30


@dataclass
class Runner:
    method: Method
    curriculum: Curriculum
    config: Config
    environment: dict[str, Any]
    images: dict[str, Any]  # what results.json says of them
    folder: RunFolder
    observer: Observer
    saved: Checkpoint = field(default_factory=Checkpoint)
    unsaved_rows: list[Row] = field(default_factory=list)
    next_save: float = 0.0

    def run(self) -> dict[str, Any]:
        """Go on from `saved` to the end, and return the results."""
        self.progress = progress = self.saved.progress
        self.evaluate = Evaluator(self.method)
        if self.environment not in progress.environments:
            progress.environments.append(self.environment)
        if distributed.is_leader():
            self.folder.trim_metrics(progress.metrics_bytes)
        self._write_results()
        for index in range(len(self.curriculum.tasks)):
            self.clock = time.perf_counter()
            grow(self.method, self.curriculum.session(index), self.config["seed"])
            if index > progress.session:
                progress.session, progress.step, progress.seconds = index, 0, 0.0
            if index == progress.session:
                self._learn()
        return self._write_results()

    def _learn(self) -> None:
        method, progress = self.method, self.progress
        plan = method.plan()
        if progress.session == progress.step == 0 and isinstance(plan[0], Phase):
            self._share_base(plan[0])
        self._restore()
        for step in plan[progress.step :]:
            self._execute(step)
            self._finish_step()
        if len(progress.sessions) == progress.session:
            self._evaluate()

    def _restore(self) -> None:
        """Load the saved weights, once the method has grown to their shapes."""
        if self.saved.method:
            self.method.load_state_dict(self.saved.method)
            self.saved.method = {}

    def _share_base(self, phase: Phase) -> None:
        progress = self.progress
        self._reseed()
        base = SharedBase(self.method, phase, self.config, self.environment)
        # A phase begun on other hardware or code is not the computation that the key names.
        unbroken = len(progress.environments) == 1
        progress.base_key = distributed.from_leader(lambda: base.key if unbroken else None)
        if not progress.base_key:
            return
        leader = distributed.is_leader()
        with base.claimed(self.observer.note) if leader else contextlib.nullcontext():
            self._restore()
            progress.base_reused = distributed.from_leader(base.path.exists)
            if not progress.base_reused:
                self._execute(phase)
            if leader and progress.base_reused:
                self.folder.trim_metrics(0)
                self.unsaved_rows = base.adopt()
                self.observer.note(f"Reusing base session {base.key}, which another run trained.")
            elif leader:
                base.publish([*self.folder.read_metrics(), *self.unsaved_rows])
        self._finish_step()

    def _execute(self, step: Step) -> None:
        self._reseed()
        if not isinstance(step, Phase):
            session = self.progress.session
            self.method.show_progress = lambda done: self.observer.step(session, "reading", done)
            return step()
        Fit(
            self.method,
            step,
            self.progress.epoch,
            self.saved.optimizer,
            after_step=lambda done: self.observer.step(self.progress.session, step.name, done),
            after_epoch=self._finish_epoch,
        ).run()

    def _reseed(self) -> None:
        seeds.reseed(self.config["seed"], self.progress.session, self.progress.step)

    def _finish_epoch(self, row: Row, optimizer: State) -> None:
        self.unsaved_rows.append(row)
        self.progress.epoch = row["epoch"]
        if time.perf_counter() >= self.next_save:
            self._save(optimizer)
        self.observer.epoch(row)

    def _finish_step(self) -> None:
        self.progress.step, self.progress.epoch = self.progress.step + 1, 0
        self.saved.optimizer = {}
        distributed.follow_leader(self.method.state_dict().values())  # one memory, to the bit
        self._save({})

    def _evaluate(self) -> None:
        index, tasks = self.progress.session, self.curriculum.tasks
        result = self.evaluate(self.curriculum.test_images(index), tasks[: index + 1])
        if self.config["keep"] == "all" and distributed.is_leader():
            state = self.method.state_dict()
            files.write_tensors(self.folder.weights(index), state, {"session": index})
        self._tick()
        self.progress.sessions.append(result | {"seconds": round(self.progress.seconds, 3)})
        self._save({})
        self.observer.session(self._write_results())

    def _tick(self) -> None:
        before, self.clock = self.clock, time.perf_counter()
        self.progress.seconds += self.clock - before

    def _save(self, optimizer: State) -> None:
        self._tick()
        rows, self.unsaved_rows = self.unsaved_rows, []
        if distributed.is_leader():
            self.progress.metrics_bytes = self.folder.append_metrics(rows)
            state = self.method.state_dict()
            Checkpoint(self.progress, state, optimizer).write(self.folder.checkpoint)
        now = time.perf_counter()
        self.next_save = now + min(WORK_PER_SAVE * (now - self.clock), MOST_UNSAVED_SECONDS)

    def _write_results(self) -> dict[str, Any]:
        progress = self.progress
        *earlier, latest = progress.environments
        results = {
            "finished": len(progress.sessions) == len(self.curriculum.tasks),
            **summarize(progress.sessions),
            "sessions": progress.sessions,
            "base_key": progress.base_key,
            "base_reused": progress.base_reused,
            "environment": latest,
            "earlier_environments": earlier,
            "config": self.config,
            "images": self.images,
            "class_order": self.curriculum.names,
        }
        if distributed.is_leader():
            files.write_json(self.folder.results, results)
        return results


def regrow(method: Method, curriculum: Curriculum) -> None:
    """Give a new method the shapes that it has after the last session, to load its state."""
    for index in range(len(curriculum.tasks)):
        grow(method, curriculum.session(index), seed=0)


def grow(method: Method, session: Session, seed: int) -> None:
    """Each regularizer has its own seed, so adding one changes no other initial weight."""
    seeds.reseed(seed, session.index, "grow")
    method.to(session.labels.device).grow(session)
    for name, regularizer in method.regularizers.items():
        assert isinstance(regularizer, Regularizer)
        seeds.reseed(seed, session.index, "grow", name)
        regularizer.grow(session, method.recipe.batch_size)
    method.to(session.labels.device)
