"""Import PyTorch and Lightning quickly, for commands that need them."""

import atexit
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
        atexit.register(gc.unfreeze)  # or Triton prints a page about leaks at exit
