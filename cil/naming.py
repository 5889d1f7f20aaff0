"""Short names for parts of a config, and words for output."""

from typing import Any

# Where a run is stored, who hears of it and which machine it gets change nothing that it computes.
INCIDENTAL = (
    *("out", "keep", "other_code", "logger.", "data.root", "data.workers"),
    *("trainer.accelerator", "trainer.precision", "trainer.compile"),  # results record what ran
)


def label(node: dict[str, Any]) -> str:
    return str(node.get("name") or node["_target_"].rpartition(".")[2].lower())


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def split_name(split: dict[str, Any]) -> str:
    return "b{base}s{step}".format(**split) if split["base"] else "all"


def flatten(node: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"a": {"b": 1}} as {"a.b": 1}."""
    flat: dict[str, Any] = {}
    for key, value in node.items():
        flat |= (
            flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def essentials(config: dict[str, Any]) -> dict[str, Any]:
    """The flat settings that runs must share to be repetitions of each other."""
    flat = flatten(config)
    return {key: flat[key] for key in flat if key != "seed" and not key.startswith(INCIDENTAL)}


def csv_text(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
