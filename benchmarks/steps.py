"""Time one training step of the first later session, for several commands side by side.

    python -m benchmarks.steps "experiment=small data.root=cifar100" reg=none "reg=[incbd,aux]"

The first argument is shared. Steps of the variants alternate, so that noise hits all alike.
"""

import statistics
import sys
import time
from collections.abc import Iterator

import torch

from cil import config
from cil.fit import enter
from cil.job import Job
from cil.method import Phase
from cil.runner import grow

WARM_UP, ROUNDS = 5, 30


def step_seconds(settings: list[str]) -> Iterator[float]:
    """Each step includes its batch's augmentation and the optimizer."""
    job = Job(config.compose(settings))
    job.hardware.prepare(job.method)
    method, curriculum = job.method, job.curriculum.to(job.hardware.device)
    for index in (0, 1):
        grow(method, curriculum.session(index), seed=0)
        method.remember()
    phase = next(step for step in method.plan() if isinstance(step, Phase))
    enter(method, phase)
    samples, size = phase.samples(), method.recipe.batch_size
    for regularizer in method.active_regularizers().values():
        regularizer.begin(method.session.labels[samples], size)
    optimizer = method.configure_optimizers()
    while True:
        drawn = samples[torch.randperm(len(samples))[:size]]
        loader = method.loader(drawn, phase.repeats, phase.replay() if phase.replay else None)
        start = time.perf_counter()
        batch = next(iter(loader))
        optimizer.zero_grad()
        loss = method.training_step(batch)["loss"]
        loss.backward()
        method.on_before_optimizer_step(optimizer)
        optimizer.step()
        method.on_train_batch_end(None, batch, 0)
        loss.item()  # waits for the device
        yield time.perf_counter() - start


def main(shared: str, *variants: str) -> None:
    timers = [step_seconds(f"{shared} {variant}".split()) for variant in variants]
    rounds = [[next(timer) for timer in timers] for _ in range(WARM_UP + ROUNDS)][WARM_UP:]
    for column, variant in enumerate(variants):
        median = statistics.median(row[column] for row in rounds)
        ratio = statistics.median(row[column] / row[0] for row in rounds)
        print(f"{1000 * median:8.1f} ms  {ratio:6.3f} x  {variant}")


if __name__ == "__main__":
    main(*sys.argv[1:])
