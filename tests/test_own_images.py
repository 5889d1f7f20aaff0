"""Folders and image files as people have them."""

import unicodedata
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

from cil.data import folders
from cil.data.decoding import Decoder
from cil.data.own import Folder
from cil.errors import UserError
from cil.view import View

VIEW = View(16, 16, "bilinear")
RAMP = np.add.outer(4 * np.arange(32), 2 * np.arange(48)).astype(np.uint8)
GREY = Image.fromarray(RAMP)
COLOUR = Image.fromarray(np.stack([RAMP, RAMP[::-1], RAMP // 2], axis=2))


def turned():
    (exif := Image.Exif())[0x0112] = 6
    return COLOUR.transpose(Image.Transpose.ROTATE_90), {"exif": exif}


def see_through():
    hidden = np.zeros((32, 48, 4), np.uint8)  # black, and wholly transparent
    return Image.fromarray(hidden), {}


@pytest.mark.parametrize(
    ("name", "saved", "clean", "tolerance"),
    [
        ("a.PNG", (COLOUR, {}), COLOUR, 0),
        ("turned.png", turned(), COLOUR, 0),
        ("turned.JPG", turned(), COLOUR, 3),
        ("turned.tiff", turned(), COLOUR, 0),
        ("grey.png", (GREY, {}), GREY, 0),
        ("deep.png", (Image.fromarray(RAMP.astype(np.uint16) * 257), {}), GREY, 0),
        ("deep.tif", (Image.fromarray(RAMP.astype(np.uint16) * 257), {}), GREY, 0),
        ("print.jpeg", (COLOUR.convert("CMYK"), {"quality": 95}), COLOUR, 3),
        ("palette.gif", (GREY.convert("P"), {}), GREY, 0),
        ("opaque.png", (COLOUR.convert("RGBA"), {}), COLOUR, 0),
        ("clear.png", see_through(), Image.new("RGB", (48, 32), "white"), 0),
        ("web.webp", (COLOUR, {"lossless": True}), COLOUR, 0),
        ("phone.HEIC", (COLOUR, {"quality": 95}), COLOUR, 3),
        ("misnamed.jpg", (COLOUR, {"format": "PNG"}), COLOUR, 0),
    ],
)
def test_an_image_however_it_was_saved(name, saved, clean, tolerance):
    saved[0].save(name, **saved[1])
    (entry,) = folders.image_files(".")
    decoded, expected = (
        np.asarray(i, float) for i in (folders.decode(entry.path), clean.convert("RGB"))
    )
    assert np.abs(decoded - expected).mean() <= tolerance


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12_500, 60_000])
def test_a_huge_image_is_refused_by_name_without_being_decoded(side):
    Path("huge.ppm").write_bytes(f"P6 {side} {side} 255 ".encode())
    with pytest.raises(UserError, match="huge.ppm has over 150,000,000 pixels"):
        folders.decode("huge.ppm")


@pytest.mark.parametrize("size", [(1, 1), (40_000, 1), (3, 900)])
def test_any_size_fits_the_view(size):
    for seed in (None, 0):
        assert VIEW.cut(Image.new("RGB", size), seed).size == (16, 16)


def test_each_image_has_its_own_crop_whichever_thread_or_process_decodes_it(monkeypatch):
    COLOUR.save("image.png")
    decoder = Decoder([["image.png"] * 40] * 2, VIEW, crop_seeds=[0, 1])

    def pixels(threads, workers):
        monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
        return torch.cat([batch for batch, _ in decoder.stream(torch.device("cpu"), workers)])

    before, alone = torch.get_rng_state(), pixels(1, 0)
    assert len(alone.unique(dim=0)) > 75
    assert torch.equal(pixels(8, None), alone) and torch.equal(pixels(1, 2), alone)
    assert torch.equal(torch.get_rng_state(), before)


def fill(**counts):
    for folder, count in counts.items():
        Path(folder).mkdir(parents=True)
        for number in range(count):
            GREY.save(f"{folder}/{number}.png")


def sizes(images):
    return images.labels.bincount().tolist()


def test_awkward_names_litter_and_a_seeded_hold_out():
    mac = unicodedata.normalize("NFD", "café, crème")
    fill(
        **{
            f"p/{mac}": 10,
            "p/007": 1,
            "p/train": 3,
            "p/train/trip": 2,
            "p/.git": 1,
            "p/__MACOSX": 1,
        }
    )
    for litter in ("p/.DS_Store", "p/007/._0.png", "p/007/Thumbs.db"):
        Path(litter).write_text("litter")
    with pytest.raises(UserError, match="lies beside train/"):
        Folder("p", 0.2, VIEW, 0)
    Path("p/train/trip").rename("p/007/trip")
    source = Folder("p", 0.2, VIEW, 0)
    assert source.names == ["007", "café, crème", "train"]
    assert (sizes(source.train()), sizes(source.test())) == ([2, 8, 2], [1, 2, 1])
    assert not set(source.train().paths) & set(source.test().paths)
    assert source.test().fingerprint() == Folder("p", 0.2, VIEW, 0).test().fingerprint()


@pytest.mark.parametrize("part", ["test", "val", "Test"])
def test_a_test_folder_is_used_whole(part):
    fill(**{"p/train/a": 1, "p/train/b": 3, f"p/{part}/b": 2})
    source = Folder("p", 0.2, VIEW, 0)
    assert (sizes(source.train()), sizes(source.test())) == ([1, 3], [0, 2])


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"p": 2}, "has no class folders"),
        ({"p/a": 2, "p/b": 0}, "p/b holds no image"),
        ({"p/train/a": 2, "p/test/z": 1}, "'z' has test images only"),
    ],
)
def test_a_faulty_layout_is_named(counts, message):
    fill(**counts)
    with pytest.raises(UserError, match=message):
        Folder("p", 0.2, VIEW, 0).train()


def test_an_image_replaced_by_one_of_the_same_name_and_size_is_noticed():
    Path("p/a").mkdir(parents=True)
    prints = set()
    for colour in ("red", "blue"):
        Image.new("RGB", (4, 4), colour).save("p/a/0.bmp")
        prints.add(Folder("p", 0.2, VIEW, 0).train().fingerprint())
    assert len(prints) == 2
