"""The runs of a command line, which may name a file in sweeps/ and narrow it."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cil import config
from cil.errors import UserError, suggest
from cil.settings import check

SWEEPS = config.HOME / "sweeps"
MOST_RUNS = 20_000
Settings = dict[str, str]


@dataclass(frozen=True)
class Sweep:
    """Each row, together with `all`, is a grid: a list is an axis."""

    all: dict[str, Any] = field(default_factory=dict)
    rows: list[dict[str, Any]] = field(default_factory=lambda: [{}])

    def runs(self) -> list[Settings]:
        grids = [
            {key: v if isinstance(v, list) else [v] for key, v in (self.all | row).items()}
            for row in self.rows
        ]
        _limit(sum(math.prod(map(len, grid.values())) for grid in grids))
        return [
            {key: "null" if v is None else str(v) for key, v in zip(grid, values, strict=True)}
            for grid in grids
            for values in itertools.product(*grid.values())
        ]


def runs(arguments: Sequence[str], config_dir: Path | None) -> list[list[str]]:
    """The arguments of each run."""
    found: dict[tuple[tuple[str, str], ...], Settings] = {}
    for typed in map(_settings, config.expand(arguments)):
        name = typed.pop("sweep", None)
        for run in _narrow(_read(name, config_dir).runs() if name else [{}], typed):
            found[tuple(sorted(run.items()))] = run
        _limit(len(found))
    return [
        [f"{key}={value}" if value else key for key, value in run.items()] for run in found.values()
    ]


def _narrow(runs: list[Settings], typed: Settings) -> list[Settings]:
    """A value that the sweep has selects its runs. Any other replaces the sweep's."""
    for key, value in typed.items():
        if any(run.get(key) == value for run in runs):
            runs = [run for run in runs if run.get(key) == value]
    return [run | typed for run in runs]


def _settings(arguments: Sequence[str]) -> Settings:
    return {key: value for key, _, value in (argument.partition("=") for argument in arguments)}


def _read(name: str, config_dir: Path | None) -> Sweep:
    folders = [SWEEPS, *([config_dir / "sweep"] if config_dir else [])]
    files = {file.stem: file for folder in folders for file in folder.glob("*.yaml")}
    if name not in files:
        raise UserError(f"There is no sweep={name}. {suggest(name, files)}")
    sweep = check(config.read_yaml(files[name]), Sweep, f"sweep.{name}")
    if not sweep.runs():
        raise UserError(f"{files[name]} has no run. Give each axis a value.")
    return sweep


def _limit(count: int) -> None:
    if count > MOST_RUNS:
        raise UserError(f"A sweep may have {MOST_RUNS:,} runs, and this has more. Divide it.")
