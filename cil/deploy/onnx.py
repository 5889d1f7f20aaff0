"""A model's decision rule as an ONNX graph, for any number of images at a time."""

import contextlib
import dataclasses
import importlib.util
import io
import json
import logging
import warnings
from pathlib import Path

import torch

from cil.deploy.model import AnyPath, Classifier, Model
from cil.errors import UserError
from cil.store import files


def save_onnx(model: Model, path: AnyPath) -> None:
    """From float32 `images` (N, 3, H, W), 0 to 255, to `confidences` (N, classes)."""
    if not importlib.util.find_spec("onnxscript"):
        raise UserError("ONNX export needs another package: pip install onnxscript")
    method = model.method().cpu()
    method.net.compute_dtype = torch.float32
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        program = torch.onnx.export(
            Classifier(method).eval(),
            (torch.zeros(2, 3, *model.view.shape),),
            input_names=["images"],
            output_names=["confidences"],
            dynamic_shapes=({0: "batch"},),
            dynamo=True,
            verbose=False,
        )
    assert program
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.model.metadata_props["classes"] = json.dumps(model.classes)
    program.model.metadata_props["view"] = json.dumps(dataclasses.asdict(model.view))
    files.write_bytes(Path(path), program.model_proto.SerializeToString())
