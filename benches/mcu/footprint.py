"""Measure the flash and the stack of fused attention, in bytes."""

import argparse
import re
import subprocess
from pathlib import Path

import gate
from images import CORES, HERE, Build, builds, require_tools
from tracing import QEMU

BASELINE = HERE / "footprint.json"

COLUMNS = ("flash f32", "flash f16", "stack")


def flash(image: Path) -> int:
    """Code, constants and initialised data. Nothing unwinds, so firmware discards the unwinding tables."""
    sections = subprocess.check_output(["arm-none-eabi-size", "-A", image], text=True)
    return sum(map(int, re.findall(r"^\.(?:text|s?rodata|s?data)\S* +(\d+)", sections, re.MULTILINE)))


def measure(build: Build) -> dict[str, int]:
    f32, f16, stack = build.images("flash-f32", "flash-f16", "stack")
    depth = int(subprocess.check_output([QEMU, build.core, stack]))
    return dict(zip(COLUMNS, (flash(f32), flash(f16), depth), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/mcu/footprint", description=__doc__)
    parser.add_argument("cores", nargs="*", metavar="CORE", help=f"{', '.join(CORES)}; all by default")
    gate.add_options(parser, BASELINE)
    options = parser.parse_args()
    if unknown := set(options.cores) - set(CORES):
        parser.error(f"{unknown.pop()} is no core: choose from {', '.join(CORES)}")
    require_tools()

    figures: gate.Figures = {}
    print(" " * 30 + "".join(f"{column:>13}" for column in COLUMNS))
    for core in options.cores or CORES:
        for build in builds(core):
            sizes = figures.setdefault(core, {})[str(build)] = measure(build)
            print(f"{core:<6}{build!s:<24}" + "".join(f"{size:>13,}" for size in sizes.values()), flush=True)
    gate.conclude(figures, BASELINE, options, whole=not options.cores)


if __name__ == "__main__":
    main()
