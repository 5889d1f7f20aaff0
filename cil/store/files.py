"""Files that are either whole or absent, carry a format number, and load without running code."""

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors

from cil.errors import UserError

if TYPE_CHECKING:
    from torch import Tensor

FORMAT = 1


def cache_folder() -> Path:
    """Where downloads and decoded data sets are kept."""
    root = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    folder = Path(os.environ.get("CIL_CACHE") or Path(root, "cil-lab")).expanduser()
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def is_locked(path: Path) -> bool:
    """Whether a living process holds this FileLock."""
    try:
        with path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def checksum(path: Path) -> str:
    with path.expanduser().open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(value: Any) -> str:
    """A short name for a JSON value, in which 1 and 1.0 are the same."""
    plain = json.loads(json.dumps(value), parse_int=lambda n: float(n) if len(n) < 16 else n)
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:12]


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UserError(
            f"Cannot write {path}: {error.strerror or error}. What was saved before is intact: "
            "free some space or fix the path, then run the same command again."
        ) from error


def write_bytes(path: Path, content: bytes) -> None:
    """Replace `path` at once. The caller holds the lock of its folder or file."""
    draft = path.with_name(f".{path.name}.draft")
    with writing(path):
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def write_json(path: Path, record: Mapping[str, Any]) -> None:
    write_bytes(path, json.dumps({"format": FORMAT, **record}, indent=1).encode() + b"\n")


def read_json(path: Path) -> dict[str, Any]:
    with _reading(path):
        return _current(json.loads(path.read_bytes()), path)


def write_tensors(path: Path, tensors: Mapping[str, "Tensor"], record: Mapping[str, Any]) -> None:
    from safetensors.torch import save  # imports torch, which reading results does not need

    packed = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    write_bytes(path, save(packed, {"cil": json.dumps({"format": FORMAT, **record})}))


def read_tensors(path: Path) -> tuple[dict[str, "Tensor"], dict[str, Any]]:
    with _reading(path), safetensors.safe_open(path, "pt") as file:
        record = _current(json.loads(file.metadata()["cil"]), path)
        return {name: file.get_tensor(name) for name in file.keys()}, record  # noqa: SIM118


@contextlib.contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise UserError(
            f"{path} is damaged ({error}). Restore it, or delete it to have it made again."
        ) from error


def _current(record: dict[str, Any], path: Path) -> dict[str, Any]:
    if record["format"] != FORMAT:
        raise UserError(f"{path} has format {record['format']}. Upgrade cil-lab to read it.")
    del record["format"]
    return record
