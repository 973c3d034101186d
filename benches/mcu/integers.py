"""The integer kernel's counts, flash and stack on each core."""

import re
import subprocess
from pathlib import Path

from footprint import flash
from images import Build, publish
from tracing import QEMU, Piece, trace

# By core: its unit, its emulated machine, and the image that it leaves in target/mcu-bench.
CORES = {
    "m0": ("instructions", "m3", "m0.elf"),
    "rv32": ("instructions", "rv32", "rv32.elf"),
    "m4": ("modelled cycles", "m4", "m4-int8.elf"),
    "m55": ("instructions", "m55", "m55-int8.elf"),
}

# The names of the compiler's soft-float routines, on Arm and elsewhere.
SOFT_FLOAT = re.compile(r"\b__(?:aeabi_(?:c?[fd]|u?[il]2[fd])\w*|\w*[sd]f(?:\d|[sd]i))\b")


def group(core: str) -> str:
    return f"{core} int8 {CORES[core][0]}"


def measure(core: str, level: str) -> tuple[dict[str, int], dict[str, Piece]]:
    """Give one build's row of figures, and its pieces."""
    unit, machine, published = CORES[core]
    speed, alone, stack = Build(core, "Rust", level, integers=True).images(
        "speed-int8", "flash-int8", "stack-int8"
    )
    if level == "3":
        publish(speed, published)
    refuse_floats(alone)
    pieces = {name.split()[0]: piece for name, piece in trace(machine, speed).items()}
    row = {
        name: (piece.instructions if unit == "instructions" else piece.cycles).total()
        for name, piece in pieces.items()
    }
    return row | {
        "flash": flash(alone),
        "stack": int(subprocess.check_output([QEMU, machine, stack])),
    }, pieces


def refuse_floats(image: Path) -> None:
    if found := SOFT_FLOAT.search(subprocess.check_output(["arm-none-eabi-nm", image], text=True)):
        raise SystemExit(f"integer attention links {found[0]}, in {image}")
