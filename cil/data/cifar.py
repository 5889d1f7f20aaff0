"""CIFAR-100 (Alex Krizhevsky, 2009), from torchvision's files or class folders, decoded once."""

import hashlib
import http.client
import os
import pickle
import socket
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from filelock import FileLock
from torchvision.datasets import CIFAR100
from torchvision.datasets.utils import download_url

from cil.data import folders
from cil.data.images import Images, PixelImages, Source
from cil.errors import UserError
from cil.store import files

CLASSES, SIDE = 100, 32
NETWORK_TIMEOUT = 5  # seconds
LAYOUTS = f"{CIFAR100.filename}, {CIFAR100.base_folder}/, or train/CLASS/*.png and test/CLASS/*.png"

Decoded = tuple[np.ndarray, list[int]]


class Cifar100(Source):
    def __init__(self, root: str | None) -> None:
        self.root = Path(root).expanduser() if root else _download()
        if not self.root.exists():
            raise UserError(f"data.root={root} does not exist. Name a folder that holds {LAYOUTS}.")
        self.in_folders = (self.root / "train").is_dir()
        if self.in_folders:
            self.names = folders.class_names(self.root / "train")
        else:
            self.names = self._unpickle("meta", "fine_label_names")[0]
        if len(self.names) != CLASSES:
            raise UserError(
                f"data.root={self.root} has {len(self.names)} classes, and CIFAR-100 has "
                f"{CLASSES}. Unpack it again; data.classes=N trains on fewer."
            )

    def train(self) -> Images:
        return self._part("train")

    def test(self) -> Images:
        return self._part("test")

    def _part(self, part: str) -> Images:
        if not self.in_folders:
            return _cached(part, [self._file(part)], lambda: self._decode_pickle(part))
        listed = [list(folders.image_files(self.root / part / name)) for name in self.names]
        most = max(1, *map(len, listed))
        for name, entries in zip(self.names, listed, strict=True):
            if len(entries) < most:
                raise UserError(
                    f"{self.root / part / name} has {len(entries)} images where another class has "
                    f"{most}, so this is not a whole copy of CIFAR-100. Unpack it again."
                )
        paths = [entry.path for entries in listed for entry in entries]
        labels = [label for label in range(CLASSES) for _ in range(most)]
        return _cached(part, paths, lambda: (np.stack([_pixels(p) for p in paths]), labels))

    def _decode_pickle(self, part: str) -> Decoded:
        rows, labels = self._unpickle(part, "data", "fine_labels")
        return rows.reshape(-1, 3, SIDE, SIDE).transpose(0, 2, 3, 1), labels

    def _file(self, part: str) -> str:
        """The pickle of this part, or the archive that holds it."""
        places = (f"{CIFAR100.base_folder}/{part}", part, CIFAR100.filename, "")
        for place in places:
            if (self.root / place).is_file():
                return str(self.root / place)
        raise UserError(f"data.root={self.root} has no CIFAR-100. Put there {LAYOUTS}.")

    def _unpickle(self, part: str, *keys: str) -> list[Any]:
        path = self._file(part)
        try:
            if Path(path).name == part:
                with open(path, "rb") as file:
                    content = _ArrayUnpickler(file).load()
            else:
                with tarfile.open(path) as archive:
                    member = archive.extractfile(f"{CIFAR100.base_folder}/{part}")
                    content = _ArrayUnpickler(member).load() if member else {}
            return [content[key] for key in keys]
        except Exception as error:  # a damaged pickle can raise nearly anything
            raise UserError(f"{path} is damaged ({error}). Download it again.") from error


class _ArrayUnpickler(pickle.Unpickler):
    """Loads NumPy arrays and plain values, and runs no other code."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file, encoding="latin1")

    def find_class(self, module: str, name: str) -> Any:
        array = name in ("ndarray", "dtype", "_reconstruct", "_frombuffer")
        if (array and module.split(".")[0] == "numpy") or (module, name) == ("_codecs", "encode"):
            return super().find_class(module.replace("numpy.core", "numpy._core"), name)
        raise pickle.UnpicklingError(f"it refers to {module}.{name}")


def _pixels(path: str) -> np.ndarray:
    image = folders.decode(path)
    if image.size != (SIDE, SIDE):
        raise UserError(f"{path} is not {SIDE} x {SIDE} pixels, so not CIFAR-100's. Replace it.")
    return np.asarray(image)


def _cached(part: str, paths: list[str], decode: Callable[[], Decoded]) -> Images:
    """Decode the files, unless the cache has seen them at these sizes and times."""
    stamps = [(os.path.abspath(p), (s := os.stat(p)).st_size, s.st_mtime_ns) for p in paths]
    cache = files.cache_folder() / f"cifar100-{part}-{files.digest(stamps)}.safetensors"
    with FileLock(cache.with_suffix(".lock")):
        if not cache.exists():
            pixels, labels = decode()
            pixels = np.ascontiguousarray(pixels)
            # Ordering by content makes every copy of CIFAR-100 give the same run.
            content = [hashlib.sha256(image.data).digest() for image in pixels]
            order = sorted(range(len(labels)), key=lambda i: (labels[i], content[i]))
            tensors = {"pixels": torch.from_numpy(pixels), "labels": torch.tensor(labels)}
            files.write_tensors(cache, {name: t[order] for name, t in tensors.items()}, {})
    tensors, _ = files.read_tensors(cache)
    return PixelImages(**tensors)


def _download() -> Path:
    root = files.cache_folder()
    if (root / CIFAR100.base_folder).is_dir():
        return root
    previous = socket.getdefaulttimeout()
    socket.setdefaulttimeout(NETWORK_TIMEOUT)  # torchvision sets none, and would wait for good
    try:
        with FileLock(root / "download.lock"):
            download_url(CIFAR100.url, root, CIFAR100.filename, CIFAR100.tgz_md5)
    except (OSError, RuntimeError, http.client.HTTPException) as error:
        raise UserError(
            f"CIFAR-100 could not be downloaded ({error}). Put {CIFAR100.url} into {root}, or set "
            f"data.root to a folder that holds {LAYOUTS}. experiment=demo needs no download."
        ) from error
    finally:
        socket.setdefaulttimeout(previous)
    return root
