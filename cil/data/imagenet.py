"""ImageNet-100: a named set of 100 classes from an ordinary ImageNet folder."""

from pathlib import Path
from typing import Literal

from cil.data import folders
from cil.data.files import FileImages
from cil.data.images import Images, Source
from cil.errors import UserError
from cil.settings import Whole
from cil.view import View

LAYOUT = "train/WNID/*.JPEG and val/WNID/*.JPEG"


class ImageNet100(Source):
    def __init__(
        self,
        root: str | None,
        class_set: Literal["podnet", "cwd", "pycil", "ccil"],
        view: View,
        workers: Whole | None,
    ) -> None:
        if root is None or not Path(root, "train").expanduser().is_dir():
            raise UserError(f"data.root={root} has no train/. Name a folder that holds {LAYOUT}.")
        self.root, self.class_set = Path(root).expanduser(), class_set
        self.view, self.workers = view, workers
        listed = Path(__file__).with_name("imagenet100") / f"{class_set}.txt"
        self.names = listed.read_text().split()

    def train(self) -> Images:
        return self._part(self.root / "train")

    def test(self) -> Images:
        return self._part(self.root / "val")

    def _part(self, folder: Path) -> Images:
        found = folders.class_names(folder) if folder.is_dir() else []
        if not found:
            raise UserError(f"{folder} has no class folders. Sort the images into {LAYOUT}.")
        if missing := sorted(set(self.names) - set(found)):
            listed = ", ".join(missing[:5]) + (", ..." if len(missing) > 5 else "")
            raise UserError(
                f"{folder} lacks {len(missing)} of the classes of data.class_set={self.class_set}: "
                f"{listed}. Add them, or choose the class set that you have."
            )
        return FileImages.of([folder / name for name in self.names], self.view, self.workers)
