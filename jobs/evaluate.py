"""spark-submit jobs/evaluate.py, with the flags of `revsum evaluate`."""

import sys

from revsum.cli import main

if __name__ == "__main__":
    sys.exit(main(["evaluate", *sys.argv[1:]]))
