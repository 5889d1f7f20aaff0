"""turn run folders into tables, figures and one HTML page"""

import argparse
from pathlib import Path

from cil.errors import UserError
from cil.naming import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="?", default=Path("runs"), help="default: runs")
    parser.add_argument("--out", type=Path, default=Path("report"), help="default: report")
    text = "let runs from different versions of the code share a cell"
    parser.add_argument("--any-code", action="store_true", help=text)


def run(options: argparse.Namespace) -> None:
    from cil.report.page import write_report
    from cil.report.runs import read_runs

    found = read_runs(options.runs)
    if not (found.runs or found.unfinished or found.damaged):
        raise UserError(f"{options.runs} holds no run. Name the folder that out= named.")
    write_report(found, options.out, options.any_code)
    finished = counted(sum(run.finished for run in found.runs), "run")
    print(f"{options.out / 'index.html'}: {finished}, and {len(found.unfinished)} unfinished")
    if found.damaged:
        raise UserError("\n  ".join(["The report leaves out what is damaged:", *found.damaged]))
