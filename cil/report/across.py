"""The figures that cross tables: their runs differ in their data, or in their epochs."""

import dataclasses
import json
import statistics
from collections.abc import Iterator, Sequence

from cil.naming import flatten
from cil.report.charts import AVERAGE, MOST_LINES, MOST_PANELS, Chart, Line, Panel, rank_lines
from cil.report.runs import Run
from cil.report.tables import Row, arrange, group


def charts_across(runs: Sequence[Run], any_code: bool) -> Iterator[Chart]:
    finished = [run for run in runs if run.finished]
    if panels := _ranks_by_classes(finished)[:MOST_PANELS]:
        yield Chart("rank-by-classes", "Rank against classes, as in RFC's Figure 2a.", panels)
    if panels := _accuracy_by_time(finished, any_code)[:MOST_PANELS]:
        caption = "Average incremental accuracy against time, with a point for each length of run."
        yield Chart("accuracy-by-time", caption, panels)


def _ranks_by_classes(runs: Sequence[Run]) -> list[Panel]:
    def rest(run: Run) -> str:
        others = {k: v for k, v in run.settings.items() if k not in ("data.classes", "images")}
        return json.dumps([others, run.code], sort_keys=True)

    panels = []
    for alike in group((run for run in runs if run.split == "all"), rest).values():
        points = group((run.results["sessions"][0] for run in alike), lambda s: s["classes"])
        if len(points) > 1:
            lines = rank_lines(sorted(points), [points[x] for x in sorted(points)])
            title = f"{alike[0].method}, {alike[0].backbone}, {alike[0].settings['data.name']}"
            panels.append(Panel(title, "Classes trained on", "Rank", lines))
    return panels


def _accuracy_by_time(runs: Sequence[Run], any_code: bool) -> list[Panel]:
    panels = []
    for table in arrange([_of_any_length(run) for run in runs], any_code):
        for split in table.splits:
            lines = [_over_time(row, split) for row in table.rows if split in row.cells]
            if any(len(line.x) > 1 for line in lines):
                longest = sorted((x for x in lines if x.x), key=lambda line: -len(line.x))
                labels = "Minutes for the whole run", "Average accuracy (%)"
                panels.append(Panel(f"{table.title}, {split}", *labels, longest[:MOST_LINES]))
    return panels


def _of_any_length(run: Run) -> Run:
    """Its lengths become part of its trial, so that long and short runs share a cell."""
    settings = {key: value for key, value in run.settings.items() if not key.endswith("epochs")}
    settings |= {key: run.results["environment"].get(key) for key in ("device", "threads")}
    return dataclasses.replace(run, settings=settings, trial=f"{run.trial}, {_lengths(run)}")


def _lengths(run: Run) -> str:
    return str([v for key, v in flatten(run.results["config"]).items() if key.endswith("epochs")])


def _over_time(row: Row, split: str) -> Line:
    points = {}
    for alike in group(row.cells[split].runs.values(), _lengths).values():
        # A run that took over another's base session did not spend the time for it.
        timed = [run.results["sessions"] for run in alike if not run.results.get("base_reused")]
        if seconds := [sum(session["seconds"] for session in each) for each in timed]:
            points[statistics.fmean(seconds) / 60] = [run.results[AVERAGE] for run in alike]
    return Line(row.label(), sorted(points), [points[x] for x in sorted(points)])
