"""`python -m matrix.probe` is `python -m matrix probe`."""

import sys

from matrix.cli import main

if __name__ == "__main__":
    raise SystemExit(main(["probe", *sys.argv[1:]]))
