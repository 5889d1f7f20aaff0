"""A run in words: bars and tables on a terminal, plain lines anywhere else."""

import itertools
from pathlib import Path

import rich.box
import rich.console
import rich.progress
from rich.table import Table

from cil.observers.observer import Observer, Record
from cil.store.run import RunFolder


class Lines(Observer):
    """One plain line for each event."""

    def start(self, folder: Path, overview: Record) -> None:
        sessions, environment = overview["sessions"], overview["environment"]
        self.note(f"Run: {folder}")
        self.note(f"On {environment['device']}, in {environment['precision']}")
        self.note(f"Classes per session: {_runs([s['classes'] for s in sessions])}")
        self.note(f"Images per session: {_runs([s['images'] for s in sessions])}")

    def epoch(self, row: Record) -> None:
        terms = "  ".join(f"{name} {value:.4f}" for name, value in row["loss"].items())
        self.note(
            f"session {row['session']}  {row['phase']}  epoch {row['epoch']}/{row['epochs']}  "
            f"{terms}  lr {row['lr']:.3g}  {row['seconds']:.1f} s"
        )

    def session(self, results: Record) -> None:
        self.note("  ".join(f"{name} {value}" for name, value in _cells(results).items()))

    def finish(self, results: Record) -> None:
        scored = "validation " if results["config"]["data"]["validation"] else ""
        models = {"": results} | {f"{n}: ": r for n, r in results.get("side_models", {}).items()}
        for name, each in models.items():
            self.note(
                f"{name}Average incremental {scored}accuracy "
                f"{each['average_incremental_accuracy']:.2f}, last {each['last_accuracy']:.2f}, "
                f"forgetting {each['forgetting']:.2f}"
            )


class LogFile(Lines):
    def __init__(self, folder: RunFolder) -> None:
        self.folder = folder

    def note(self, message: str) -> None:
        self.folder.log(message)


class Printed(Lines):
    def note(self, message: str) -> None:
        print(message, flush=True)


class Terminal(Lines):
    """A table that gains a row each session, above bars for the phase and the whole run."""

    def __init__(self) -> None:
        self.console = rich.console.Console(markup=False, highlight=False, emoji=False)
        self.bars = rich.progress.Progress(
            rich.progress.TextColumn("{task.description}"),
            rich.progress.BarColumn(),
            rich.progress.TaskProgressColumn(),
            rich.progress.TimeRemainingColumn(),
            "left",
            console=self.console,
            transient=True,
            refresh_per_second=2,
        )
        self.phase = ""
        self.header_shown = False

    def note(self, message: str) -> None:
        self.console.print(message, soft_wrap=True)

    def start(self, folder: Path, overview: Record) -> None:
        super().start(folder, overview)
        self.work = [(s["images"] + s["exemplars"]) * s["epochs"] for s in overview["sessions"]]
        self.phase_bar = self.bars.add_task("starting", total=1)
        self.run_bar = self.bars.add_task("whole run", total=sum(self.work))
        self.bars.start()

    def step(self, session: int, phase: str, done: float) -> None:
        name, work = (
            f"session {session}: {phase}",
            sum(self.work[:session]) + done * self.work[session],
        )
        if not self.phase:  # work done before a resume says nothing about the speed
            self.bars.reset(self.run_bar, completed=int(work))
        if name != self.phase:
            self.phase = name
            self.bars.reset(self.phase_bar, description=name, completed=done)  # type: ignore[arg-type]
        self.bars.update(self.phase_bar, completed=done)
        self.bars.update(self.run_bar, completed=max(work, self.bars.tasks[self.run_bar].completed))

    def epoch(self, row: Record) -> None:
        place = f"{self.phase}, epoch {row['epoch']}/{row['epochs']}"
        self.bars.update(
            self.phase_bar, description=f"{place}, loss {sum(row['loss'].values()):.3f}"
        )

    def session(self, results: Record) -> None:
        cells = _cells(results)
        table = Table(box=rich.box.SIMPLE_HEAD, show_edge=False, show_header=not self.header_shown)
        for name in cells:
            table.add_column(name, justify="right", width=max(len(name), 6))
        table.add_row(*cells.values())
        self.console.print(table)
        self.header_shown = True

    def close(self, failed: bool) -> None:
        self.bars.stop()


def console() -> Observer:
    return Terminal() if rich.console.Console().is_interactive else Printed()


def _cells(results: Record) -> dict[str, str]:
    """The newest session. `base` and `new` are the accuracies on the first and the newest task."""
    session = results["sessions"][-1]
    base, new = session["by_session"][0], session["by_session"][-1]
    return {
        "session": str(len(results["sessions"]) - 1),
        "classes": str(session["classes"]),
        "accuracy": f"{session['accuracy']:.2f}",
        "base": f"{base:.2f}",
        "new": "-" if new is None else f"{new:.2f}",
        **{name: f"{s['accuracy']:.2f}" for name, s in session.get("side_models", {}).items()},
        "rank": f"{session['effective_rank']:.1f}",
        "seconds": f"{session['seconds']:.1f}",
    }


def _runs(sizes: list[int]) -> str:
    """[50, 5, 5, 3] as "50 + 2 x 5 + 3"."""
    groups = [(len(list(same)), size) for size, same in itertools.groupby(sizes)]
    return " + ".join(f"{times} x {size}" if times > 1 else str(size) for times, size in groups)
