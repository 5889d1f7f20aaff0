"""What launchers have in common."""

import contextlib
import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import cil
from cil.launch.task import Task


class Launcher:
    poll_seconds: float

    def implied_settings(self) -> list[str]:
        """Run settings that follow from the launcher's, unless the user gives others."""
        return []

    def submit(
        self, tasks: Sequence[Task], folder: Path
    ) -> contextlib.AbstractContextManager[None]:
        """Queue the tasks and write their tickets. The caller waits for them inside the context."""
        raise NotImplementedError


def pin_code(folder: Path) -> str:
    """Copy the package, and return the shell command that makes jobs use the copy.

    Work on a checkout can then go on while its jobs are queued.
    """
    copy = folder / "code"
    litter = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(cil.__file__).parent, copy / "cil", ignore=litter)
    standard = tuple(os.path.join(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix))
    own = [os.path.abspath(path) for path in sys.path if not path.startswith(standard)]
    return f"export PYTHONSAFEPATH=1 PYTHONPATH={shlex.quote(os.pathsep.join([str(copy), *own]))}"
