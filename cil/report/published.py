"""The published figure for a run, if it has the published protocol in every setting."""

import functools
from pathlib import Path
from typing import Any

import yaml

from cil import config
from cil.naming import essentials
from cil.report.runs import POOLED, Run

# These change no protocol: batch sizes are global, and the data's identity is its name.
_MACHINE = ("precision", "images", "trainer.")


def published(run: Run) -> dict[str, Any]:
    """Its `source`, and the metrics that it gives."""
    own = {key: value for key, value in run.settings.items() if not key.startswith(_MACHINE)}
    for entry in _entries():
        words = entry["settings"].split()
        likely = f"method={run.method}" in words and run.split in entry["figures"]
        if likely and _protocol(f"{entry['settings']} split={run.split}") == own:
            names = ("average_incremental_accuracy", "last_accuracy")
            figures = zip(names, entry["figures"][run.split], strict=False)
            return {"source": entry["source"], **dict(figures)}
    return {}


@functools.cache
def _entries() -> list[dict[str, Any]]:
    return yaml.safe_load(Path(__file__).with_suffix(".yaml").read_text(encoding="utf-8"))


@functools.cache
def _protocol(settings: str) -> dict[str, Any]:
    flat = essentials(config.compose(settings.split()))
    flat["split.order"] = POOLED if flat["split.order"] == "podnet1" else flat["split.order"]
    return {key: value for key, value in flat.items() if not key.startswith(_MACHINE)}
