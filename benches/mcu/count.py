"""Build the Cortex-M4 and M55 benchmark images, run them in QEMU, and print what they execute.

Instruction counts are exact. Cortex-M4 cycles are modelled from them, not measured.
"""

import argparse
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from tracing import Piece, trace

HERE = Path(__file__).resolve().parent
TARGET = HERE.parents[1] / "target"
BASELINE = HERE / "baseline.json"

CORES = {"m4": ("thumbv7em-none-eabihf", ""), "m55": ("thumbv8m.main-none-eabihf", "helium")}
PATHS = ("scalar", "tuned", "f16")
GROWTH = 1.05
F16_COST = 1.25
GOALS = {
    "m4 modelled cycles": {"decode": 35_800, "prefill": 250_000, "causal": 327_000},
    "m55 instructions": {"decode": 6_900, "prefill": 43_000, "causal": 66_000},
}

# By measure, then shape, then path.
Figures = dict[str, dict[str, dict[str, int]]]


def build(core: str) -> Path:
    target, features = CORES[core]
    cargo = ["cargo", "build", "--quiet", "--locked", "--release", "--bin", "speed"]
    cargo += ["--target", target, "--features", features, "--target-dir", str(TARGET / "cross")]
    if subprocess.run(cargo, cwd=HERE, check=False).returncode != 0:
        sys.exit(f"the {core} image did not build; it needs `rustup target add {target}`")
    image = TARGET / "mcu-bench" / f"{core}.elf"
    image.parent.mkdir(exist_ok=True)
    shutil.copy(TARGET / "cross" / target / "release/speed", image)
    return image


def tabulate(traces: dict[str, dict[str, Piece]]) -> Figures:
    figures: Figures = {}
    for core, pieces in traces.items():
        for name, piece in pieces.items():
            shape, path = name.split()
            totals = {f"{core} instructions": piece.instructions.total()}
            if core == "m4":
                totals["m4 modelled cycles"] = piece.cycles.total()
            for measure, total in totals.items():
                figures.setdefault(measure, {}).setdefault(shape, {})[path] = total
    return figures


def print_figures(figures: Figures) -> None:
    for measure, shapes in figures.items():
        print(f"{measure:<20}" + "".join(f"{path:>11}" for path in PATHS))
        for shape, counts in shapes.items():
            print(f"  {shape:<18}" + "".join(f"{counts[path]:>11,}" for path in PATHS))


def print_profile(core: str, name: str, piece: Piece) -> None:
    print(f"{core} {name}: instructions{', modelled cycles' * (core == 'm4')}")
    for function, count in piece.instructions.most_common():
        cycles = f"{piece.cycles[function]:>11,}" * (core == "m4")
        print(f"{count:>9,}{cycles}  {function}")


def faults(figures: Figures, baseline: Figures) -> Iterator[str]:
    for measure, shapes in baseline.items():
        for shape, before in shapes.items():
            now = figures[measure][shape]
            for path in PATHS:
                if now[path] > before[path] * GROWTH:
                    yield f"{measure}, {shape}, {path}: {before[path]:,} grew to {now[path]:,}"
    for measure, goals in GOALS.items():
        for shape, goal in goals.items():
            now = figures[measure][shape]
            if now["tuned"] > goal:
                yield f"{measure}, {shape}: {now['tuned']:,} is past the goal of {goal:,}"
            if now["f16"] > now["tuned"] * F16_COST:
                yield f"{measure}, {shape}: f16 costs {now['f16'] / now['tuned']:.2f} times f32"


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/mcu/run", description=__doc__)
    parser.add_argument("--profile", action="store_true", help="break each count down by function")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="fail on 5%% growth or a missed goal")
    action.add_argument("--update", action="store_true", help=f"rewrite {BASELINE.name}")
    arguments = parser.parse_args()
    for tool in ("cargo", "qemu-system-arm", "arm-none-eabi-objdump"):
        if not shutil.which(tool):
            sys.exit(f"{tool} is not installed; tests/run installs what the benchmark needs")

    traces = {core: trace(core, build(core)) for core in CORES}
    if arguments.profile:
        for core, pieces in traces.items():
            for name, piece in pieces.items():
                print_profile(core, name, piece)
    figures = tabulate(traces)
    print_figures(figures)

    if arguments.update:
        BASELINE.write_text(json.dumps(figures, indent=2) + "\n")
    if arguments.check and (found := list(faults(figures, json.loads(BASELINE.read_text())))):
        sys.exit("\n".join([*found, "If growth is meant, record it: benches/mcu/run --update"]))


if __name__ == "__main__":
    main()
