"""The `cil` command."""

import argparse
import os
import sys
from collections.abc import Sequence

from cil import __version__
from cil.commands import analyze, dashboard, export, extend, predict, report, status, train
from cil.errors import UserError

COMMANDS = (train, status, report, analyze, dashboard, export, extend, predict)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    options = _parse(sys.argv[1:] if argv is None else list(argv))
    try:
        options.command(options)
    except BrokenPipeError:  # as in `cil status | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        message = f"{error.filename}: {error.strerror}." if named else error  # type: ignore[union-attr]
        print(f"error: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from here.", file=sys.stderr)
        return 130
    return 0


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cil", description="Class-incremental learning.")
    parser.add_argument("--version", action="version", version=f"cil-lab {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in COMMANDS:
        name, text = module.__name__.rpartition(".")[2], module.__doc__
        own = commands.add_parser(name, help=text, description=text, conflict_handler="resolve")
        module.add_arguments(own)
        own.set_defaults(command=module.run)
    if argv and argv[0] in commands.choices:  # so that flags may stand between other arguments
        return commands.choices[argv[0]].parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)
