"""`python -m mcmine.play` is `mcmine play`."""

import sys

from mcmine.cli.main import main

if __name__ == "__main__":
    main(["play", *sys.argv[1:]])
