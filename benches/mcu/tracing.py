"""Follows an image through QEMU: counts its instructions, and prices each on a Cortex-M4."""

import re
import subprocess
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import dropwhile, pairwise, takewhile
from pathlib import Path
from typing import IO

QEMU = Path(__file__).resolve().parents[2] / "tests/targets/qemu"

# From the instruction timing tables of the Cortex-M4 Technical Reference Manual. Whatever is not
# here takes one cycle. Flash wait states, pipelined loads and result stalls are left out.
REFILL = 2
TIMINGS = {
    14: ("vdiv", "vsqrt"),
    7: ("sdiv", "udiv"),
    3: ("ldrd", "strd", "vfma", "vfms", "vfnm", "vmla", "vmls", "vnmla", "vnmls"),
    2: ("ldr", "vldr", "vstr", "tbb", "tbh"),
}
MULTIPLE = ("ldm", "stm", "push", "pop", "vldm", "vstm", "vpush", "vpop")


@dataclass(frozen=True)
class Instruction:
    size: int
    cycles: int


@dataclass
class Piece:
    """What ran between one `bench_start` and its `bench_stop`, by function."""

    instructions: Counter[str] = field(default_factory=Counter)
    cycles: Counter[str] = field(default_factory=Counter)


def words(register_list: str) -> int:
    """Count the 32-bit words in a list such as `r4, lr` or `d8-d15`."""
    total = 0
    for name in register_list.split(", "):
        span = re.fullmatch(r"\D(\d+)-\D(\d+)", name)
        count = int(span[2]) - int(span[1]) + 1 if span else 1
        total += 2 * count if name.startswith("d") else count
    return total


def price(mnemonic: str, operands: str) -> int:
    """Give an instruction's cycles, if it does not branch."""
    if mnemonic.startswith(MULTIPLE):
        return 1 + words(operands.partition("{")[2].partition("}")[0])
    if mnemonic.startswith(("vldr", "vstr")) and operands.startswith("d"):
        return 3
    if mnemonic.startswith("vmov") and operands.count(",") > 1:
        return 2
    return next((cycles for cycles, names in TIMINGS.items() if mnemonic.startswith(names)), 1)


def disassemble(image: Path) -> dict[int, Instruction]:
    command = ["arm-none-eabi-objdump", "--disassemble", str(image)]
    code = {}
    for line in subprocess.check_output(command, text=True).splitlines():
        address, _, rest = line.partition(":\t")
        if rest:
            encoding, mnemonic, operands, *_ = *rest.split("\t"), "", ""
            size = len(encoding.replace(" ", "")) // 2
            code[int(address, 16)] = Instruction(size, price(mnemonic, operands))
    return code


def functions(image: Path) -> list[tuple[int, str]]:
    """List where each function starts, in order. This reads a RISC-V image too."""
    listing = subprocess.check_output(["arm-none-eabi-nm", "-n", "--demangle", image], text=True)
    found = re.findall(r"^(\w+) [tTwW] ([^.$].*)", listing, re.MULTILINE)
    return [(int(address, 16) & ~1, name) for address, name in found]


def single_step_option() -> list[str]:
    """QEMU 8.1 renamed it."""
    usage = subprocess.check_output(["qemu-system-arm", "-help"], text=True)
    return ["-accel", "tcg,one-insn-per-tb=on"] if "one-insn-per-tb" in usage else ["-singlestep"]


def printed(core: str, image: Path) -> list[str]:
    """Run the image to its end. It prints a line for each piece."""
    run = subprocess.run([QEMU, core, image], stdout=subprocess.PIPE, text=True, check=False)
    if run.returncode != 0:
        raise SystemExit(f"{image} failed with status {run.returncode}:\n{run.stdout}")
    return run.stdout.splitlines()


@contextmanager
def log(core: str, image: Path, *options: str) -> Iterator[IO[bytes]]:
    with subprocess.Popen(
        [str(QEMU), core, str(image), *options],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        bufsize=1 << 20,
    ) as qemu:
        assert qemu.stderr
        yield qemu.stderr
        qemu.terminate()


def markers(starts: list[tuple[int, str]]) -> list[int]:
    return [next(at for at, name in starts if name == marker) for marker in ("bench_start", "bench_stop")]


def function_at(starts: list[tuple[int, str]], address: int) -> str:
    return starts[bisect(starts, address, key=lambda entry: entry[0]) - 1][1]


def trace(core: str, image: Path) -> dict[str, Piece]:
    """Follow the image through its pieces, one instruction at a time."""
    names, starts = printed(core, image), functions(image)
    code = disassemble(image) if core == "m4" else {}
    with log(core, image, *single_step_option(), "-d", "exec,nochain") as lines:
        addresses = (int(line.split(b"/", 2)[1], 16) for line in lines if b"/" in line)
        return {name: next_piece(addresses, starts, code) for name in names}


def blocks(lines: IO[bytes]) -> Iterator[tuple[int, int]]:
    """The address and the instructions of each straight run of code that QEMU enters.

    QEMU lists a run once, just before it first enters it, and marks each instruction with dashes.
    """
    known: dict[bytes, tuple[int, int]] = {}
    listed = 0
    for line in lines:
        if line.startswith(b"Trace"):
            if listed:
                known[line], listed = (int(line.split(b"/", 2)[1], 16), listed), 0
            yield known[line]
        elif line.startswith(b" ---- "):
            listed += 1
        elif line.startswith(b"OP:"):
            listed = 0


def count(core: str, image: Path) -> dict[str, Counter[str]]:
    """The instructions that `trace` finds, by function. This is many times faster, and has no cycles."""
    pieces: dict[str, Counter[str]] = {name: Counter() for name in printed(core, image)}
    starts = functions(image)
    start, stop = markers(starts)
    with log(core, image, "-d", "op,exec,nochain") as lines:
        entered = blocks(lines)
        for piece in pieces.values():
            inside = dropwhile(lambda block: block[0] != start, entered)
            for (address, size), times in Counter(takewhile(lambda block: block[0] != stop, inside)).items():
                piece[function_at(starts, address)] += size * times
            if not piece:
                raise SystemExit("the trace ended before the last piece")
    return pieces


def next_piece(
    addresses: Iterator[int], starts: list[tuple[int, str]], code: dict[int, Instruction]
) -> Piece:
    """Count from entering `bench_start` to entering `bench_stop`. With `code`, model the cycles too."""
    start, stop = markers(starts)
    if start not in addresses:
        raise SystemExit("the trace ended before the last piece")
    piece = Piece()
    for (address, following), times in Counter(
        pairwise([start, *iter(addresses.__next__, stop), stop])
    ).items():
        function = function_at(starts, address)
        piece.instructions[function] += times
        if instruction := code.get(address):
            refill = REFILL if following != address + instruction.size else 0
            piece.cycles[function] += times * (instruction.cycles + refill)
    return piece
