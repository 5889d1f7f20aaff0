"""Options that several commands have."""

import argparse
import math
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cil.errors import UserError
from cil.imports import preload

if TYPE_CHECKING:
    from cil.deploy import Model


def add_data_root(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--data-root", type=Path, metavar="DIR", help="where the images are now")


def add_config_dir(parser: argparse.ArgumentParser) -> None:
    text = "the folder with your own method or regularizer"
    parser.add_argument("--config-dir", type=_importable, metavar="DIR", help=text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be above 0")
    return float(text)


def _importable(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    sys.path.append(str(Path(text).resolve()))
    return Path(text)


def load_model(options: argparse.Namespace, path: Path) -> "Model":
    preload("cil.deploy")
    from cil.deploy import Model

    return Model.load(path, trusted=options.config_dir)


def add_model_out(parser: argparse.ArgumentParser, text: str) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help=text)
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")


def check_model_out(options: argparse.Namespace, source: Path) -> None:
    """Before any work is done."""
    out = options.out
    if out.exists() and (out.is_dir() or (source.exists() and out.samefile(source))):
        raise UserError(f"--out {out} is a folder, or the input. Name a new file.")
    if out.exists() and not options.overwrite:
        raise UserError(f"{out} exists. Name a new file, or add --overwrite.")
    if not os.access(out.parent, os.W_OK):
        raise UserError(f"{out.parent} is not a folder that you can write to.")


def describe_saved(model: "Model", path: Path) -> None:
    count = len(model.exemplars.files)
    images = f"It contains {count} of the training images." if count else "It contains no images."
    print(
        f"Wrote {path}: {len(model.classes)} classes, {path.stat().st_size / 1e6:.1f} MB. {images}"
    )
