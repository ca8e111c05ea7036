"""spark-submit jobs/summarize.py, with the flags of `revsum summarize`."""

import sys

from revsum.cli import main

if __name__ == "__main__":
    sys.exit(main(["summarize", *sys.argv[1:]]))
