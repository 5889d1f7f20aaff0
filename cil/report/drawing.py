"""Draw a chart as PDF and PNG."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cil.report.charts import Chart, Line, Panel
from cil.report.tables import spread

# Okabe and Ito's palette, with a marker for each colour so that grey prints work too.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
MARKERS = "os^DvP*X"
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # names stay text
    "pdf.fonttype": 42,  # as publishers ask
}


def draw(chart: Chart) -> dict[str, bytes]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        figure, images = _figure(chart.panels), {}
        for suffix, undated in (("png", {}), ("pdf", {"CreationDate": None})):
            figure.savefig(file := io.BytesIO(), format=suffix, dpi=130, metadata=undated)
            figure.set_layout_engine("none")  # once is enough
            images[suffix] = file.getvalue()
    return images


def _figure(panels: Sequence[Panel]) -> Figure:
    columns = 2 if len(panels) == 4 else min(3, len(panels))
    rows, width = math.ceil(len(panels) / columns), max(5.2, 3.6 * columns)
    labels = list(dict.fromkeys(x.label for panel in panels if not panel.heat for x in panel.lines))
    wrapped = [textwrap.fill(label, int(14 * width), max_lines=4) for label in labels]
    abreast = max(1, min(4, int(14 * width) // (8 + max(map(len, wrapped), default=0))))
    legend_height = 0.2 * math.ceil(sum(text.count("\n") + 1 for text in wrapped) / abreast)
    figure = Figure((width, 3 * rows + legend_height), layout="constrained")
    handles: dict[str, Any] = {}
    for number, panel in enumerate(panels, start=1):
        axes = figure.add_subplot(rows, columns, number)
        axes.set(title=textwrap.fill(panel.title, 48, max_lines=3), xlabel=panel.x_label)
        if panel.heat:
            _heat(axes, panel)
        else:
            handles |= _lines(axes, panel, labels)
    if labels:
        shown = [handles[label] for label in labels]
        figure.legend(shown, wrapped, loc="outside lower center", ncols=abreast, frameon=False)
    return figure


def _lines(axes: Any, panel: Panel, labels: list[str]) -> dict[str, Any]:
    """The mean over trials, in a band of one standard deviation."""
    handles, ticks = {}, _ticks(panel)
    for line in panel.lines:
        index, points = labels.index(line.label) % len(COLOURS), _points(line)
        x = [ticks.index(value) for value in points] if panel.even else list(points)
        style = {"marker": MARKERS[index], "markersize": 4, "markevery": max(1, len(x) // 10)}
        means = [mean for mean, _ in points.values()]
        (handles[line.label],) = axes.plot(x, means, color=COLOURS[index], linewidth=1.3, **style)
        low, high = ([m + sign * s for m, s in points.values()] for sign in (-1, 1))
        axes.fill_between(x, low, high, color=COLOURS[index], alpha=0.15, linewidth=0)
    if panel.even:
        axes.set_xticks(range(len(ticks)), [f"{tick:g}" for tick in ticks])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.set_ylabel(panel.y_label)
    axes.grid(alpha=0.25)
    return handles


def _heat(axes: Any, panel: Panel) -> None:
    ticks, rows = _ticks(panel), [_points(line) for line in panel.lines]
    means = [[row[x][0] if x in row else math.nan for x in ticks] for row in rows]
    image = axes.imshow(means, cmap="cividis", origin="lower", aspect="auto")
    for y, row in enumerate(rows):
        for x, (mean, _) in row.items():
            colour = "black" if image.norm(mean) > 0.55 else "white"
            axes.text(
                ticks.index(x), y, f"{mean:.2f}", ha="center", va="center", color=colour, size=8
            )
    axes.set_xticks(range(len(ticks)), [f"{tick:g}" for tick in ticks])
    axes.set_yticks(range(len(rows)), [line.label for line in panel.lines])
    axes.set_ylabel(panel.heat)
    axes.figure.colorbar(image, label=panel.y_label)


def _ticks(panel: Panel) -> list[float]:
    return sorted({x for line in panel.lines for x in line.x})


def _points(line: Line) -> dict[float, tuple[float, float]]:
    spreads = (spread([y for y in trials if y is not None]) for trials in line.y)
    pairs = zip(line.x, spreads, strict=True)
    return {x: (mean, deviation or 0.0) for x, (mean, deviation) in pairs if mean is not None}
