"""`pbrain-bonspiel`: Gomocup's managers run only programs with such a name, and give them no arguments."""

import os
import sys

from bonspiel import cli


def main() -> None:
    sys.argv[1:] = ["engine", "gomoku", *(sys.argv[1:] or [os.environ.get("BONSPIEL_AGENT") or "expert"])]
    cli.main()
