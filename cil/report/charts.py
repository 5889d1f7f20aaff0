"""What each figure shows, as plain data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from cil.report.runs import Run
from cil.report.tables import Row, Table, group

MOST_LINES = 8  # as many as stay apart for colour-blind readers
MOST_PANELS = 12
AVERAGE = "average_incremental_accuracy"
RANKS = ("algebraic_rank", "thresholded_rank", "effective_rank")


@dataclass
class Line:
    label: str
    x: Sequence[float]
    y: Sequence[Sequence[float | None]]  # for each x, the value of each trial


@dataclass
class Panel:
    title: str
    x_label: str
    y_label: str
    lines: list[Line]
    even: bool = False  # space the values of x evenly
    heat: str | None = None  # draw each line as a row of a heat map, whose vertical axis this names


@dataclass
class Chart:
    name: str
    caption: str
    panels: list[Panel]


BY_SESSION: dict[str, tuple[str, Callable[[list[Any]], list[Any]]]] = {
    "accuracy": ("Accuracy (%)", lambda sessions: [s["accuracy"] for s in sessions]),
    "novel": (
        "Novel-task accuracy (%)",
        lambda sessions: [None, *(s["by_session"][-1] for s in sessions[1:])],
    ),
    "forgetting": (
        "Base-task forgetting (points)",
        lambda sessions: [sessions[0]["by_session"][0] - s["by_session"][0] for s in sessions],
    ),
}
DRIFT = {
    "weight_distance_to_base": "Weight distance to the base session",
    "weight_distance_to_previous": "Weight distance to the previous session",
    "effective_rank": "Effective rank",
    "similarity_to_base": "Cosine similarity to the base session",
    "similarity_to_previous": "Cosine similarity to the previous session",
    "thresholded_rank": "Thresholded rank",
}


def charts(table: Table) -> Iterator[Chart]:
    for number, (rows, left_out) in enumerate(_pages(table.rows), start=1):
        note = f" {left_out} more variants are in the table only." if left_out else ""
        for name, (y_label, read) in BY_SESSION.items():
            panels = [
                Panel(split, "Classes seen", y_label, lines)
                for split in table.splits[:MOST_PANELS]
                if (lines := _by_session(rows, split, read))
            ]
            if panels:
                yield Chart(f"{name}-{number}", f"{y_label} after each session.{note}", panels)
    yield from _curves(table, "reg.rfc.weight", "alpha", "α (weight of RFC)")
    yield from _curves(table, "reg.incbd.queue", "queue", "Queue length (batches)")
    yield from _heat_maps(table)
    yield from _analyses(table)
    yield from _ranks_by_epoch(table)


def _pages(rows: Sequence[Row]) -> list[tuple[list[Row], int]]:
    """Rows in legible handfuls, with each method's variants together."""
    pages: list[tuple[list[Row], int]] = []
    for family in group(rows, lambda row: (row.example.method, row.example.backbone)).values():
        if not pages or len(pages[-1][0]) + len(family) > MOST_LINES:
            pages.append(([], max(0, len(family) - MOST_LINES)))
        pages[-1][0].extend(family[:MOST_LINES])
    return pages


def _runs(row: Row, split: str) -> list[Run]:
    return list(row.cells[split].runs.values()) if split in row.cells else []


def _line(label: str, x: Sequence[float], trials: Sequence[Sequence[Any]]) -> Line:
    return Line(label, x, list(zip(*trials, strict=False)))


def _by_session(rows: Sequence[Row], split: str, read: Callable[[Any], Any]) -> list[Line]:
    lines = []
    for row in rows:
        trials = [run.results["sessions"] for run in _runs(row, split)]
        if trials and len(trials[0]) > 1:
            lines.append(
                _line(row.label(), [s["classes"] for s in trials[0]], [*map(read, trials)])
            )
    return lines


def _along(rows: Sequence[Row], split: str, key: str, label: str) -> Line:
    points = {
        row.differences[key]: row.cells[split].values(AVERAGE) for row in rows if _runs(row, split)
    }
    return Line(label, sorted(points), [list(points[x].values()) for x in sorted(points)])


def _curves(table: Table, key: str, name: str, x_label: str) -> Iterator[Chart]:
    series = group((row for row in table.rows if key in row.differences), lambda r: r.label([key]))
    panels = []
    for split in table.splits[:MOST_PANELS]:
        lines = [_along(rows, split, key, label) for label, rows in series.items()]
        if lines := [line for line in lines if len(line.x) > 1][:MOST_LINES]:
            panels.append(Panel(split, x_label, "Average accuracy (%)", lines, even=True))
    if panels:
        yield Chart(name, f"Average incremental accuracy against {key}.", panels)


def _heat_maps(table: Table) -> Iterator[Chart]:
    keys = across, down = "reg.aux.weight", "reg.incbd.weight"
    grid = [row for row in table.rows if all(key in row.differences for key in keys)]
    panels = []
    for label, rows in group(grid, lambda row: row.label(keys)).items():
        by_weight = sorted(group(rows, lambda row: row.differences[down]).items())
        for split in table.splits:
            lines = [_along(alike, split, across, f"{weight:g}") for weight, alike in by_weight]
            if sum(len(line.x) for line in lines) > 1:
                title = f"{label}, {split}"
                panels.append(Panel(title, "λ_aux", "Average accuracy (%)", lines, heat="λ_BD"))
    if panels:
        yield Chart(
            "weights", "Average incremental accuracy by λ_BD and λ_aux.", panels[:MOST_PANELS]
        )


def _analyses(table: Table) -> Iterator[Chart]:
    for split in table.splits:
        found = {
            row.label(): [r.analysis for r in _runs(row, split) if r.analysis] for row in table.rows
        }
        # The joint reference comes first, so that it is never the one left out.
        labels = sorted(filter(found.__getitem__, found), key=lambda k: not k.startswith("joint"))
        analysed = {label: found[label] for label in labels[:MOST_LINES]}
        if not analysed:
            continue
        drift = [
            Panel("", "Session", y_label, [_over_sessions(k, v, key) for k, v in analysed.items()])
            for key, y_label in DRIFT.items()
        ]
        yield Chart(f"drift-{split}", f"{split}: rank and drift, as in RFC's section 4.3.", drift)
        for part in range(0, len(analysed), MOST_PANELS // 3):
            some = list(analysed.items())[part : part + MOST_PANELS // 3]
            panels = [panel for label, trials in some for panel in _layers(label, trials)]
            caption = f"{split}: each layer's shift since a class was learned (IncBD, Figure 2)."
            yield Chart(f"layers-{split}-{part}", caption, panels)


def _over_sessions(label: str, analyses: Sequence[Any], key: str, layer: int | None = None) -> Line:
    trials = [[s[key] if layer is None else s[key][layer] for s in a["sessions"]] for a in analyses]
    return _line(label, range(len(trials[0])), trials)


def _layers(label: str, analyses: Sequence[Any]) -> list[Panel]:
    tau = analyses[0]["temperature"]
    analyses = [analysis for analysis in analyses if analysis["temperature"] == tau]
    layers = {i: f"layer {i + 1}" for i in range(len(analyses[0]["by_eigenvalue"]))[-MOST_LINES:]}
    spectra = [[analysis["by_eigenvalue"][i] for analysis in analyses] for i in layers]
    spectrum = [
        _line(n, range(1, len(s[0]) + 1), s) for n, s in zip(layers.values(), spectra, strict=True)
    ]
    similarity, shift = (
        [_over_sessions(name, analyses, key, i) for i, name in layers.items()]
        for key in ("eigenvector_similarity", "relation_shift")
    )
    return [
        Panel(label, "Eigenvalue, largest first", "Eigenvector similarity", spectrum),
        Panel(label, "Session", "Eigenvector similarity", similarity),
        Panel(label, "Session", f"KL of intra-class relations (τ = {tau:g})", shift),
    ]


def rank_lines(x: Sequence[float], records: Sequence[Sequence[Any]]) -> list[Line]:
    return [Line(k.replace("_", " "), x, [[r[k] for r in each] for each in records]) for k in RANKS]


def _ranks_by_epoch(table: Table) -> Iterator[Chart]:
    panels = []
    for row in (row for row in table.rows if row.example.method == "simclr"):
        for split in row.cells:
            stored = [run.folder for run in _runs(row, split) if run.folder.metrics.exists()]
            trials = [[r for r in folder.read_metrics() if not r["session"]] for folder in stored]
            if epochs := list(zip(*trials, strict=False)):
                lines = rank_lines(range(1, len(epochs) + 1), epochs)
                panels.append(Panel(f"{row.label()}, {split}", "Epoch", "Rank", lines))
    if panels:
        yield Chart(
            "rank-by-epoch", "Rank during SimCLR, as in RFC's Figure 2b.", panels[:MOST_PANELS]
        )
