"""A table as CSV, Markdown and LaTeX. Names stay text in each."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass

from cil.naming import csv_text
from cil.report.published import published
from cil.report.tables import METRICS, Cell, Table, spread

Spread = tuple[float | None, float | None]
LEGEND = (
    "Mean ± sample standard deviation over n seeds or class orders. "
    "The gain is paired, over the same method without a regularizer."
)
MOST_NAMED = 4  # missing seeds


@dataclass
class Entry:
    """A cell's figures for one metric."""

    value: Spread
    count: int
    gain: Spread
    pairs: int
    published: float | None
    source: str | None
    notes: str

    @classmethod
    def of(cls, cell: Cell, metric: str, model: str | None) -> "Entry":
        values, gains = list(cell.values(metric, model).values()), cell.gains(metric, model)
        known = published(next(iter(cell.runs.values()))) if cell.runs and not model else {}
        missing = "; ".join(cell.missing) if len(cell.missing) <= MOST_NAMED else len(cell.missing)
        notes = [f"missing: {missing}"] if missing else []
        notes += [f"unfinished: {cell.unfinished}"] if cell.unfinished else []
        figure = known.get(metric)
        source = known["source"] if figure else None
        return cls(
            spread(values), len(values), spread(gains), len(gains), figure, source, ", ".join(notes)
        )

    @property
    def main(self) -> str:
        return _shown(self.value, ".2f")

    @property
    def details(self) -> list[str]:
        pairs = f" on {self.pairs} paired" if self.pairs != self.count else ""
        return [
            f"n={self.count}",
            *([f"gain {_shown(self.gain, '+.2f')}{pairs}"] if self.pairs else []),
            *([f"published {self.published:.2f}"] if self.published else []),
        ]


@dataclass
class Sheet:
    """One metric of one table."""

    title: str
    splits: list[str]
    rows: list[tuple[str, list[Entry | None]]]

    @classmethod
    def of(cls, table: Table, metric: str) -> "Sheet":
        rows = []
        for row in table.rows:
            runs = [run for cell in row.cells.values() for run in cell.runs.values()]
            for model in [None, *(runs[0].results.get("side_models", ()) if runs else ())]:
                cells = map(row.cells.get, table.splits)
                entries = [Entry.of(cell, metric, model) if cell else None for cell in cells]
                rows.append((row.label() + (f" ({model})" if model else ""), entries))
        return cls(f"{METRICS[metric]} (%), {table.title}", table.splits, rows)

    @property
    def legend(self) -> str:
        sources = {e.source for _, entries in self.rows for e in entries if e and e.source}
        return LEGEND + (f" Published in: {'; '.join(sorted(sources))}." if sources else "")


def to_csv(sheet: Sheet) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(
        [
            "variant",
            "split",
            "mean",
            "std",
            "n",
            "gain",
            "gain_std",
            "pairs",
            "published",
            "source",
            "notes",
        ]
    )
    for label, entries in sheet.rows:
        for split, e in zip(sheet.splits, entries, strict=True):
            if e:
                numbers = [*e.value, e.count, *e.gain, e.pairs, e.published]
                shown = [f"{n:.2f}" if isinstance(n, float) else n for n in numbers]
                writer.writerow([csv_text(label), split, *shown, e.source, e.notes])
    return text.getvalue()


def to_markdown(sheet: Sheet) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~!#])", r"\\\1", " ".join(text.split()))

    header, *rows = _grid(sheet, escape, lambda main, rest: f"{main} ({', '.join(rest)})")
    lines = [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([escape(sheet.title), "", *lines, "", sheet.legend, ""])


def to_latex(sheet: Sheet) -> str:
    """It needs the booktabs package."""

    def stack(main: str, rest: list[str]) -> str:
        lines = r" \\ ".join([main, *(rf"{{\scriptsize {line}}}" for line in rest)])
        return rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{lines}\end{{tabular}}"

    header, *rows = [f"{{}}{' & '.join(row)} \\\\" for row in _grid(sheet, _latex, stack)]
    return "\n".join(
        [
            r"\begin{table}\centering\small",
            rf"\caption{{{_latex(sheet.title)}. {_latex(sheet.legend)}}}",
            rf"\begin{{tabular}}{{p{{0.3\linewidth}}{'c' * len(sheet.splits)}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            "\\end{tabular}\n\\end{table}\n",
        ]
    )


def _grid(
    sheet: Sheet, escape: Callable[[str], str], join: Callable[[str, list[str]], str]
) -> list[list[str]]:
    def cell(e: Entry | None) -> str:
        return join(escape(e.main), [escape(x) for x in [*e.details, e.notes] if x]) if e else "-"

    body = [[escape(label), *map(cell, entries)] for label, entries in sheet.rows]
    return [["Method", *map(escape, sheet.splits)], *body]


_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


def _latex(text: str) -> str:
    """Characters that plain LaTeX has no glyph for become their code point."""

    def one(c: str) -> str:
        printable = " " <= c <= "~" or ("À" <= c <= "ÿ" and c not in "ÐðÞþ")
        return _LATEX.get(c, c if printable else f"(U+{ord(c):04X})")

    return "".join(map(one, " ".join(text.split())))


def _shown(figures: Spread, style: str) -> str:
    mean, deviation = figures
    if mean is None:
        return "-"
    return f"{mean:{style}}" + ("" if deviation is None else f" ± {deviation:.2f}")
