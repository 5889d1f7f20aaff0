"""Arrange runs as the papers do: a table per protocol, a row per variant, a column per split."""

import json
import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from cil.report.runs import Run, Settings

METRICS = {
    "average_incremental_accuracy": "Average incremental accuracy",
    "last_accuracy": "Last accuracy",
}
PROTOCOL = ("data.", "split.order", "epochs")  # runs that differ in these are not compared
COLUMN = ("split.base", "split.step")
SHOWN = (
    "data.class_set",
    "data.classes",
    "data.per_class",
    "data.validation",
    "split.order",
    "epochs",
)
REGULARIZERS = {"rfc": "RFC", "cwd": "CwD", "incbd": "IncBD"}


@dataclass
class Cell:
    runs: dict[str, Run]  # the finished ones, by trial
    unfinished: int
    missing: list[str] = field(default_factory=list)  # trials that other cells of the table have
    baseline: "Cell | None" = None

    def values(self, metric: str, model: str | None = None) -> dict[str, float]:
        results = {trial: run.results for trial, run in self.runs.items()}
        return {t: (r["side_models"][model] if model else r)[metric] for t, r in results.items()}

    def gains(self, metric: str, model: str | None = None) -> list[float]:
        """Over the run without a regularizer that has the same seed and order."""
        own = self.values(metric, model)
        other = self.baseline.values(metric, model) if self.baseline else {}
        return [own[trial] - other[trial] for trial in own if trial in other]


@dataclass
class Row:
    example: Run
    differences: Settings  # from other rows of its method
    cells: dict[str, Cell]

    def label(self, without: Sequence[str] = ()) -> str:
        run = self.example
        name = " + ".join([run.method, *(REGULARIZERS.get(r, r) for r in run.regularizers)])
        shown = {key: value for key, value in self.differences.items() if key not in without}
        return ", ".join([name, run.backbone, *([describe(shown)] if describe(shown) else [])])


@dataclass
class Table:
    title: str
    splits: list[str]
    rows: list[Row]


def arrange(runs: Sequence[Run], any_code: bool) -> list[Table]:
    def protocol(run: Run) -> Settings:
        return {k: v for k, v in run.settings.items() if k.startswith(PROTOCOL) or k == "images"}

    groups = list(group(runs, lambda run: _key(protocol(run))).values())
    tables = []
    for same_data in group(groups, lambda members: members[0].settings.get("data.name")).values():
        varying = _varying(protocol(members[0]) for members in same_data)
        for members in same_data:
            own = protocol(members[0])
            alike = [
                m
                for m in same_data
                if _key(protocol(m[0]) | {"images": 0}) == _key(own | {"images": 0})
            ]
            named = {*SHOWN, *varying} - (set() if len(alike) > 1 else {"images"})
            details = describe({key: value for key, value in own.items() if key in named})
            tables.append(
                _table(f"{own.get('data.name', 'data')}: {details}".rstrip(": "), members, any_code)
            )
    return sorted(tables, key=lambda table: table.title)


def _table(title: str, runs: Sequence[Run], any_code: bool) -> Table:
    rows = []
    for family in group(runs, lambda run: (run.method, run.backbone)).values():
        variants = group(family, lambda run: _key(_variant(run)))
        settings = [_variant(members[0]) for members in variants.values()]
        varying = _varying({k: s[k] for k in s if not k.startswith("reg.")} for s in settings)
        varying -= _told_by_recipe_name(settings)
        for name in {name for run in family for name in run.regularizers}:
            owned = ({k: s[k] for k in s if k.startswith(f"reg.{name}.")} for s in settings)
            varying |= _varying(filter(None, owned))
        own_rows = []
        for members, own in zip(variants.values(), settings, strict=True):
            by_code = group(members, lambda run: "" if any_code else run.code)
            for code, alike in by_code.items():
                differences = {key: own[key] for key in own if key in varying}
                differences |= {"code": code} if len(by_code) > 1 else {}
                cells = {
                    split: _cell(each) for split, each in group(alike, lambda r: r.split).items()
                }
                own_rows.append(Row(alike[0], differences, cells))
        _pair(own_rows)
        rows += own_rows
    trials = {run.trial for run in runs}
    for cell in (cell for row in rows for cell in row.cells.values()):
        cell.missing = sorted(trials - set(cell.runs))
    columns = {run.split: [run.settings[key] or 0 for key in COLUMN] for run in runs}
    splits = sorted(columns, key=lambda split: (columns[split][0], -columns[split][1]))
    return Table(title, splits, sorted(rows, key=_position))


def _told_by_recipe_name(settings: Sequence[Settings]) -> set[str]:
    """Two recipes differ in a dozen settings, and a row's name needs only which recipe it is."""
    recipes = group(settings, lambda each: each.get("recipe.name")).values()
    changed = {key for alike in recipes for key in _varying(alike)}
    every = {key for each in settings for key in each if key.startswith("recipe.")}
    return every - changed - {"recipe.name"}


def _cell(runs: Sequence[Run]) -> Cell:
    """A run and its twin with keep=all are one trial."""
    finished = sorted((run for run in runs if run.finished), key=lambda run: bool(run.analysis))
    return Cell({run.trial: run for run in finished}, len(runs) - len(finished))


def _pair(rows: Sequence[Row]) -> None:
    """Give each regularized cell its baseline, where exactly one row is that."""

    def weights(row: Row) -> list[float]:
        return [row.example.settings[f"reg.{name}.weight"] for name in row.example.regularizers]

    def host(row: Row) -> str:
        return _key({k: v for k, v in _variant(row.example).items() if not k.startswith("reg.")})

    for alike in group(rows, host).values():
        plain = [row for row in alike if not weights(row)]
        baselines = plain or [row for row in alike if not any(weights(row))]
        for row in alike:
            for split, cell in row.cells.items():
                found = [each.cells[split] for each in baselines if split in each.cells]
                cell.baseline = found[0] if len(found) == 1 and any(weights(row)) else None


def _position(row: Row) -> tuple[Any, ...]:
    def order(prefix_is_reg: bool) -> list[tuple[str, float, str]]:
        return [
            (key, value if isinstance(value, int | float) else 0, str(value))
            for key, value in sorted(row.differences.items())
            if key.startswith(("reg.", "code")) == prefix_is_reg
        ]

    run = row.example
    return (
        run.method,
        run.backbone,
        order(False),
        len(run.regularizers),
        run.regularizers,
        order(True),
    )


def _variant(run: Run) -> Settings:
    return {k: v for k, v in run.settings.items() if not k.startswith(PROTOCOL + COLUMN)}


def _varying(all_settings: Iterable[Settings]) -> set[str]:
    every = list(all_settings)
    keys = {key for settings in every for key in settings}
    return {key for key in keys if any(each.get(key) != every[0].get(key) for each in every)}


def _key(settings: Settings) -> str:
    plain = {k: float(v) if type(v) is int else v for k, v in settings.items() if v is not None}
    return json.dumps(plain, sort_keys=True)


def group[T, K: Hashable](items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def describe(settings: Settings) -> str:
    return " ".join(f"{key}={value}" for key, value in settings.items() if value is not None)


def spread(values: Sequence[float]) -> tuple[float | None, float | None]:
    """The mean and the sample standard deviation, as far as there are values for them."""
    mean = statistics.fmean(values) if values else None
    return mean, statistics.stdev(values) if len(values) > 1 else None
