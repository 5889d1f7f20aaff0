"""Compose a command line into plain, resolved configs. The only module that knows Hydra."""

import copy
import functools
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import hydra
import yaml
from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, OverrideType
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from cil import resolvers
from cil.errors import UserError, suggest
from cil.naming import flatten
from cil.settings import Config

# A wheel has conf/ and sweeps/ inside the package; a checkout has them beside it.
HOME = next(folder for folder in Path(__file__).parents[:2] if (folder / "conf").is_dir())
CONF = HOME / "conf"
PATH_SETTINGS = ("out", "data.root", "backbone.weights", "split.order")

resolvers.register()


def compose(arguments: Sequence[str], config_dir: Path | None = None) -> Config:
    """The config of one run."""
    return compose_all([arguments], config_dir)[0]


def compose_all(runs: Sequence[Sequence[str]], config_dir: Path | None = None) -> list[Config]:
    """Hydra takes a tenth of a second, so runs that choose the same groups share its work."""
    folders = search_path(config_dir)
    groups, parse = _groups(folders), functools.cache(_parse)
    composed = functools.cache(lambda lines: _compose(lines, folders))

    def one(overrides: list[Override]) -> DictConfig:
        plain = [each for each in overrides if _is_plain(each) and each.key_or_group not in groups]
        config = copy.deepcopy(composed(_lines([each for each in overrides if each not in plain])))
        try:
            for each in plain:
                OmegaConf.update(config, each.key_or_group, each.value())
        except (OmegaConfBaseException, ValueError, TypeError):
            return composed(_lines(overrides))  # for Hydra to say what is wrong
        return config

    configs = []
    for arguments in runs:
        overrides = [parse(argument) for argument in arguments]
        for override in overrides:
            if override.is_sweep_override():
                raise UserError(f"{override.input_line} has several values. Add -m to run each.")
        try:
            configs.append(_resolve(one(overrides)))
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
            raise UserError(_explain(error, overrides, folders)) from error
    return configs


def search_path(config_dir: Path | None) -> list[Path]:
    """Where groups are looked for. The user's folder also becomes importable."""
    if config_dir is None:
        return [CONF]
    if not config_dir.is_dir():
        raise UserError(f"--config-dir {config_dir} is not a folder.")
    if str(own := config_dir.resolve()) not in sys.path:
        sys.path.append(str(own))
    return [CONF, own]


def expand(arguments: Sequence[str]) -> list[list[str]]:
    """The arguments of each run in a sweep such as `seed=0,1 reg=none,rfc`."""
    return BasicSweeper.split_arguments([_parse(argument) for argument in arguments], None)[0]


def read_yaml(path: Path, changes: Sequence[str] = ()) -> Any:
    """A file outside the run's config, with these `key=value` changes."""
    try:
        content = OmegaConf.create(path.read_text(encoding="utf-8-sig"))
        for override in map(_parse, changes):
            OmegaConf.update(content, override.key_or_group, override.value())
        return OmegaConf.to_container(content, resolve=True)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, UnicodeError) as error:
        raise UserError(f"Cannot read {path}: {' '.join(str(error).split())[:300]}") from error


def _is_plain(override: Override) -> bool:
    """Whether it only replaces one number or word."""
    scalar = not isinstance(override.value(), dict | list)
    return scalar and override.type is OverrideType.CHANGE and not override.package


def _lines(overrides: Sequence[Override]) -> tuple[str, ...]:
    return tuple(str(override.input_line) for override in overrides)


def _groups(folders: Sequence[Path]) -> set[str]:
    return {path.name for folder in folders for path in folder.iterdir() if path.is_dir()}


def choices(group: str, folders: Sequence[Path] = (CONF,)) -> list[str]:
    return sorted(file.stem for folder in folders for file in (folder / group).glob("[!_]*.yaml"))


def _parse(argument: str) -> Override:
    key, equals, value = argument.partition("=")
    parser = OverridesParser.create()
    # Hydra's grammar would stumble over a path's commas, brackets and accents, or see a number.
    if key in PATH_SETTINGS and _is_bare_path(key, value):
        argument = f"{key}={_quote(value)}"
    if not equals and not key.startswith("~"):
        raise UserError(f"Cannot read {argument!r}. Settings look like key=value.")
    try:
        return parser.parse_override(argument)
    except HydraException as error:
        raise UserError(
            f"Cannot read {argument!r}. Settings look like key=value or 'key=[a,b]'."
        ) from error


def _is_bare_path(key: str, value: str) -> bool:
    if value == "null" or value.startswith(("'", '"', "${")):
        return False
    return key != "split.order" or Path(value).expanduser().is_file()


def _quote(text: str) -> str:
    return "'" + re.sub(r"(\\*)('|$)", lambda m: 2 * m[1] + (m[2] and "\\'"), text) + "'"


def _compose(lines: Sequence[str], folders: Sequence[Path]) -> DictConfig:
    extra = ",".join(_quote(f"file://{folder}") for folder in folders[1:])
    with hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        return hydra.compose("config", [*lines, f"hydra.searchpath=[{extra}]"])


def _resolve(composed: DictConfig) -> Config:
    config: Any = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    for key in ("default_resnet", "default_memory", "prefers"):
        del config[key]  # they have done their work in `backbone` and `memory`
    config["reg"] = dict(sorted(config["reg"].items()))  # [a,b] and [b,a] are one run
    return config


def _explain(error: Exception, overrides: Sequence[Override], folders: Sequence[Path]) -> str:
    """Hydra's complaint, in terms of what the user typed."""
    groups = _groups(folders) - {"hydra"}
    chosen = [override for override in overrides if override.key_or_group in groups]
    for override in chosen:
        group, value = override.key_or_group, override.value()
        known = choices(group, folders)
        for option in value if isinstance(value, list) else [value]:
            if option not in known:
                return f"There is no {group}={option}. {suggest(str(option), known)}"
    unknown = re.match(r"Could not override '(.*?)'", str(error))
    if unknown and not isinstance(error, MissingConfigException):
        composed = _compose(_lines(chosen), folders)
        known = [*flatten(cast(Config, OmegaConf.to_container(composed))), *groups]
        key, name = unknown[1], [*unknown[1].split("."), ""][1]
        if key.startswith("reg.") and name in choices("reg", folders) and name not in composed.reg:
            return f"{key} belongs to a regularizer that is not in use. Add reg={name}."
        if key.startswith("memory.") and "total" not in composed.memory:
            return f"{key} needs a memory with a budget. Add memory=herding or memory=random."
        near = [
            k
            for k in known
            if not k.startswith(("default_", "prefers.")) and not k.endswith("_target_")
        ]
        return f"There is no setting {key}. {suggest(key, near)}"
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return " ".join(line for line in lines[:4] if not line.startswith("object_type"))
