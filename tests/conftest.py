import os
import tempfile

os.environ |= {"OMP_NUM_THREADS": "1", "WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"}
_cache = tempfile.TemporaryDirectory()
os.environ |= dict.fromkeys(
    ("CIL_CACHE", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"), _cache.name
)
for _name in ("CIFAR100_ROOT", "IMAGENET_ROOT"):
    os.environ.pop(_name, None)

import pytest  # noqa: E402
import torch  # noqa: E402

from cil.imports import preload  # noqa: E402

preload("cil.train")  # so that the garbage collector skips PyTorch, as it does in a command
pytest.register_assert_rewrite("tests.helpers")


@pytest.fixture(autouse=True)
def _own_folder_and_seed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture(autouse=True)
def _save_after_every_epoch(monkeypatch):
    """So that a kill lands on a known checkpoint, however fast the machine is."""
    monkeypatch.setattr("cil.runner.MOST_UNSAVED_SECONDS", 0)
