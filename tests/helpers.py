"""Tiny jobs, and ways to look inside them."""

import copy
import functools
import json
import subprocess
import sys
import time
from pathlib import Path

import torch

from cil import config
from cil.data.images import PixelImages, Source
from cil.fit import enter
from cil.job import Job
from cil.method import Phase
from cil.observers.observer import Observer
from cil.runner import grow
from cil.store.checkpoint import Checkpoint
from cil.train import train

ROOT = Path(__file__).parents[1]
LAUNCH = [sys.executable, str(ROOT / "launch.py")]
METHODS = config.choices("method")
REGULARIZERS = [name for name in config.choices("reg") if name != "none"]
ALL_REGULARIZERS = f"reg=[{','.join(REGULARIZERS)}]"

# Sessions of 3, 2 and 1 classes, with two or three steps an epoch.
TINY = (
    "experiment=demo",
    "data.classes=6",
    "data.per_class=6",
    "split.base=3",
    "split.step=2",
    "epochs=2",
    "recipe.batch_size=8",
    "trainer.accelerator=cpu",
)


@functools.cache
def _composed(settings):
    return config.compose(settings)


def tiny_config(*settings, **top):
    """Keywords replace top-level settings, without the time that composing again would take."""
    return copy.deepcopy(_composed((*TINY, *settings))) | top


def tiny_job(*settings, **top):
    return Job(tiny_config(*settings, **top))


def run(*settings, **top):
    """Train a tiny job, and return it with its results."""
    job = tiny_job(*settings, **top)
    return job, train(job)


def saved_state(job):
    return Checkpoint.read(job.folder.checkpoint).method


def assert_same_bits(a, b):
    assert a.keys() == b.keys()
    assert [name for name in a if not torch.equal(a[name], b[name])] == []


def scores(results):
    """Results without their timings."""
    return [session | {"seconds": None} for session in results["sessions"]]


def method_in_session(index, *settings):
    """A float32 method at the start of a session, with random changes in place of training."""
    job = tiny_job(*settings)
    method = job.method
    for session in range(index + 1):
        grow(method, job.curriculum.session(session), seed=0)
        for step in method.plan() if session < index else []:
            shake(method.net) if isinstance(step, Phase) else step()
    shake(method.net)
    enter(method, method.main_phase())
    return method


def shake(module, by=0.02):
    with torch.no_grad():
        for parameter in module.parameters():
            parameter += by * torch.randn_like(parameter)


def first_batch(method):
    return next(iter(method.loader(method.phase.samples())))


def assert_same_function(fast, slow, *inputs, tolerance=1e-9):
    """Two scalars agree, and so do their gradients by `inputs`."""
    close = functools.partial(torch.testing.assert_close, rtol=tolerance, atol=tolerance)
    close(fast.double(), slow.double())
    gradients = [
        torch.autograd.grad(value, inputs, retain_graph=True, materialize_grads=True)
        for value in (fast, slow + sum(0 * each.sum() for each in inputs))
    ]
    close(*gradients)


class Killed(BaseException):
    pass


class KillAfter(Observer):
    """Dies in the step that follows this many finished epochs."""

    def __init__(self, epochs):
        self.left = epochs

    def epoch(self, row):
        self.left -= 1

    def step(self, session, phase, done):
        if self.left <= 0:
            raise Killed


class Noise(Source):
    """Random images in classes of the given sizes, with three test images each."""

    def __init__(self, counts, shuffle_test):
        self.names = [str(label) for label in range(len(counts))]
        self.counts, self.shuffle_test = counts, shuffle_test

    def train(self):
        return self._images(torch.tensor(self.counts), seed=1)

    def test(self):
        images = self._images(torch.full((len(self.counts),), 3), seed=2)
        return PixelImages(images.pixels, images.labels.roll(4 * self.shuffle_test))

    def _images(self, counts, seed):
        rng = torch.Generator().manual_seed(seed)
        pixels = torch.randint(256, (counts.sum(), 8, 8, 3), generator=rng, dtype=torch.uint8)
        return PixelImages(pixels, torch.repeat_interleave(counts))


def noise_job(counts, *settings, shuffle_test=False, **top):
    """Classes are learned in the order of `counts`."""
    settings = tiny_config(*settings, **top)
    for demo_only in ("train_images", "test_images", "test_digits"):
        del settings["data"][demo_only]
    own = {"_target_": "tests.helpers.Noise", "counts": counts, "shuffle_test": shuffle_test}
    settings["data"] |= own | {"classes": None, "per_class": None, "flip": True}
    Path("order.txt").write_text("\n".join(map(str, range(len(counts)))))
    settings["split"]["order"] = "order.txt"
    return Job(settings)


def launch(*settings, status=0):
    """Run a tiny job in a process of its own."""
    done = subprocess.run([*LAUNCH, *TINY, *settings], capture_output=True, text=True, timeout=400)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def wait_for(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.2)


def assert_same_runs(*folders):
    assert_same_bits(*(Checkpoint.read(folder.checkpoint).method for folder in folders))
    first, second = (scores(json.loads(folder.results.read_text())) for folder in folders)
    assert first == second


def own_regularizer(statement):
    """Write reg=own, which runs `statement` in each step, into the folder mine."""
    Path("mine/reg").mkdir(parents=True, exist_ok=True)
    Path("mine/reg/own.yaml").write_text("own: {_target_: own.Own, weight: 1, sessions: all}")
    Path("mine/own.py").write_text(
        "import os, time\n"
        "from cil import distributed, regularizer\n"
        "class Own(regularizer.Regularizer):\n"
        "    def forward(self, batch, out):\n"
        f"        {statement}\n"
        "        return out.embedding.square().mean() / 100\n"
    )
