"""A fingerprint of the code behind a result. A commit id would miss uncommitted edits."""

import ast
import functools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cil.store.files import digest


def targets(config: Any) -> Iterator[str]:
    """Every `_target_` in a config."""
    if isinstance(config, dict):
        for key, value in config.items():
            yield from [value] if key == "_target_" else targets(value)


def fingerprint(names: Iterable[str]) -> str:
    """Covers the modules of these imported names, and all that they import of the user's or ours.

    Comments, docstrings and layout do not count, and neither do methods that a run does not use.
    """
    pending = list(names)
    own = {"cil"} | {name.split(".")[0] for name in pending}
    sources: dict[str, str] = {}
    while pending:
        name = pending.pop()
        while name and name not in sys.modules:  # from a class to its module
            name = name.rpartition(".")[0]
        file = getattr(sys.modules.get(name), "__file__", None) or ""
        if name in sources or not file.endswith(".py"):
            continue
        if name.split(".")[0] in own or not _is_library(file):
            sources[name], imported = _read(file, sys.modules[name].__package__ or "")
            pending += imported
    return digest(sources)


def _is_library(file: str) -> bool:
    path = Path(file)
    return (
        "site-packages" in path.parts
        or "dist-packages" in path.parts
        or (path.is_relative_to(Path(ast.__file__).parent))
    )


@functools.cache
def _read(file: str, package: str) -> tuple[str, list[str]]:
    """A module's code without docstrings, and the names it imports, as this process first saw."""
    tree = ast.parse(Path(file).read_bytes())
    imported = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imported += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = package.rsplit(".", node.level - 1)[0] if node.level else ""
            imported += [".".join(filter(None, (parent, node.module, a.name))) for a in node.names]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.unparse(tree), imported
