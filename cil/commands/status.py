"""list runs as done, running, waiting or failed, with the reason"""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", type=Path, nargs="?", default=Path("runs"), help="default: runs")


def run(options: argparse.Namespace) -> None:
    from cil.launch.status import STATES, find_runs, statuses, tally

    found = statuses(find_runs(options.runs))
    for status in sorted(found, key=lambda status: STATES.index(status.state)):
        print(status)
    print(tally(found))
