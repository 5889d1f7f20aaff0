"""measure how representations move in runs that were made with keep=all"""

import argparse
from pathlib import Path
from statistics import fmean
from typing import Any

from cil.commands import options as shared
from cil.imports import preload

SCALARS = (
    *("weight_distance_to_base", "weight_distance_to_previous"),
    *("similarity_to_base", "similarity_to_previous"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="+", metavar="RUN")
    text = "τ of the intra-class relations (default: %(default)s)"
    parser.add_argument("--temperature", type=shared.positive, default=0.1, help=text)
    shared.add_data_root(parser)
    shared.add_config_dir(parser)


def run(options: argparse.Namespace) -> None:
    preload("cil.analysis.run")
    from cil.analysis.run import analyze, results_to_analyze
    from cil.store.run import RunFolder

    folders = [RunFolder(path) for path in options.runs]
    for folder in folders:
        results_to_analyze(folder)
    columns = []
    for number, folder in enumerate(folders, start=1):
        print(f"{number}: {folder.path}", flush=True)
        columns.append(_summary(analyze(folder, options.temperature, options.data_root)))
    print(f"\n{'Mean over the later sessions':42}", *(f"{n + 1:>9}" for n in range(len(columns))))
    for name in dict.fromkeys(name for column in columns for name in column):
        print(f"{name:42}", *(f"{c[name]:9.4g}" if name in c else " " * 9 for c in columns))
    print("\nSaved as analysis.json in each run. `cil report` draws it.")


def _summary(analysis: dict[str, Any]) -> dict[str, float]:
    base, *later = analysis["sessions"]
    later = later or [base]
    summary = {f"{name} (base session)": base[name] for name in base if name.endswith("_rank")}
    summary |= {name: fmean(session[name] for session in later) for name in SCALARS}
    for name in ("eigenvector_similarity", "relation_shift"):
        for layer, values in enumerate(zip(*(s[name] for s in later), strict=True), start=1):
            if None not in values:
                summary[f"{name}, layer {layer}"] = fmean(values)
    return {name.replace("_", " "): value for name, value in summary.items()}
