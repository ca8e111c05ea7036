"""spark-submit jobs/pairs.py, with the flags of `revsum pairs`."""

import sys

from revsum.cli import main

if __name__ == "__main__":
    sys.exit(main(["pairs", *sys.argv[1:]]))
