"""Count the float benchmark's instructions in a softfp build and in a hard-float one.

It fails if softfp takes over 10% more on any piece.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from images import CARGO_DIR, HERE, IMAGES, ROOT, require_tools
from tracing import trace

MOST = 1.10

# The emulated machine and the compiler's flags, from which CMake chooses the archive.
FROM_C = {
    "m4-c": ("m4", "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16"),
    "m7-c": ("m7", "-mcpu=cortex-m7 -mfpu=fpv5-d16"),
    "m33-c": ("m55", "-mcpu=cortex-m33"),
    "m55-c": ("m55", "-mcpu=cortex-m55"),
}
# The emulated machine, the soft-float target and the kernel's feature. There are no RUSTFLAGS.
FROM_RUST = {
    "m4-rust": ("m4", "thumbv7em-none-eabi", "fpu"),
    "m33-rust": ("m55", "thumbv8m.main-none-eabi", "fpu"),
    "m55-rust": ("m55", "thumbv8m.main-none-eabi", "helium"),
}


def run(*command: str | Path) -> None:
    environment = os.environ | {"CARGO_TERM_QUIET": "true"}
    subprocess.run(command, cwd=HERE, env=environment, stdout=subprocess.DEVNULL, check=True)


def build(name: str, abi: str) -> tuple[str, Path]:
    """Give the machine and the image."""
    if name in FROM_RUST:
        machine, target, feature = FROM_RUST[name]
        target += "hf" * (abi == "hard")
        # The scalar pieces would take minutes to trace in soft float, and are not compared.
        features = f"--features=attnscope-kernel/{feature},attnscope-kernel/one-backend,emulated-runtime/fpu"
        run("cargo", "build", "--locked", "--release", "--bin=speed", f"--target={target}", features)
        return machine, CARGO_DIR / target / "release/speed"
    machine, flags = FROM_C[name]
    folder, toolchain = IMAGES / f"{name}-{abi}", ROOT / "kernel/c/examples/cortex-m4/toolchain.cmake"
    settings = f"-DCMAKE_C_FLAGS={flags} -mfloat-abi={abi}", f"-DATTNSCOPE_CARGO_DIR={CARGO_DIR}"
    run("cmake", "-S", "c", "-B", folder, "--toolchain", toolchain, *settings)
    run("cmake", "--build", folder, "--target", "speed")
    return machine, folder / "speed.elf"


def count(name: str, abi: str) -> dict[str, int]:
    pieces = trace(*build(name, abi))
    return {
        piece: it.instructions.total() for piece, it in pieces.items() if piece.endswith((" tuned", " f16"))
    }


def main() -> None:
    known = [*FROM_C, *FROM_RUST]
    parser = argparse.ArgumentParser(prog="benches/mcu/softfp", description=__doc__)
    parser.add_argument("builds", nargs="*", metavar="BUILD", help=f"{', '.join(known)}; all by default")
    names = parser.parse_args().builds or known
    if unknown := set(names) - set(known):
        parser.error(f"{unknown.pop()} is no build: choose from {', '.join(known)}")
    require_tools()

    print(f"{'':<26}{'hard':>10}{'softfp':>10}")
    ratios: dict[str, list[float]] = {}
    for name in names:
        hard, soft = count(name, "hard"), count(name, "softfp")
        for piece in hard:
            ratio = soft[piece] / hard[piece]
            ratios.setdefault(name, []).append(ratio)
            print(f"{name:<10}{piece:<16}{hard[piece]:>10,}{soft[piece]:>10,}{ratio - 1:>+9.1%}", flush=True)
    print("\n| softfp over hard float | least | most |\n| --- | ---: | ---: |")
    for name, found in ratios.items():
        print(f"| {name} | {min(found) - 1:+.1%} | {max(found) - 1:+.1%} |")
    if (most := max(map(max, ratios.values()))) > MOST:
        sys.exit(f"softfp takes {most:.2f} times the instructions of hard float, over {MOST:.2f}")


if __name__ == "__main__":
    main()
