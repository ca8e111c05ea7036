"""spark-submit jobs/train.py, with the flags of `revsum train`."""

import sys

from revsum.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
