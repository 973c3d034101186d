#!/usr/bin/env python3
"""Count the instructions that the float and integer back ends execute on 64-bit Arm, under qemu-aarch64.

Counts are not times. `tests/setup` installs QEMU and the Rust target.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from compare.table import header, row

ROOT = Path(__file__).resolve().parents[1]
TARGET = "aarch64-unknown-linux-musl"


def build() -> Path:
    cargo = ["cargo", "build", "--quiet", "--release", "--target", TARGET, "--target-dir", "target"]
    linker = {"CARGO_TARGET_AARCH64_UNKNOWN_LINUX_MUSL_LINKER": "rust-lld"}
    example = ["-p", "attnscope-benches", "--example", "counted"]
    subprocess.run([*cargo, *example], cwd=ROOT, env=os.environ | linker, check=True)
    return ROOT / "target" / TARGET / "release/examples/counted"


def counts(log: Iterable[bytes]) -> Iterator[int]:
    """QEMU lists a block's instructions once, and then names the block each time that it runs."""
    sizes: dict[bytes, int] = {}
    listed, total, counting = 0, 0, False
    for line in log:
        if line.startswith(b"0x"):
            listed += 1
        elif line.startswith(b"Trace"):
            block = line.split(b"/", 2)[1]
            if listed:
                sizes[block], listed = listed, 0
            total += sizes[block]
            if b"toggle_counting" in line:
                if counting:
                    yield total
                total, counting = 0, not counting


def measure(kind: str) -> dict[tuple[str, ...], int]:
    """The count for each shape, back end and type."""
    qemu = ["qemu-aarch64", "-d", "in_asm,exec,nochain", str(build()), kind]
    with subprocess.Popen(qemu, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout and process.stderr
        totals = list(counts(process.stderr))
        names = [tuple(line.decode().split()) for line in process.stdout]
    if process.returncode != 0:
        sys.exit(f"the program failed in QEMU, with status {process.returncode}")
    return dict(zip(names, totals, strict=True))


def floats() -> None:
    found = measure("floats")
    header(
        "shape, thousands of instructions", "portable", "neon", "ratio", "portable f16", "neon f16", "ratio"
    )
    for shape in dict.fromkeys(name[0] for name in found):
        cells = []
        for store in ("f32", "f16"):
            portable, neon = found[shape, "portable", store], found[shape, "neon", store]
            cells += [f"{portable / 1e3:,.0f}", f"{neon / 1e3:,.0f}", f"{portable / neon:.2f}"]
        row(f"`{shape}`", *cells)


def integers() -> None:
    found = measure("integers")
    columns = {
        "neon f32": ("neon", "f32"),
        "neon-dot, 8 bits": ("neon-dot", "i8"),
        "neon, 8 bits": ("neon", "i8"),
        "neon-dot, 16 bits": ("neon-dot", "i16"),
    }
    header("integers, thousands of instructions", *columns, "neon-dot ÷ f32")
    for shape in dict.fromkeys(name[0] for name in found):
        totals = [found[shape, *column] for column in columns.values()]
        row(f"`{shape}`", *(f"{total / 1e3:,.0f}" for total in totals), f"{totals[1] / totals[0]:.2f}")


def main() -> None:
    parts = {"floats": floats, "integers": integers}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, help="count only these")
    only = parser.parse_args().only
    for name in [only] if only else parts:
        parts[name]()


if __name__ == "__main__":
    main()
