"""Train one phase with Lightning, from any epoch on."""

import contextlib
import logging
import signal
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.utilities.exceptions import SIGTERMException
from torch import Tensor, nn

from cil import distributed, graphs, seeds
from cil.data.loader import Loader
from cil.errors import UserError
from cil.method import Method, Phase
from cil.store.checkpoint import State

Row = dict[str, Any]


@dataclass
class Fit(Callback):
    """Sets each step's rate and each epoch's seed, and hands over every finished epoch."""

    method: Method
    phase: Phase
    epoch: int  # the first to train
    optimizer_state: State
    after_step: Callable[[float], None]  # hears the share of the phase that is done
    after_epoch: Callable[[Row, State], None]

    def run(self) -> None:
        method, phase, device = self.method, self.phase, self.method.device
        samples = phase.samples()
        if not len(samples) or self.epoch >= phase.schedule.epochs:
            return
        replay = phase.replay() if phase.replay else None
        self.loader: Loader = method.loader(samples, phase.repeats, replay)
        enter(method, phase)
        for regularizer in method.active_regularizers().values():
            regularizer.begin(method.session.labels[samples], method.recipe.batch_size)
        with _plain_lightning():
            # A new Trainer for each phase, so that it always sees a network of fixed shape.
            Trainer(
                strategy=graphs.strategy_for(method),
                accelerator=device.type,
                devices=[device.index] if device.type == "cuda" else 1,
                max_epochs=phase.schedule.epochs - self.epoch,
                gradient_clip_val=method.recipe.clip_value,
                gradient_clip_algorithm="value",
                callbacks=[self],
                plugins=[LightningEnvironment()],  # under SLURM too: no requeueing behind our back
                barebones=True,
            ).fit(method, self.loader)
        method.zero_grad()
        method.to(device)  # Lightning leaves it on the CPU

    def on_train_start(self, trainer: Trainer, *_: Any) -> None:
        self.optimizer = trainer.optimizers[0]
        parameters = dict(self.method.named_parameters())
        for key, value in self.optimizer_state.items():
            name, _, slot = key.rpartition("/")  # type: ignore[assignment]
            parameter = parameters[name]
            # Fused optimizers need the parameter's own memory layout, which files do not keep.
            like = parameter if value.shape == parameter.shape else value.to(parameter.device)
            self.optimizer.state[parameter][slot] = torch.empty_like(like).copy_(value)

    def on_train_epoch_start(self, *_: Any) -> None:
        enter(self.method, self.phase)  # a measurement leaves it in eval mode
        self.loader.epoch = self.epoch
        seeds.reseed(self.loader.seed, self.epoch, "network", distributed.rank())
        self.values: list[Tensor] = []
        self.started = time.perf_counter()

    def on_train_batch_start(self, *_: Any) -> None:
        midway = self.epoch + (len(self.values) + 0.5) / len(self.loader)
        self.rate = self.phase.schedule.rate(midway)
        for group in self.optimizer.param_groups:
            group["lr"] = self.rate * group["factor"]

    def on_after_backward(self, *_: Any) -> None:
        distributed.average(p.grad for p in self.method.parameters() if p.grad is not None)

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, *_: Any) -> None:
        self.names: list[str] = outputs["names"]
        self.values.append(outputs["values"])  # read once an epoch: no step waits for the device
        done = self.epoch + len(self.values) / len(self.loader)
        self.after_step(done / self.phase.schedule.epochs)

    def on_train_epoch_end(self, *_: Any) -> None:
        values = torch.stack(self.values).cpu()
        distributed.follow_leader(self.method.buffers())  # BatchNorm saw this rank's share only
        self.epoch += 1
        self._refuse_non_finite(values)
        row = {
            "session": self.method.session.index,
            "phase": self.phase.name,
            "epoch": self.epoch,
            "epochs": self.phase.schedule.epochs,
            "steps": len(values),
            "lr": self.rate,
            "loss": dict(zip(self.names, values.mean(dim=0).tolist(), strict=True)),
            **self.method.measurements(),
            "seconds": time.perf_counter() - self.started,
        }
        state = {
            f"{name}/{slot}": value
            for name, parameter in self.method.named_parameters()
            for slot, value in self.optimizer.state.get(parameter, {}).items()
            if value is not None
        }
        self.after_epoch(row, state)

    def _refuse_non_finite(self, values: Tensor) -> None:
        """Name what broke first, before it can replace a sound checkpoint."""
        if not values.isfinite().all():
            step = values[~values.isfinite().all(dim=1)][0].tolist()
            terms = zip(self.names, step, strict=True)
            broken = ", ".join(f"{name} = {v}" for name, v in terms if v - v != 0)
            cause = f"The loss is no longer finite ({broken})"
        elif not torch.stack([p.detach().sum() for p in self.method.parameters()]).isfinite().all():
            cause = f"The gradient of {' + '.join(self.names)} is no longer finite"
        else:
            return
        raise UserError(
            f"{cause} in epoch {self.epoch} of session {self.method.session.index}, phase "
            f"{self.phase.name}. Lower that term's weight, or the learning rate."
        )


def enter(method: Method, phase: Phase) -> None:
    """Freeze everything, and put it in eval mode, except what the phase trains."""
    method.phase = phase
    method.requires_grad_(False).eval()
    for part in [*phase.trains, *method.active_regularizers().values()]:
        part.requires_grad_(True)
        if isinstance(part, nn.Module):
            part.train()


@contextlib.contextmanager
def _plain_lightning() -> Iterator[None]:
    """Lightning without its advice, and without its habit of exiting as if all were well."""
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    interrupt = signal.getsignal(signal.SIGINT)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        try:
            yield
        except SIGTERMException:
            raise SystemExit(128 + signal.SIGTERM) from None
        except SystemExit as stop:
            if not isinstance(stop.__context__, KeyboardInterrupt):
                raise
            signal.signal(signal.SIGINT, interrupt)
            raise KeyboardInterrupt from None
