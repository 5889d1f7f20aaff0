"""The order in which classes are learned."""

import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from cil.errors import UserError, suggest

NAMED: dict[str, list[int]] = yaml.safe_load(Path(__file__).with_name("orders.yaml").read_text())
MAX_FILE_BYTES = 10_000_000


def class_order(order: Any, names: list[str]) -> list[int]:
    """The data set's labels, first learned first. `order` is a seed, a name or a text file."""
    if order is None:
        return list(range(len(names)))
    if isinstance(order, list):
        return _labels([str(name) for name in order], names, "split.order, entry")
    if type(order) is int:
        if not 0 <= order < 2**32:
            raise UserError(f"split.order={order}: a seed lies between 0 and {2**32 - 1}.")
        return np.random.RandomState(order).permutation(len(names)).tolist()
    if (order := str(order)) not in NAMED:
        return _read(Path(order).expanduser(), names)
    if len(NAMED[order]) != len(names):
        raise UserError(
            f"split.order={order} orders {len(NAMED[order])} classes, and the data has "
            f"{len(names)}. Use a seed or a text file."
        )
    return NAMED[order]


def _read(path: Path, names: list[str]) -> list[int]:
    if not path.is_file():
        raise UserError(
            f"split.order={path} is no file. Give a seed, one of {', '.join(NAMED)}, "
            "or a text file with one class name on each line."
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UserError(f"split.order={path} is over 10 MB. List one class name on each line.")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise UserError(f"split.order={path} is not UTF-8 text. Save it as UTF-8.") from error
    return _labels(lines, names, f"split.order={path}, line")


def _labels(lines: list[str], names: list[str], where: str) -> list[int]:
    labels = {name.strip(): label for label, name in enumerate(names)}
    listed: dict[str, int] = {}
    for number, name in enumerate((unicodedata.normalize("NFC", x.strip()) for x in lines), 1):
        place = f"{where} {number}: {name[:80]!r}"
        if name in listed:
            raise UserError(f"{place} is listed twice. Remove one.")
        if name in labels:
            listed[name] = labels[name]
        elif name:
            raise UserError(f"{place} is not a class name. {suggest(name, names)}")
    if not listed:
        raise UserError(f"{where} 1 is empty. List one class name on each line.")
    return list(listed.values())
