"""Build the benchmark's images, run them in QEMU, and print what they execute.

Instruction counts are exact. Cortex-M4 cycles are modelled from them, not measured.
"""

import argparse

import floats
import gate
import integers
from images import HERE, require_tools
from tracing import Piece

BASELINE = HERE / "baseline.json"


def print_table(title: str, rows: dict[str, dict[str, int]]) -> None:
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print(f"{title:<40}" + "".join(f"{column:>12}" for column in columns))
    for name, row in rows.items():
        cells = (f"{row[column]:>12,}" if column in row else " " * 12 for column in columns)
        print(f"  {name:<38}" + "".join(cells), flush=True)


def print_profile(title: str, pieces: dict[str, Piece]) -> None:
    for name, piece in pieces.items():
        print(f"{title}, {name}: instructions{', modelled cycles' * bool(piece.cycles)}")
        for function, count in piece.instructions.most_common():
            cycles = f"{piece.cycles[function]:>11,}" * bool(piece.cycles)
            print(f"{count:>9,}{cycles}  {function}")


def main() -> None:
    parts = ["floats", *(f"{core}-int8" for core in integers.CORES)]
    parser = argparse.ArgumentParser(prog="benches/mcu/run", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append", help="measure only these")
    parser.add_argument("--profile", action="store_true", help="break each count down by function")
    gate.add_options(parser, BASELINE)
    options = parser.parse_args()
    require_tools()

    wanted = options.only or parts
    cores = [core for core in integers.CORES if f"{core}-int8" in wanted]
    traces = floats.measure() if "floats" in wanted else {}
    figures = floats.tabulate(traces)
    profiles = {f"{build.core} ({build})": pieces for build, pieces in traces.items()}
    for core in cores:
        for level in "3s":
            row, profiles[f"{core} int8 (opt-level {level})"] = integers.measure(core, level)
            figures.setdefault(integers.group(core), {})[f"opt-level {level}"] = row

    for title, pieces in profiles.items() if options.profile else ():
        print_profile(title, pieces)
    for title, rows in figures.items():
        print_table(title, rows)
    gate.conclude(figures, BASELINE, options, whole=not options.only)


if __name__ == "__main__":
    main()
