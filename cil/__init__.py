"""Class-incremental learning. Start reading at `cil.method`."""

__version__ = "0.1.0"
