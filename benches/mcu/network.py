"""Measure one window of a whole network: its instructions and, from C, its code, stack and buffer.

The network is the example in firmware-demo/sensor/window, unless another is given.
"""

import argparse
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import gate
from footprint import flash
from images import CARGO_DIR, CORES, HERE, IMAGES, ROOT, Build, require_tools
from tracing import Piece, trace

BASELINE = HERE / "network.json"
PROGRAM = HERE / "window"

# The most that the outputs may differ from PyTorch's, in millionths of the largest.
ALLOWED = {"f32": 20, "int8": 100_000}
TARGETS = CORES | {"rv32": ("riscv32imc-unknown-none-elf", "")}


@dataclass(frozen=True)
class Row:
    store: str
    build: Build


ROWS = [
    Row("f32", Build("m4", "Rust", "3")),
    Row("f32", Build("m4", "C", "s")),
    Row("int8", Build("m4", "Rust", "3")),
    Row("int8", Build("m4", "C", "s")),
    Row("int8", Build("m55", "Rust", "3")),
    Row("int8", Build("m0", "Rust", "3")),
    Row("int8", Build("rv32", "Rust", "3")),
]


def convert(binary: list[str], network: Path, store: str, source: Path) -> dict[str, int]:
    """Write the network as source, and return the sizes that `convert` promises for it."""
    weights, example = network / "weights.safetensors", network / "example.safetensors"
    command = [
        *binary,
        "convert",
        str(weights),
        "--example",
        str(example),
        "--store",
        store,
        "-o",
        str(source),
    ]
    report = subprocess.check_output(command, text=True)
    patterns = {"code": r"(\d+) of code", "stack": r"Stack: up to (\d+)", "buffer": r"(\d+) bytes of buffer"}
    return {name: int(re.findall(pattern, report)[0]) for name, pattern in patterns.items()}


def build_rust(build: Build, source: Path) -> Path:
    target, features = TARGETS[build.core]
    command = ["cargo", "build", "--quiet", "--locked", "--release", "--package", "window-bench"]
    command += ["--target-dir", str(CARGO_DIR), "--target", target, "--features", features]
    build.run(command, CARGO_PROFILE_RELEASE_OPT_LEVEL=build.level, NETWORK=str(source))
    return Path(shutil.copy(CARGO_DIR / target / "release/window-bench", source.with_name("window.elf")))


def build_c(build: Build, store: str, folder: Path) -> Path:
    toolchain = ROOT / "kernel/c/examples/cortex-m4/toolchain.cmake"
    settings = [
        f"-DATTNSCOPE_OPT_LEVEL={build.level}",
        f"-DATTNSCOPE_CARGO_DIR={CARGO_DIR}",
        f"-DSTORE={store}",
    ]
    build.run(["cmake", "-S", str(PROGRAM), "-B", str(folder), "--toolchain", str(toolchain), *settings])
    build.run(["cmake", "--build", str(folder)])
    return folder / "window.elf"


def measure(row: Row, binary: list[str], network: Path) -> tuple[dict[str, int], Piece]:
    build, from_c = row.build, row.build.language == "C"
    folder = IMAGES / f"network-{row.store}-{build.core}-{build.language.lower()}-{build.level}"
    folder.mkdir(parents=True, exist_ok=True)
    source = folder / ("network.h" if from_c else "network.rs")
    promised = convert(binary, network, row.store, source)
    image = build_c(build, row.store, folder) if from_c else build_rust(build, source)

    ((line, piece),) = trace(build.core, image).items()
    printed = {name: int(value) for name, value in re.findall(r"(\w+) (\d+)", line)}
    if (error := printed.pop("error")) > ALLOWED[row.store]:
        sys.exit(f"{image} is off from PyTorch by {error} millionths")
    figures = {"instructions": piece.instructions.total()} | printed
    if from_c:
        figures["code"] = flash(folder / "code.elf")
    for name in figures.keys() & promised.keys():
        if figures[name] > promised[name]:
            sys.exit(f"{image} needs {figures[name]:,} bytes of {name}, and convert says {promised[name]:,}")
    return figures, piece


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/mcu/network", description=__doc__)
    example, holds = ROOT / "firmware-demo/sensor/window", "has weights.safetensors and example.safetensors"
    parser.add_argument("--network", type=Path, default=example, metavar="FOLDER", help=holds)
    parser.add_argument("--attnscope", metavar="BINARY", help="converts it; by default, this checkout's")
    parser.add_argument("--store", choices=ALLOWED, help="only the rows of this type")
    parser.add_argument("--profile", action="store_true", help="break each count down by function")
    gate.add_options(parser, BASELINE)
    options = parser.parse_args()
    require_tools()
    own = ["cargo", "run", "--quiet", "--manifest-path", str(ROOT / "Cargo.toml"), "--bin", "attnscope", "--"]

    figures: gate.Figures = {}
    for row in (row for row in ROWS if options.store in (None, row.store)):
        name = f"{row.build.core} ({row.build})"
        found, piece = measure(row, [options.attnscope] if options.attnscope else own, options.network)
        figures.setdefault(row.store, {})[name] = found
        counts = ", ".join(f"{column} {count:,}" for column, count in found.items())
        print(f"{row.store} {name}: {counts}", flush=True)
        for function, count in piece.instructions.most_common(24) if options.profile else ():
            print(f"{count:>11,}  {function}")
    gate.conclude(figures, BASELINE, options, whole=options.store is None)


if __name__ == "__main__":
    main()
