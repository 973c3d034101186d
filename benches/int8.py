#!/usr/bin/env python3
"""Time integers and f16 beside f32: the six shapes, the sweep and a linear layer."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from compare import sweep


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="of the sweep's shapes")
    parser.add_argument("--rounds", type=int, default=8, help="turns that each contender gets")
    parser.add_argument("--only", default="", metavar="TEXT", help="run the rows whose name contains it")
    args = parser.parse_args()
    example = ["cargo", "run", "--quiet", "--release", "-p", "attnscope-benches", "--example", "integers"]
    command, shapes = [*example, "--", str(args.rounds), args.only], json.dumps(sweep.shapes(args.seed))
    return subprocess.run(command, cwd=Path(__file__).parent, input=shapes, text=True).returncode


if __name__ == "__main__":
    sys.exit(main())
