import sys

from revsum.cli import main

sys.exit(main())
