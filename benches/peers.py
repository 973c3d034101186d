#!/usr/bin/env python3
"""Time attnscope beside PyTorch, ONNX Runtime and OpenVINO: one thread, one run, the same inputs.

The first run installs the peers under target/peers-venv, which takes a few gigabytes.
"""

import argparse
import os
import subprocess
import sys
import venv
from pathlib import Path

HERE = Path(__file__).resolve().parent
PARTS = ["shapes", "sweep", "long", "models"]
ENVIRONMENT = HERE.parent / "target" / "peers-venv"


def run_in_own_environment() -> int:
    python = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        print(f"installing the peers in {ENVIRONMENT}", file=sys.stderr)
        venv.create(ENVIRONMENT, with_pip=True)
    install = ["-m", "pip", "install", "--quiet", "--no-compile", "-r", str(HERE / "requirements.txt")]
    subprocess.run([python, *install], stdout=sys.stderr, check=True)
    one_thread = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.run([python, __file__, *sys.argv[1:]], env=os.environ | one_thread).returncode


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print only the six shapes, as JSON")
    parser.add_argument("--chart", type=Path, metavar="SVG", help="also draw the six shapes")
    parser.add_argument("--processor", default="this machine", help="its name, for the chart's title")
    parser.add_argument("--only", choices=PARTS, action="append", help="run only these comparisons")
    parser.add_argument("--seed", type=int, default=0, help="of the sweep's shapes")
    parser.add_argument("--rounds", type=int, default=25, help="turns that each contender gets")
    args = parser.parse_args()
    if Path(sys.prefix).resolve() != ENVIRONMENT.resolve():
        return run_in_own_environment()

    from compare import report

    parts = ["shapes"] if args.json else args.only or PARTS
    chart = args.chart and (args.chart, args.processor)
    report.run(parts, args.rounds, args.seed, as_json=args.json, chart=chart)
    return 0


if __name__ == "__main__":
    sys.exit(main())
