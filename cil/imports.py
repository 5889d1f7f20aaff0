"""Import PyTorch and Lightning quickly, for commands that need them."""

import functools
import gc
import importlib


@functools.cache
def preload(module: str) -> None:
    """Their objects live until exit, yet searching them for garbage takes a third of a start."""
    gc.disable()
    try:
        importlib.import_module(module)
    finally:
        gc.freeze()
        gc.enable()
