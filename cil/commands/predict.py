"""label images, as CSV on standard output"""

import argparse
import csv
import io
import sys
from pathlib import Path

from cil.commands import options as shared
from cil.errors import UserError
from cil.naming import csv_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("images", nargs="+", metavar="IMAGES", help="files and folders")
    text = "rows for each image, best first (default: 1)"
    parser.add_argument("-k", "--top-k", type=int, default=1, metavar="K", help=text)
    shared.add_config_dir(parser)


def run(options: argparse.Namespace) -> None:
    if options.top_k < 1:
        raise UserError("--top-k must be at least 1.")
    model = shared.load_model(options, options.model)
    if isinstance(sys.stdout, io.TextIOWrapper):  # whatever the locale, and any file's name
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", line_buffering=True)
    writer, seen, unread = csv.writer(sys.stdout, lineterminator="\n"), 0, 0
    writer.writerow(["path", "label", "confidence"])
    for found in model.predict(options.images, options.top_k):
        seen += 1
        if found.error:
            unread += 1
            print(found.error, file=sys.stderr)
        # ./ keeps a path both harmless in a spreadsheet and usable in a script.
        path = found.path if csv_text(found.path) == found.path else f"./{found.path}"
        for label, confidence in zip(found.labels, found.confidences, strict=True):
            writer.writerow([path, csv_text(label), f"{confidence:.4f}"])
    if not seen:
        raise UserError(f"There is no image in {', '.join(options.images)}.")
    if unread:
        raise UserError(f"{unread} of {seen} files could not be read. The others are labelled.")
