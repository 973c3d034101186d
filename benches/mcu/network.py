"""Measure one run of whole networks: their instructions and, from C, their code, stack and buffer.

Each must give the PC's outputs, and keep what `attnscope convert` promised for it.
"""

import argparse
import os
import re
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import gate
from footprint import flash
from images import CARGO_DIR, HERE, IMAGES, INTEGER_CORES, ROOT, Build, require_tools
from networks import DESIGNS, OWN_COMMAND, Network, convert, folder_of
from tracing import count

BASELINE = HERE / "network.json"
PROGRAM = HERE / "window"

FROM_C = Build("m4", "C", "s")
FROM_RUST = {core: Build(core, "Rust", "3") for core in ("m0", "rv32", "m4", "m55")}
BUILDS = {"int8": [*FROM_RUST.values(), FROM_C], "f32": [*FROM_RUST.values(), FROM_C]}

# How far `convert`'s estimate may be from the count.
ESTIMATE = 0.2
# The most that a design in int8 may take for a multiply-add, over what the vowel network takes.
DEARER = {"m0": 1.6, "rv32": 1.6, "m4": 1.6, "m55": 2.2}

# A network, its figures, and each count of instructions by function.
Measured = tuple[Network, dict[str, int], dict[str, Counter[str]]]


def cargo(action: str, build: Build, sources: list[Path], *rest: str, program: str = "window") -> Path:
    target, features = INTEGER_CORES[build.core]
    command = ["cargo", action, "--quiet", "--locked", "--release", "--package", "window-bench"]
    command += ["--bin", program]
    command += ["--target-dir", str(CARGO_DIR), "--target", target, "--features", features, *rest]
    listed = os.pathsep.join(map(str, sources))
    build.run(command, CARGO_PROFILE_RELEASE_OPT_LEVEL=build.level, NETWORKS=listed)
    return CARGO_DIR / target / "release" / program


def from_rust(build: Build, networks: list[Network]) -> Iterator[Measured]:
    """One program runs them all, since linking takes longer than counting."""
    program = networks[0].image.with_name(f"{build.core}.elf")
    shutil.copy(cargo("build", build, [network.source for network in networks]), program)
    pieces = count(build.core, program)
    for network in networks:
        own = {line: piece for line, piece in pieces.items() if line.split()[0] == network.name}
        for line in own:
            network.check_outputs(line, program)
        profiles = {line.split()[1]: piece for line, piece in own.items()}
        figures = {column: piece.total() for column, piece in profiles.items()}
        yield network, figures | {"multiply-adds": network.figure(r"in all +(\d+)")}, profiles


def configure_c() -> Path:
    """Configure the programs in C, and return their folder."""
    folder, toolchain = IMAGES / "networks-c", ROOT / "kernel/c/examples/cortex-m4/toolchain.cmake"
    settings = [f"-DATTNSCOPE_OPT_LEVEL={FROM_C.level}", f"-DATTNSCOPE_CARGO_DIR={CARGO_DIR}"]
    FROM_C.run(["cmake", "-S", str(PROGRAM), "-B", str(folder), "--toolchain", str(toolchain), *settings])
    return folder


def from_c(build: Build, networks: list[Network]) -> Iterator[Measured]:
    folder = configure_c()
    for network in networks:
        shutil.copy(network.image.with_suffix("") / "network.h", folder)
        build.run(["cmake", "--build", str(folder)])
        ((line, piece),) = count(build.core, folder / "window.elf").items()
        network.check_outputs(line, folder / "window.elf")
        sizes = {name: int(size) for name, size in re.findall(r"(stack|buffer) (\d+)", line)}
        sizes["code"] = flash(folder / "code.elf") - network.image.stat().st_size
        yield network, {"instructions": piece.total()} | sizes, {"instructions": piece}


def broken_promises(network: Network, build: Build, figures: dict[str, int]) -> Iterator[str]:
    for name, promised in network.promises().items():
        if figures.get(name, 0) > promised:
            yield f"it needs {figures[name]:,} bytes of {name}, and convert says {promised:,}"
    if build != FROM_C and abs(estimate_error(network, build, figures)) > ESTIMATE:
        yield f"convert estimates {network.estimate(build.core):,} instructions"


def estimate_error(network: Network, build: Build, figures: dict[str, int]) -> float:
    return network.estimate(build.core) / figures["instructions"] - 1


def dear_designs(figures: gate.Figures) -> Iterator[str]:
    for name, (core, build) in product(DESIGNS, FROM_RUST.items()):
        rows = [figures.get(f"{it} int8", {}).get(f"{core} ({build})") for it in (name, "vowels")]
        costs = [row["instructions"] / row["multiply-adds"] for row in rows if row]
        if len(costs) == 2 and costs[0] > DEARER[core] * costs[1]:
            yield f"on the {core}, a multiply-add of {name} costs {costs[0] / costs[1]:.2f} of vowels'"


def show(name: str, measured: Measured, build: Build, has_profile: bool) -> None:
    network, figures, profiles = measured
    counts = [f"{column} {count:,}" for column, count in figures.items()]
    counts += [] if build == FROM_C else [f"estimate {estimate_error(network, build, figures):+.0%}"]
    print(f"{name}: {', '.join(counts)}", flush=True)
    for column, profile in profiles.items() if has_profile else ():
        print(f"  {column}", *(f"{n:>11,}  {function}" for function, n in profile.most_common(24)), sep="\n")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/mcu/network", description=__doc__)
    which = f"vowels, {', '.join(DESIGNS)}, or a folder with model.onnx and example.safetensors"
    parser.add_argument("--network", action="append", help=f"only this one: {which}")
    parser.add_argument("--store", choices=BUILDS, help="only in this type")
    parser.add_argument("--core", choices=[*FROM_RUST, "c"], action="append", help="only on this core")
    parser.add_argument("--attnscope", metavar="BINARY", help="converts them; by default, this checkout's")
    parser.add_argument("--profile", action="store_true", help="break each count down by function")
    gate.add_options(parser, BASELINE)
    options = parser.parse_args()
    if options.core and (options.check or options.update):
        parser.error(f"{BASELINE.name} has every core, so leave out --core")
    return options


def main() -> None:
    options = parse_options()
    require_tools()
    attnscope = [options.attnscope] if options.attnscope else OWN_COMMAND
    folders = {Path(name).name: folder_of(name) for name in options.network or ["vowels", *DESIGNS]}

    figures: gate.Figures = {}
    faults: list[str] = []
    for store in [options.store] if options.store else BUILDS:
        # The designs' floats would not fit the emulated chips' flash together.
        names = [name for name in folders if store == "int8" or name not in DESIGNS or options.store]
        networks = [convert(attnscope, folders[name], name, store) for name in names]
        for build in BUILDS[store] if networks else ():
            if options.core and ("c" if build == FROM_C else build.core) not in options.core:
                continue
            for measured in (from_c if build == FROM_C else from_rust)(build, networks):
                network, found, _ = measured
                group, row = f"{network.name} {store}", f"{build.core} ({build})"
                figures.setdefault(group, {})[row] = found
                show(f"{group}, {row}", measured, build, options.profile)
                faults += [f"{group}, {row}: {fault}" for fault in broken_promises(network, build, found)]
        if options.check and networks:
            cargo("clippy", FROM_RUST["m4"], [network.source for network in networks], "--", "-D", "warnings")
    if faults := [*faults, *dear_designs(figures)]:
        sys.exit("\n".join(faults))
    gate.conclude(figures, BASELINE, options, whole=not options.store and not options.network)


if __name__ == "__main__":
    main()
