"""Time a later session of one epoch for each method, regularizer and backbone, and some shapes.

    python -m benchmarks.training [WORD ...]    # only the rows that contain one of the words

A session includes its other phases, herding, checkpoints and test. The plain loop beside it only
fine-tunes and tests the same backbone, so the `finetune` rows are the ones that do equal work.
"""

import contextlib
import functools
import io
import json
import multiprocessing
import resource
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch

from benchmarks.photos import write_photos
from benchmarks.plain import plain_seconds
from cil import config, seeds
from cil.data.images import Images, PixelImages, Source
from cil.job import Job
from cil.settings import Config
from cil.train import train

SHARED = "experiment=small data.classes=4 split.base=2 split.order=null epochs=1"
BASE_IMAGES = 20  # of each base class
TEST_SHARE = 0.2


@dataclass(frozen=True)
class Case:
    settings: str
    images: int = 100  # of the new classes, in the smaller of its two rows
    side: int | None = 32  # None reads photos from folders


def cases() -> list[Case]:
    regularizers = [name for name in config.choices("reg") if name != "none"]
    return [
        *(Case(f"method={name}") for name in config.choices("method")),
        *(Case(f"method=finetune reg={name} reg.{name}.sessions=all") for name in regularizers),
        *(Case(f"method=finetune backbone={name}") for name in ("resnet8", "resnet18", "convit")),
        Case("method=finetune backbone=pvtv2", images=40),
        Case("method=finetune backbone=timm backbone.name=regnety_004", side=64),
        Case("method=finetune recipe.batch_size=50", side=44),
        Case("method=finetune data=folder backbone=resnet18 recipe.batch_size=32", 30, None),
    ]


class Noise(Source):
    def __init__(self, root: str | None, counts: list[int], side: int) -> None:
        self.names = [str(label) for label in range(len(counts))]
        self.counts, self.side = torch.tensor(counts), side

    def train(self) -> Images:
        return self._images(self.counts)

    def test(self) -> Images:
        return self._images((TEST_SHARE * self.counts).long())

    def _images(self, counts: torch.Tensor) -> Images:
        shape = (int(counts.sum()), self.side, self.side, 3)
        pixels = torch.randint(256, shape, generator=seeds.generator(shape), dtype=torch.uint8)
        return PixelImages(pixels, torch.repeat_interleave(counts))


def settings_of(case: Case, images: int, scratch: Path) -> Config:
    settings = config.compose(f"{SHARED} {case.settings}".split())
    counts = [BASE_IMAGES, BASE_IMAGES, images // 2, images // 2]
    if case.side:
        noise = {"_target_": "benchmarks.training.Noise", "counts": counts, "side": case.side}
        settings["data"] |= noise
    else:
        with_test = {str(k): round(count / (1 - TEST_SHARE)) for k, count in enumerate(counts)}
        settings["data"]["root"] = str(write_photos(scratch / "photos", with_test))
    return settings | {"out": str(scratch / "runs")}


def session_seconds(job: Job) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        return train(job)["sessions"][-1]["seconds"]


def measure(timer: Callable[[Job], float], settings: Config) -> tuple[float, float]:
    """Seconds, and the peak gigabytes of the host or of the GPU."""
    # Loader workers would inherit the fork server, and spend seconds on imports.
    multiprocessing.set_start_method("fork", force=True)
    seconds = timer(job := Job(settings))
    if job.hardware.device.type == "cuda":
        return seconds, torch.cuda.max_memory_allocated() / 1e9
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def alone(timer: Callable[[Job], float], settings: Config) -> tuple[float, float]:
    """In a process of its own, whose memory and allocator no other row has touched."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.plain", "cil.train", "timm", "sklearn.cluster"])
    with ProcessPoolExecutor(1, context) as pool:
        return pool.submit(measure, timer, settings).result()


def main(*words: str) -> None:
    print(f"{'images':>6} {'seconds':>8} {'GB':>5} {'plain':>8} {'GB':>5} {'ratio':>6}")
    plain: dict[str, tuple[float, float]] = {}
    for case in cases():
        if words and not any(word in case.settings for word in words):
            continue
        for images in (case.images, 10 * case.images):
            with tempfile.TemporaryDirectory() as scratch:
                settings = settings_of(case, images, Path(scratch))
                timed = functools.partial(alone, settings=settings)
                work = [settings["backbone"], settings["recipe"]["batch_size"], images, case.side]
                if (key := json.dumps(work)) not in plain:
                    plain[key] = timed(plain_seconds)
                ours = timed(session_seconds)
            figures = " ".join(
                f"{seconds:8.2f} {peak:5.2f}" for seconds, peak in (ours, plain[key])
            )
            name = case.settings + (
                f", {case.side} pixels" if case.side != 32 and case.side else ""
            )
            print(f"{images:6} {figures} {plain[key][0] / ours[0]:6.2f}  {name}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
