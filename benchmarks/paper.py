"""Time the RFC paper's UCIR cells on CIFAR-100 at a tenth of their epochs: one, and six at once.

python -m benchmarks.paper [key=value ...]
"""

import sys
import tempfile

from benchmarks.commands import timed

CELL = "method=ucir reg=rfc split=b50s10"
CELLS = "-m method=ucir reg=none,rfc split=b50s10,b50s5,b50s2"
AT_ONCE = "hydra/launcher=local hydra.launcher.parallel=6"


def main(*settings: str) -> None:
    print(f"{'seconds':>8} {'GB':>5}")
    shared = " ".join(["epochs=16", *settings])
    with tempfile.TemporaryDirectory() as scratch:
        timed("fetch and check", "", f"train --dry-run {CELL} {shared}")
        timed("train", "1 run", f"train {CELL} {shared} out={scratch}/one")
        timed("sweep", "6 runs", f"train {CELLS} {AT_ONCE} {shared} out={scratch}/six")


if __name__ == "__main__":
    main(*sys.argv[1:])
