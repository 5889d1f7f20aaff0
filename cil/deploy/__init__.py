"""Models outside their runs: one file that predicts, and learns further."""

from cil.deploy.exporting import export
from cil.deploy.extending import Extension, Score, extend
from cil.deploy.model import Model, Prediction
from cil.deploy.onnx import save_onnx

__all__ = ["Extension", "Model", "Prediction", "Score", "export", "extend", "save_onnx"]
