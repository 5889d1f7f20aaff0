"""Class-incremental learning. Start reading at `cil.method`; for trained models, `cil.deploy`."""

__version__ = "0.1.0"
