"""CIFAR-100's three layouts, on a made-up copy with two images per class."""

import functools
import hashlib
import http.server
import os
import pickle
import shutil
import tarfile
import threading
import urllib.error
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from torchvision.datasets import CIFAR100

from cil.data.cifar import Cifar100
from cil.errors import UserError
from tests.helpers import tiny_job

NAMES = [f"class_{label:02}" for label in range(100)]


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("cifar"), np.random.default_rng(0)
    pickles = root / "pickles" / CIFAR100.base_folder
    pickles.mkdir(parents=True)
    (pickles / "meta").write_bytes(pickle.dumps({"fine_label_names": NAMES}, protocol=2))
    for part in ("train", "test"):
        labels = rng.permutation(200) // 2
        rows = rng.integers(256, size=(200, 3 * 32 * 32), dtype=np.uint8)
        content = {"data": rows, "fine_labels": labels.tolist()}
        (pickles / part).write_bytes(pickle.dumps(content, protocol=2))
        for row, label in zip(rows, labels, strict=True):
            folder = root / "folders" / part / NAMES[label]
            folder.mkdir(parents=True, exist_ok=True)
            image = Image.fromarray(row.reshape(3, 32, 32).transpose(1, 2, 0))
            image.save(folder / f"{rng.integers(10**9)}.png")
    for litter in ("train/.DS_Store", "train/class_00/._1.png", "test/class_01/Thumbs.db"):
        (root / "folders" / litter).write_text("litter")
    (root / "archive").mkdir()
    with tarfile.open(root / "archive" / CIFAR100.filename, "w:gz") as archive:
        archive.add(pickles, CIFAR100.base_folder)
    return root


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("CIL_CACHE", str(tmp_path / "cache"))


def test_every_layout_is_the_same_run(copies):
    roots = ["folders", "pickles", f"pickles/{CIFAR100.base_folder}", "archive"]
    jobs = [tiny_job("data=cifar100", f"data.root={copies / root}") for root in roots]
    assert len({job.folder for job in jobs}) == 1
    assert jobs[0].curriculum.names[0] == "class_68"
    files = (copies / "folders/train/class_68").iterdir()
    expected = {np.asarray(Image.open(file)).tobytes() for file in files}
    assert {image.numpy().tobytes() for image in jobs[0].curriculum.train.pixels[:2]} == expected


def test_images_are_decoded_once_until_one_changes(copies, monkeypatch):
    shutil.copytree(copies / "folders", "own")
    first = Cifar100("own").train().fingerprint()
    with monkeypatch.context() as patch:
        patch.setattr("cil.data.folders.decode", None)
        assert Cifar100("own").train().fingerprint() == first
    Image.new("RGB", (32, 32)).save(next(Path("own/train/class_05").iterdir()))
    assert Cifar100("own").train().fingerprint() != first


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_text("cut")])
def test_a_missing_or_damaged_image_is_named(copies, damage):
    shutil.copytree(copies / "folders", "own")
    damage(next(Path("own/train/class_05").iterdir()))
    with pytest.raises(UserError, match="class_05"):
        Cifar100("own").train()


def test_a_pickle_runs_no_code():
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, ("made",)

    Path("meta").write_bytes(pickle.dumps(MakesAFolder()))
    with pytest.raises(UserError, match="meta is damaged"):
        Cifar100(".")
    assert not Path("made").exists()


def test_it_downloads_once(copies, monkeypatch):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=copies / "archive")
    checksum = hashlib.md5((copies / "archive" / CIFAR100.filename).read_bytes()).hexdigest()
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        url = f"http://127.0.0.1:{server.server_port}/{CIFAR100.filename}"
        monkeypatch.setattr(CIFAR100, "url", url)
        monkeypatch.setattr(CIFAR100, "tgz_md5", checksum)
        assert len(Cifar100(None).train()) == 200
        server.shutdown()
    assert len(Cifar100(None).test()) == 200


def test_without_a_network_it_says_what_to_put_where(monkeypatch, tmp_path):
    def offline(*_):
        raise urllib.error.URLError("Name or service not known")

    monkeypatch.setattr("cil.data.cifar.download_url", offline)
    with pytest.raises(UserError, match=f"Put .*cifar-100-python.tar.gz into {tmp_path}/cache"):
        Cifar100(None)
