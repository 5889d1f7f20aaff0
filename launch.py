"""Train from a checkout: `python launch.py method=ucir reg=rfc split=b50s5`."""

import sys

from cil.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
