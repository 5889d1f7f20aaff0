"""write a finished run as one self-contained model file, or as ONNX"""

import argparse
from pathlib import Path

from cil.commands import options as shared
from cil.imports import preload


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="a run folder, or a model file")
    shared.add_model_out(parser, "MODEL.cil, or MODEL.onnx")
    shared.add_data_root(parser)
    shared.add_config_dir(parser)


def run(options: argparse.Namespace) -> None:
    shared.check_model_out(options, options.run)
    preload("cil.deploy")
    from cil.deploy import export, save_onnx

    is_model = options.run.is_file()
    model = (
        shared.load_model(options, options.run)
        if is_model
        else export(options.run, options.data_root)
    )
    if options.out.suffix.lower() == ".onnx":
        save_onnx(model, options.out)
        print(
            f"Wrote {options.out}: {len(model.classes)} classes. It predicts, and learns no more."
        )
    else:
        model.save(options.out)
        shared.describe_saved(model, options.out)
