"""train a method or a sweep, or resume it"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cil.errors import UserError, suggest
from cil.imports import preload
from cil.naming import counted

EXAMPLES = """examples:
  cil train method=ucir reg=rfc split=b50s5 experiment=demo
  cil train method=ucir reg=rfc split=b50s5 data.root=cifar100
  cil train -m reg=none,rfc seed=0,1,2 experiment=small hydra/launcher=local
  cil train -m sweep=rfc_alpha hydra/launcher=slurm
"""
LAUNCHER = "hydra/launcher"


class _Help(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from cil import config

        groups = sorted({file.parent for file in config.CONF.glob("*/**/*.yaml")})
        names = [str(group.relative_to(config.CONF)) for group in groups]
        options = {name: config.choices(name) for name in names}
        options["sweep"] = config.choices("sweeps", [config.HOME])
        listed = "".join(f"  {name}: {' '.join(each)}\n" for name, each in options.items())
        print(f"{parser.format_help()}\ngroups:\n{listed}\n{EXAMPLES}", end="")
        parser.exit()


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("settings", nargs="*", metavar="key=value")
    parser.add_argument("-h", "--help", action=_Help, nargs=0, help="show this help")
    parser.add_argument("-m", "--multirun", action="store_true", help="run each of key=a,b,c")
    parser.add_argument("--dry-run", action="store_true", help="list and check the runs, and stop")
    parser.add_argument("--config-dir", type=Path, metavar="DIR", help="your own groups and code")
    parser.add_argument("-c", "--cfg", choices=["job"], help="print the resolved config, and stop")
    parser.add_argument("--resolve", action="store_true", help=argparse.SUPPRESS)  # Hydra's habit


def run(options: argparse.Namespace) -> None:
    import yaml

    from cil import config
    from cil.launch import grid

    for_launcher = [s for s in options.settings if s.lstrip("+").startswith(("hydra/", "hydra."))]
    settings = [s for s in options.settings if s not in for_launcher]
    if not options.multirun and any(s.startswith("sweep=") for s in settings):
        raise UserError("A sweep has several runs. Add -m.")
    launcher = _launcher(for_launcher, options.config_dir)
    settings = [*(launcher.implied_settings() if launcher else []), *settings]
    runs = grid.runs(settings, options.config_dir) if options.multirun else [settings]
    configs = config.compose_all(runs, options.config_dir)
    if options.cfg:
        return print(yaml.safe_dump_all(configs, sort_keys=False), end="")
    if options.dry_run:
        print(*(" ".join(each) for each in runs), sep="\n", flush=True)

    preload("cil.train")
    from cil.job import Job
    from cil.launch import sweep
    from cil.train import train

    if not (options.multirun or options.dry_run or launcher):
        train(Job(configs[0]))
        return None
    jobs = sweep.check_all(runs, configs)
    if options.dry_run:
        return print(f"{counted(len(jobs), 'run')}, all checked. None was started.")
    return sweep.run_with(launcher, jobs) if launcher else sweep.run_here(jobs)


def _launcher(settings: Sequence[str], config_dir: Path | None) -> Any:
    from cil import config
    from cil.settings import build

    pairs = [setting.lstrip("+").partition("=")[::2] for setting in settings]
    name, prefix = dict(pairs).get(LAUNCHER), "hydra.launcher."
    for key, _ in pairs:
        if key != LAUNCHER and not key.startswith(prefix):
            raise UserError(f"There is no setting {key}. Run folders go where out= says.")
        if name is None:
            raise UserError(f"{key} needs a launcher. Add {LAUNCHER}=slurm or local.")
    if name is None:
        return None
    folders = config.search_path(config_dir)
    if name not in (known := config.choices(LAUNCHER, folders)):
        raise UserError(f"There is no {LAUNCHER}={name}. {suggest(name, known)}")
    *_, file = (file for folder in folders for file in folder.glob(f"{LAUNCHER}/{name}.yaml"))
    changes = [f"{key.removeprefix(prefix)}={value}" for key, value in pairs if key != LAUNCHER]
    return build(config.read_yaml(file, changes), "hydra.launcher")
