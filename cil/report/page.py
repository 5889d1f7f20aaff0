"""Write the report's folder: one self-contained page, and each table and figure as files."""

import base64
import multiprocessing
import os
import re
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import jinja2

from cil.errors import UserError
from cil.report import formats
from cil.report.across import charts_across
from cil.report.charts import Chart, charts
from cil.report.drawing import draw
from cil.report.runs import Found
from cil.report.tables import METRICS, arrange
from cil.store import files

FORMATS = {"csv": formats.to_csv, "md": formats.to_markdown, "tex": formats.to_latex}
MANIFEST = ".report.json"
CHARTS_PER_PROCESS = 6  # fewer would not repay its start


def write_report(found: Found, out: Path, any_code: bool) -> None:
    earlier = _earlier_files(out)
    contents: dict[str, bytes] = {}
    sections: list[dict[str, Any]] = []
    for number, table in enumerate(arrange(found.runs, any_code), start=1):
        name = f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', table.title.partition(':')[0])[:40]}"
        sheets = {f"tables/{name}-{m.split('_')[0]}": formats.Sheet.of(table, m) for m in METRICS}
        for stem, sheet in sheets.items():
            contents |= {f"{stem}.{suffix}": _bytes(to(sheet)) for suffix, to in FORMATS.items()}
        figures = {f"figures/{name}-{chart.name}": chart for chart in charts(table)}
        sections.append({"title": table.title, "sheets": sheets, "figures": figures})
    if figures := {f"figures/{chart.name}": chart for chart in charts_across(found.runs, any_code)}:
        sections.append({"title": "Across tables", "sheets": {}, "figures": figures})
    wanted = {stem: chart for section in sections for stem, chart in section["figures"].items()}
    for stem, images in zip(wanted, _draw_all(list(wanted.values())), strict=True):
        contents |= {f"{stem}.{suffix}": image for suffix, image in images.items()}

    source = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
    inline = {stem: base64.b64encode(contents[f"{stem}.png"]).decode() for stem in wanted}
    contents["index.html"] = _bytes(template.render(found=found, sections=sections, inline=inline))
    with files.writing(out):
        for folder in ("tables", "figures"):
            (out / folder).mkdir(parents=True, exist_ok=True)
    files.write_json(out / MANIFEST, {"files": list(contents)})
    for name, content in contents.items():
        files.write_bytes(out / name, content)
    for file in out.glob("*/*"):  # a figure of runs that are gone would mislead
        if (name := file.relative_to(out).as_posix()) in earlier and name not in contents:
            file.unlink()


def _earlier_files(out: Path) -> set[str]:
    if (out / MANIFEST).exists():
        return set(files.read_json(out / MANIFEST)["files"])
    if (out / "index.html").exists():
        raise UserError(f"{out} has an index.html that is not a report's. Choose another --out.")
    return set()


def _draw_all(all_charts: Sequence[Chart]) -> list[dict[str, bytes]]:
    processes = min(8, os.cpu_count() or 1, len(all_charts) // CHARTS_PER_PROCESS)
    if processes < 2:
        return list(map(draw, all_charts))
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        return list(pool.map(draw, all_charts))


def _bytes(text: str) -> bytes:
    return text.encode(errors="replace")  # a folder's name need not be valid Unicode
