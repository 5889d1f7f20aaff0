"""Build objects from config nodes, checking each setting against its type annotation."""

import functools
import inspect
import json
import pkgutil
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from cil.errors import UserError

Config = dict[str, Any]

Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Fraction = Annotated[float, Field(gt=0, lt=1, allow_inf_nan=False)]

_adapter = functools.cache(TypeAdapter)


def check(value: Any, kind: Any, key: str) -> Any:
    """`value` as a `kind`, or an error that names the setting `key`."""
    try:
        # Strict JSON mode takes lists for tuples and dicts for dataclasses, but no "1" for 1.
        return _adapter(kind).validate_json(json.dumps(value), strict=True, extra="forbid")
    except ValidationError as error:
        fault = error.errors()[0]
    key = ".".join([key, *map(str, fault["loc"])]).lstrip(".")
    if fault["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        raise UserError(f"There is no setting {key}. Remove it.")
    if fault["type"] == "missing":
        raise UserError(f"The setting {key} is missing. Give it a value.")
    raise UserError(f"{key}={fault['input']}: {fault['msg'].replace('Input', 'the value')}.")


def build(node: Mapping[str, Any], key: str, **parts: Any) -> Any:
    """Call the node's `_target_` with its checked settings and the ready-made `parts`."""
    target = _locate(node, key)
    parameters = _parameters(target)
    arguments = dict(parts)
    for name, value in node.items():
        if name in parameters:
            kind = parameters[name].annotation
            untyped = kind is inspect.Parameter.empty
            arguments[name] = value if untyped else check(value, kind, f"{key}.{name}")
        elif name not in ("_target_", "name"):
            raise UserError(f"There is no setting {key}.{name}. Remove it.")
    for name, parameter in parameters.items():
        if name not in arguments and parameter.default is inspect.Parameter.empty:
            raise UserError(f"The setting {key}.{name} is missing. Give it a value.")
    return target(**arguments)


def _locate(node: Mapping[str, Any], key: str) -> Callable[..., Any]:
    if not isinstance(node, Mapping) or "_target_" not in node:
        raise UserError(f"{key} has no _target_. Name the class that it configures.")
    try:
        return pkgutil.resolve_name(node["_target_"])
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"{key}._target_={node['_target_']} cannot be imported ({error}). "
            "Check the name, and that its file is in --config-dir or on PYTHONPATH."
        ) from error


@functools.cache
def _parameters(target: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    """The named parameters of `target`, and those that its `**parts` hands to a parent class."""
    makers = [target]
    if isinstance(target, type):
        makers = [kind for kind in target.__mro__[:-1] if "__init__" in vars(kind)]
    found: dict[str, inspect.Parameter] = {}
    for maker in makers:
        listed = inspect.signature(maker, eval_str=True).parameters.values()
        found = {
            p.name: p for p in listed if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)
        } | found
        if all(p.kind is not p.VAR_KEYWORD for p in listed):
            break
    return found
