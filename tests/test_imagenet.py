"""ImageNet-100, on a generated tree of real JPEGs in ImageNet's layout."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import transforms

from cil import config
from cil.data.decoding import Decoder
from cil.errors import UserError
from cil.job import Job
from cil.train import train
from tests.helpers import METHODS, ROOT, KillAfter, Killed, assert_same_bits, saved_state, tiny_job


def class_set(name):
    return (ROOT / f"cil/data/imagenet100/{name}.txt").read_text().split()


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("imagenet"), np.random.default_rng(0)
    for wnid in {*class_set("podnet"), *class_set("pycil")}:
        for part, mode in (("train", "RGB"), ("train", "L"), ("train", "CMYK"), ("val", "RGB")):
            (root / part / wnid).mkdir(parents=True, exist_ok=True)
            pixels = rng.integers(256, size=(*rng.integers(30, 60, 2), 3), dtype=np.uint8)
            Image.fromarray(pixels).convert(mode).save(root / part / wnid / f"{mode}.JPEG")
    return root


def job_on(root, *settings, **top):
    small = "data.view.size=32", "data.view.resize=36", "recipe.batch_size=4"
    return tiny_job("data=imagenet100", f"data.root={root}", *small, *settings, **top)


def test_the_class_sets_are_the_published_ones():
    podnet, cwd, pycil, ccil = map(class_set, ("podnet", "cwd", "pycil", "ccil"))
    assert {len(set(names)) for names in (podnet, cwd, pycil, ccil)} == {100}
    assert (podnet[0], podnet[-1], sorted(cwd)) == ("n01440764", "n01855672", pycil)
    assert [len({*a} & {*b}) for a, b in ((podnet, cwd), (podnet, ccil), (cwd, ccil))] == [
        9,
        15,
        12,
    ]


def test_every_method_has_a_recipe_for_it(root):
    for name in METHODS:
        settings = [f"method={name}", "data=imagenet100", f"data.root={root}"]
        job = Job(config.compose([*settings, "data.class_set=podnet"]))
        assert job.config["backbone"]["name"] in ("resnet18", "convit")
        assert job.method.recipe.augment.pad == 0


def test_test_images_are_resized_and_cropped_as_published(root):
    job = Job(config.compose(["data=imagenet100", f"data.root={root}", "data.classes=50"]))
    (x,) = job.curriculum.test.read([torch.tensor([1])])
    steps = [transforms.Resize(256), transforms.CenterCrop(224), transforms.PILToTensor()]
    image = Image.open(root / "val" / class_set("podnet")[56] / "RGB.JPEG")
    assert torch.equal(x[0], transforms.Compose(steps)(image))


def test_it_resumes_to_the_same_bits_with_any_number_of_workers(root):
    whole = job_on(root, "method=foster", "data.workers=0", out="whole")
    results = train(whole)
    assert results["config"]["data"]["class_set"] == "pycil"
    assert results["class_order"][0] == class_set("pycil")[68]
    with pytest.raises(Killed):
        train(job_on(root, "method=foster", "data.workers=1"), KillAfter(3))
    train(resumed := job_on(root, "method=foster", "data.workers=2"))
    assert resumed.folder.path.name == whole.folder.path.name
    assert "Resuming session 1" in (resumed.folder.path / "train.log").read_text()
    assert_same_bits(saved_state(resumed), saved_state(whole))


def test_a_missing_class_is_named(root):
    with pytest.raises(UserError, match=r"lacks \d+ of the classes of data.class_set=ccil: n0"):
        job_on(root, "data.class_set=ccil")


def test_a_damaged_image_is_named_from_inside_a_worker(root):
    shutil.copytree(root, "own")
    file = Path("own/train", class_set("podnet")[68], "L.JPEG")
    file.write_bytes(file.read_bytes()[:400])
    with pytest.raises(UserError, match=f"^{file} is not a readable image"):
        train(job_on("own", "data.workers=1"))


def test_workers_inherit_this_process_instead_of_importing_anew(monkeypatch):
    monkeypatch.setattr(Decoder, "__getitem__", lambda _, number: f"inherited {number}")
    batches = Decoder([[], []], view=None).stream(torch.device("cpu"), workers=1)
    assert list(batches) == ["inherited 0", "inherited 1"]
