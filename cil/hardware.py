"""Choose the device and the precision, and describe the machine for the record."""

import ctypes
import platform
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import torch

from cil.errors import UserError
from cil.method import Method
from cil.settings import Count

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h


@dataclass(frozen=True)
class Hardware:
    """The `trainer` settings. Lightning's spellings of a precision are accepted too."""

    accelerator: Literal["auto", "cpu", "gpu", "cuda"]
    precision: Literal["auto", "bf16", "bf16-mixed", "fp32", "32-true", 32]
    devices: Count  # per node: GPUs, or else processes
    num_nodes: Count
    compile: bool = False  # runs and models of 0.1.0 do not have it

    @property
    def world_size(self) -> int:
        return self.devices * self.num_nodes

    @property
    def device(self) -> torch.device:
        if self.accelerator != "cpu" and torch.cuda.is_available():
            return torch.device("cuda", torch.cuda.current_device())
        if self.accelerator in ("gpu", "cuda"):
            raise UserError("PyTorch finds no GPU. Use trainer.accelerator=auto or cpu.")
        return torch.device("cpu")

    @property
    def dtype(self) -> torch.dtype:
        """The precision of backbones. Weights, heads and losses stay in float32."""
        low = has_native_bfloat16(self.device) if self.precision == "auto" else None
        return torch.bfloat16 if low or self.precision in ("bf16", "bf16-mixed") else torch.float32

    def prepare(self, method: Method) -> None:
        """Set this process and the network up for fast, repeatable work."""
        method.net.compute_dtype = self.dtype
        method.net.compiled_count = method.recipe.batch_size if self.compile else 0
        torch.backends.cudnn.deterministic = True
        if platform.libc_ver()[0] == "glibc":
            # By default glibc returns each freed activation to the kernel, and faults it in again.
            libc = ctypes.CDLL(None)
            libc.mallopt(_M_TRIM_THRESHOLD, -1)
            libc.mallopt(_M_MMAP_MAX, 0)

    def describe(self) -> dict[str, Any]:
        """All that the bits of a result depend on, besides settings, data and code."""
        on_gpu = self.device.type == "cuda"
        return {
            "device": torch.cuda.get_device_name(self.device) if on_gpu else _cpu_name(),
            "threads": None if on_gpu else torch.get_num_threads(),
            "precision": str(self.dtype).removeprefix("torch."),
            "compiled": self.compile,
            "world_size": self.world_size,
            **{name: version(name) for name in ("torch", "torchvision", "pytorch-lightning")},
        }


def has_native_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    # oneDNN also "supports" bfloat16 on any AVX-512 by emulating it, which is slower than float32.
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def _cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    name = names[0] if names else platform.machine()
    return f"{name} ({torch.backends.cpu.get_cpu_capability()})"
