"""The `${name:...}` functions of conf/. Bad values pass through them, for the checks to name."""

from typing import Any

from omegaconf import DictConfig, OmegaConf


def _by_data(cifar: Any, imagenet: Any, *, _root_: DictConfig) -> Any:
    """The published value for small images, or the one for 224-pixel images."""
    return imagenet if _root_.data.family == "imagenet" else cifar


def _by_split(even: Any, large_base: Any, *, _root_: DictConfig) -> Any:
    """The published value for sessions of equal size, or the one for a larger base session."""
    return even if _root_.split.base == _root_.split.step else large_base


def _if(condition: bool, then: Any, otherwise: Any) -> Any:
    return then if condition else otherwise


def _epochs_or(published: int, *, _root_: DictConfig) -> Any:
    return published if _root_.epochs is None else _root_.epochs


def _scaled(epochs: int, main_epochs: int, *, _root_: DictConfig) -> int:
    """A secondary phase that has `epochs` where the main phase has `main_epochs`."""
    actual = _root_.recipe.novel.epochs
    return max(1, round(epochs * actual / main_epochs)) if isinstance(actual, int) else epochs


def _unless(other: Any, default: Any) -> Any:
    return default if other is None else None


def register() -> None:
    for resolver in (_by_data, _by_split, _if, _epochs_or, _scaled, _unless):
        OmegaConf.register_new_resolver(resolver.__name__[1:], resolver, replace=True)
