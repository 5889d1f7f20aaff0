"""The `cil` command. Heavy imports wait until a command needs them."""

import argparse
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from cil import __version__
from cil.errors import UserError

EXAMPLES = """examples:
  cil train method=ucir reg=rfc split=b50s5 experiment=demo
  cil train method=ucir reg=rfc split=b50s5 data.root=cifar100
  cil train -m reg=none,rfc seed=0,1,2 experiment=small
"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    parser = argparse.ArgumentParser(prog="cil", description="Class-incremental learning.")
    parser.add_argument("--version", action="version", version=f"cil-lab {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_train(commands.add_parser("train", help="train a method, or resume it", add_help=False))
    # argparse takes only the first stretch of positional arguments; flags may stand between them.
    options, rest = parser.parse_known_args(argv)
    if unknown := [word for word in rest if word.startswith("-")]:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    options.settings += rest
    try:
        return options.command(options)
    except (UserError, OSError) as error:
        _complain(error)
        return 1
    except KeyboardInterrupt:
        print("Interrupted. The same command goes on from the last epoch.", file=sys.stderr)
        return 130


def _add_train(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("settings", nargs="*", metavar="key=value")
    parser.add_argument("-h", "--help", action="store_true", help="show this help")
    parser.add_argument("-m", "--multirun", action="store_true", help="run each of key=a,b,c")
    parser.add_argument("--config-dir", type=Path, metavar="DIR", help="your own config groups")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print the resolved config, and stop")
    parser.add_argument("--resolve", action="store_true", help=argparse.SUPPRESS)  # Hydra's habit
    parser.set_defaults(command=_train, parser=parser)


def _train(options: argparse.Namespace) -> int:
    import yaml

    from cil import config

    if options.help:
        groups = sorted(path.name for path in config.CONF.glob("[!_]*") if path.is_dir())
        listed = "".join(f"  {group}: {' '.join(config.choices(group))}\n" for group in groups)
        print(f"{options.parser.format_help()}\ngroups:\n{listed}\n{EXAMPLES}", end="")
        return 0
    runs = config.expand(options.settings) if options.multirun else [options.settings]
    configs = [config.compose(settings, options.config_dir) for settings in runs]
    if options.cfg:
        print(yaml.safe_dump_all(configs, sort_keys=False), end="")
        return 0

    from cil.job import Job
    from cil.train import train

    if not options.multirun:
        train(Job(configs[0]))
        return 0
    for each in configs:  # a mistake in the last run should not surface hours later
        Job(each)
    failed = []
    for settings, each in zip(runs, configs, strict=True):
        try:
            train(Job(each))
        except Exception as error:  # one run's failure stops no other
            _complain(error)
            failed.append(" ".join(settings))
    if failed:
        raise UserError("\n  ".join([f"{len(failed)} of {len(runs)} runs failed:", *failed]))
    return 0


def _complain(error: Exception) -> None:
    if isinstance(error, OSError) and error.filename:
        print(f"error: {error.filename}: {error.strerror}.", file=sys.stderr)
    elif isinstance(error, UserError | OSError):
        print(f"error: {error}", file=sys.stderr)
    else:
        traceback.print_exception(error)
