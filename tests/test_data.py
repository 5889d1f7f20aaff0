"""Class orders, splits, the demo's digits, augmentation and batches."""

import dataclasses
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

from cil import config
from cil.data.augment import Augmentation
from cil.data.demo import DigitPairs
from cil.data.order import class_order
from cil.errors import UserError
from cil.job import Job
from cil.recipe import Mixup
from cil.train import train
from tests.helpers import method_in_session, tiny_job

NAMES = [f"{number:02}" for number in range(100)]


@pytest.mark.parametrize(
    ("order", "start"),
    [
        (1993, [68, 56, 78, 8]),
        ("podnet1", [87, 0, 52, 58]),
        ("podnet2", [58, 30, 93, 69]),
        ("podnet3", [71, 54, 45, 32]),
    ],
)
def test_published_orders(order, start):
    assert class_order(order, NAMES)[:4] == start
    assert sorted(class_order(order, NAMES)) == list(range(100))


def test_the_training_seed_leaves_the_order_alone():
    names = tiny_job().curriculum.names
    assert names == tiny_job(seed=5).curriculum.names == ["68", "56", "78", "08", "23", "84"]
    assert names != tiny_job("split.order=7").curriculum.names


@pytest.mark.parametrize(
    "text", ["07\n03\n11", "\ufeff07\r\n03\r\n11\r\n", "\n 07 \r03\t\n\n11\n\n"]
)
def test_an_order_file_however_it_was_saved(text):
    Path("my order, ä.txt").write_bytes(text.encode())
    job = tiny_job("split.order=my order, ä.txt", "data.classes=null")
    assert job.curriculum.names == ["07", "03", "11"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"07\n07", "line 2: '07' is listed twice"),
        (b"07\n7", "line 2: '7' is not a class name"),
        (b"\n", "is empty"),
        ("07".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_faulty_order_file(content, message):
    Path("order.txt").write_bytes(content)
    with pytest.raises(UserError, match=message):
        class_order("order.txt", NAMES)


@pytest.mark.parametrize(
    ("settings", "sizes"),
    [
        ("split=b50s10", [50] + [10] * 5),
        ("split=b50s5", [50] + [5] * 10),
        ("split=b50s2", [50] + [2] * 25),
        ("split=b10s10", [10] * 10),
        ("split=b2s2", [2] * 50),
        ("split.base=40 split.step=25", [40, 25, 25, 10]),
        ("split.base=100", [100]),
    ],
)
def test_splits(settings, sizes):
    job = Job(config.compose(["experiment=demo", *settings.split()]))
    assert [len(task) for task in job.curriculum.tasks] == sizes
    assert job.curriculum.session(0).labels.max() == sizes[0] - 1


def test_no_digit_image_serves_both_training_and_test():
    demo = DigitPairs(train_images=100, test_images=20, test_digits=0.25)
    train, test = (
        {digit.numpy().tobytes() for half in part.pixels.chunk(2, dim=2) for digit in half}
        for part in (demo.train(), demo.test())
    )
    assert len(test) > 400
    assert not train & test


def test_validation_never_touches_the_test_set(monkeypatch):
    monkeypatch.setattr(DigitPairs, "test", None)
    job = tiny_job(
        "data.validation=0.1", "data.per_class=null", "epochs=1", "recipe.batch_size=256"
    )
    parts = job.curriculum.train, job.curriculum.test
    assert [part.labels.bincount().tolist() for part in parts] == [[90] * 6, [10] * 6]
    whole = tiny_job_without_validation(monkeypatch).curriculum.train
    assert sum(part.pixels.sum() for part in parts) == whole.pixels.sum()
    assert train(job)["finished"]


def tiny_job_without_validation(monkeypatch):
    monkeypatch.setattr(DigitPairs, "test", DigitPairs.train)
    return tiny_job("data.per_class=null")


def test_crops_and_flips_are_all_those_of_the_padded_image():
    image = torch.randint(1, 256, (3, 4, 5), dtype=torch.uint8)
    padded = F.pad(image, (1, 1, 1, 1))
    crops = [padded[:, top : top + 4, left : left + 5] for top in range(3) for left in range(3)]
    allowed = {view.numpy().tobytes() for crop in crops for view in (crop, crop.flip(2))}
    drawn = Augmentation(pad=1, flip=True)(image.expand(400, -1, -1, -1), seed=0)
    assert {view.numpy().tobytes() for view in drawn} == allowed
    assert drawn.is_contiguous(memory_format=torch.channels_last)


def test_brightness_and_cutout():
    grey = torch.full((300, 3, 8, 8), 100, dtype=torch.uint8)
    lit = Augmentation(0, False, brightness=0.25)(grey, seed=0)
    assert (lit.min(), lit.max()) == (75, 124)
    holes = (Augmentation(0, False, cutout=4)(grey, seed=0)[:, 0] == 0).sum((1, 2))
    assert (holes.min(), holes.max()) == (4, 16)


def labels_of(batches):
    return torch.cat([batch.y for batch in batches]).tolist()


def test_an_epoch_has_each_sample_once_in_a_new_order():
    loader = method_in_session(0).loader(torch.arange(18))
    first, second = labels_of(loader), labels_of(dataclasses.replace(loader, epoch=1))
    assert first != second
    assert sorted(first) == sorted(second) == [0] * 6 + [1] * 6 + [2] * 6


def test_repeats_and_replay():
    method = method_in_session(1)
    repeated = labels_of(method.loader(torch.arange(30), repeats=3))
    assert len(repeated) == 30
    assert repeated[::3] == repeated[1::3] == repeated[2::3]
    batches = list(method.loader(torch.arange(18, 30), replay=torch.tensor([0, 6, 12])))
    assert [len(batch.replay.y) for batch in batches] == [8, 4]
    assert sorted(labels_of(batch.replay for batch in batches)) == [0] * 4 + [1] * 4 + [2] * 4


def test_mixup_mixes_images_and_smoothed_labels_alike():
    loader = method_in_session(0).loader(torch.tensor([0, 6]))
    recipe = dataclasses.replace(loader.recipe, mixup=Mixup(alpha=0.8, smoothing=0.3))
    (plain,), (mixed,) = loader, dataclasses.replace(loader, recipe=recipe)
    share = (mixed.soft[0, plain.y[0]] - 0.1) / 0.7
    assert 0.5 <= share < 1
    assert mixed.soft[:, 2].tolist() == pytest.approx([0.1, 0.1])
    torch.testing.assert_close(mixed.x, share * plain.x + (1 - share) * plain.x.flip(0))
