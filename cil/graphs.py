"""Replay a phase's forward and backward pass as one CUDA graph.

On small images, launching a step's kernels one by one takes longer than running them. A replay
runs the same kernels, and so gives the same bits, but none of the step's Python.
"""

import contextlib
import copy
import functools
from collections.abc import Iterator
from typing import Any

import torch
from pytorch_lightning.strategies import SingleDeviceStrategy
from torch import Tensor

from cil import distributed
from cil.data.loader import Batch
from cil.method import Method

# Larger batches keep a GPU busy by themselves, and a graph would hold their activations twice.
MOST_PIXELS = 256 * 64 * 64

Differentiated = tuple[dict[str, Any], list[Tensor | None]]  # a step's result, and its gradients
_side_stream = functools.cache(torch.cuda.Stream)  # one for all phases: each caches its own memory


def strategy_for(method: Method) -> SingleDeviceStrategy:
    on_one_gpu = method.device.type == "cuda" and distributed.size() == 1
    if on_one_gpu and method.net.compiled_count and is_replayable(method):
        return Replay(method)
    return SingleDeviceStrategy(method.device)


def is_replayable(method: Method) -> bool:
    """Classes from outside must each say so: their steps may count, branch or read a value."""
    net = method.phase.net
    parts = (method, net.backbone, net.head, *method.active_regularizers().values())
    kinds = map(type, parts)
    return all(vars(k).get("replayable", k.__module__.startswith("cil.")) for k in kinds)


class Replay(SingleDeviceStrategy):
    """The optimizer and Lightning's hooks stay outside the graph, as does a short last batch."""

    inputs: Batch  # what the graph reads
    outputs: Differentiated  # and what it writes

    def __init__(self, method: Method) -> None:
        super().__init__(method.device)
        self.method, self.stream = method, _side_stream(method.device)
        self.trained = [parameter for parameter in method.parameters() if parameter.requires_grad]
        self.warm = False
        self.graph: torch.cuda.CUDAGraph | None = None

    def training_step(self, batch: Batch) -> dict[str, Any]:
        count, _, height, width = batch.x.shape
        fits = count == self.method.recipe.batch_size and count * height * width <= MOST_PIXELS
        if fits and self.warm:
            step, self.gradients = self._replay(batch)
        else:
            with self._aside():
                step, self.gradients = self._differentiate(batch)
            self.warm |= fits  # kernels are chosen and compiled on first use, which no graph allows
        return step

    def backward(self, closure_loss: Tensor, *_: Any, **__: Any) -> Tensor:
        """Hand over the gradients, which Lightning has cleared since the step."""
        self.precision_plugin.pre_backward(closure_loss, self.method)
        for parameter, gradient in zip(self.trained, self.gradients, strict=True):
            parameter.grad = gradient
        return self.precision_plugin.post_backward(closure_loss, self.method)

    def teardown(self) -> None:
        # Left to the garbage collector, this graph could be freed in the midst of the next capture.
        self.graph, self.outputs, self.gradients = None, ({}, []), []
        super().teardown()

    @contextlib.contextmanager
    def _aside(self) -> Iterator[None]:
        """No graph is captured on the default stream, and autograd wants one for all steps."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            yield
        torch.cuda.current_stream().wait_stream(self.stream)

    def _differentiate(self, batch: Batch) -> Differentiated:
        for parameter in self.trained:
            parameter.grad = None
        step = self.method.training_step(batch)
        step["loss"].backward()
        return step | {"loss": step["loss"].detach()}, [p.grad for p in self.trained]

    def _replay(self, batch: Batch) -> Differentiated:
        if self.graph is None:
            self.inputs, self.graph = copy.deepcopy(batch), torch.cuda.CUDAGraph()
            # Other threads may use the GPU meanwhile: a loader's pins its batches.
            with torch.cuda.graph(
                self.graph, stream=self.stream, capture_error_mode="thread_local"
            ):
                self.outputs = self._differentiate(self.inputs)
        for kept, new in zip(self.inputs.tensors(), batch.tensors(), strict=True):
            kept.copy_(new)
        self.graph.replay()
        step, gradients = self.outputs
        return step | {"values": step["values"].clone()}, gradients
