"""teach a model new class folders, without the old ones"""

import argparse
from pathlib import Path

from cil.commands import options as shared
from cil.errors import UserError
from cil.imports import preload
from cil.naming import counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="has a folder for each class")
    shared.add_model_out(parser, "the extended model")
    text = "held out of each new class for scoring, unless FOLDER has test/ (default: %(default)s)"
    parser.add_argument("--test-share", type=float, default=0.2, metavar="SHARE", help=text)
    shared.add_config_dir(parser)


def run(options: argparse.Namespace) -> None:
    shared.check_model_out(options, options.model)
    if not 0 <= options.test_share < 1:
        raise UserError("--test-share must be at least 0, and below 1.")
    if options.out.suffix.lower() == ".onnx":
        raise UserError("Extend into a .cil file, then `cil export` that as ONNX.")
    preload("cil.deploy")
    from cil.deploy import extend
    from cil.observers.console import Printed

    model = shared.load_model(options, options.model)
    result = extend(model, options.folder, options.test_share, Printed())
    result.model.save(options.out)
    print(f"Learned: {_listed(result.added)}")
    if result.known:
        print(f"Already known, so only scored and not learned again: {_listed(result.known)}")
    for name, score in result.scores.items():
        shown = f"{score.after:.2f}%"
        if score.before is not None:
            shown = f"{score.before:.2f}% before, {shown} after"
        print(f"Accuracy on {counted(score.images, 'image')} of {name}: {shown}")
    if not result.known:
        print("The old classes were not scored. Add folders of theirs to see what they lose.")
    shared.describe_saved(result.model, options.out)


def _listed(names: list[str]) -> str:
    return ", ".join(map(repr, names[:10])) + (f" and {len(names) - 10} more" if names[10:] else "")
