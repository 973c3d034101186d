"""Follows an image through QEMU one instruction at a time, and prices each on a Cortex-M4."""

import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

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
    function: str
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
    command = ["arm-none-eabi-objdump", "--disassemble", "--demangle", str(image)]
    code, function = {}, ""
    for line in subprocess.check_output(command, text=True).splitlines():
        address, _, rest = line.partition(":\t")
        if line.endswith(">:"):
            function = line.partition("<")[2][:-2]
        elif rest:
            encoding, mnemonic, operands, *_ = *rest.split("\t"), "", ""
            size = len(encoding.replace(" ", "")) // 2
            code[int(address, 16)] = Instruction(function, size, price(mnemonic, operands))
    return code


def single_step_option() -> list[str]:
    """QEMU 8.1 renamed it."""
    usage = subprocess.check_output(["qemu-system-arm", "-help"], text=True)
    return ["-accel", "tcg,one-insn-per-tb=on"] if "one-insn-per-tb" in usage else ["-singlestep"]


def trace(core: str, image: Path) -> dict[str, Piece]:
    """Run the image, and return its pieces under the names that it prints."""
    code = disassemble(image)
    log = image.with_suffix(".trace")
    command = [str(QEMU), core, str(image), *single_step_option()]
    command += ["-d", "exec,nochain", "-D", str(log)]
    try:
        run = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if run.returncode != 0:
            raise SystemExit(f"{image} failed with status {run.returncode}:\n{run.stdout}")
        with log.open() as lines:
            addresses = [int(line.split("/", 2)[1], 16) for line in lines if "/" in line]
    finally:
        log.unlink(missing_ok=True)

    return dict(zip(run.stdout.splitlines(), split(addresses, code), strict=True))


def split(addresses: list[int], code: dict[int, Instruction]) -> Iterator[Piece]:
    """Cut a trace into pieces, each from entering `bench_start` to entering `bench_stop`."""
    start, stop = (
        min(address for address, instruction in code.items() if instruction.function == marker)
        for marker in ("bench_start", "bench_stop")
    )
    last = 0
    for _ in range(addresses.count(start)):
        first = addresses.index(start, last)
        last = addresses.index(stop, first)
        piece = Piece()
        for (address, following), times in Counter(pairwise(addresses[first : last + 1])).items():
            instruction = code[address]
            refill = REFILL if following != address + instruction.size else 0
            piece.instructions[instruction.function] += times
            piece.cycles[instruction.function] += times * (instruction.cycles + refill)
        yield piece
