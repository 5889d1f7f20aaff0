"""Time each command as a user would start it, on a small input and on one ten times as large.

    python -m benchmarks.commands

This file imports no torch: a command's peak memory would include its parent's.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.photos import write_photos

CLASSES, IMAGES_PER_CLASS, RUNS = 4, 10, 36  # in the small input
OWN = "data=folder method=ucir backbone=resnet8 split.base=2 split.step=1 epochs=1 keep=all"


def timed(name: str, size: str, command: str, until: str | None = None) -> None:
    """Run `cil command` to its end, or until a line of its output starts with `until`."""
    program = [sys.executable, "-c", "import cil.cli, sys; sys.exit(cil.cli.main())"]
    start = time.perf_counter()
    process = subprocess.Popen([*program, *command.split()], stdout=subprocess.PIPE, text=True)
    assert process.stdout
    with process.stdout:
        if reached := any(until and line.startswith(until) for line in process.stdout):
            os.kill(process.pid, signal.SIGKILL)
        _, status, usage = os.wait4(process.pid, 0)
    seconds, process.returncode = time.perf_counter() - start, status
    if not reached and (status or until):
        sys.exit(f"cil {command} failed.")
    print(f"{seconds:8.2f} {usage.ru_maxrss * 1024 / 1e9:5.2f}  {name:18} {size}", flush=True)


def own_images(scale: int) -> Path:
    """One model's life, from photos to predictions. Returns its run."""
    counts = {str(label): scale * IMAGES_PER_CLASS for label in range(CLASSES)}
    write_photos(Path("photos"), counts)
    write_photos(Path("more"), {f"new-{name}": count for name, count in counts.items()})
    size, train = f"{sum(counts.values())} photos", f"train {OWN} data.root=photos"
    timed("train", size, train)
    timed("train, finished", size, train)
    timed("train, interrupted", size, f"{train} out=cut", until="session 1  train")
    timed("resume", size, f"{train} out=cut")
    (run,) = Path("runs").glob("ucir-*")
    timed("analyze", size, f"analyze {run}")
    timed("export", size, f"export {run} --out model.cil")
    timed("extend", size, "extend model.cil more --out extended.cil")
    timed("predict", size, "predict extended.cil photos")
    return run


def many_runs(scale: int, example: Path) -> None:
    count, results = scale * RUNS, json.loads((example / "results.json").read_text())
    for number in range(count):
        results["config"]["method"]["less_forget"], results["config"]["seed"] = divmod(number, 3)
        (folder := Path("many", str(number))).mkdir(parents=True)
        (folder / "results.json").write_text(json.dumps(results))
    timed("status", f"{count} runs", "status many")
    timed("report", f"{count} runs", "report many --out report")
    sweep = f"train -m experiment=demo seed=range({count}) hydra/launcher=slurm out=sweep"
    timed("sweep submission", f"{count} runs", sweep, until="Submitted")


def without_scheduler(folder: Path) -> None:
    """Put SLURM commands that do nothing first on the path, so that no job is really queued."""
    folder.mkdir()
    for name in ("sbatch", "srun", "squeue", "sacct"):
        answer = "Submitted batch job 1" if name == "sbatch" else ""
        (folder / name).write_text(f"#!/bin/sh\necho {answer}\n")
        (folder / name).chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def main() -> None:
    print(f"{'seconds':>8} {'GB':>5}")
    with tempfile.TemporaryDirectory() as scratch:
        without_scheduler(Path(scratch, "bin"))
        timed("start-up", "--help", "train --help")
        for scale in (1, 10):
            (folder := Path(scratch, str(scale))).mkdir()
            os.chdir(folder)
            many_runs(scale, own_images(scale))


if __name__ == "__main__":
    main()
