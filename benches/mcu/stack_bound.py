"""The most stack that a Cortex-M image can take, read from its instructions.

A call through a pointer may reach any function whose address the image holds. Nothing in the library
calls itself, so a chain of calls has each function once.
"""

import re
import struct
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from tracing import words


@dataclass
class Function:
    frame: int = 0
    calls: set[int] = field(default_factory=set)
    calls_pointers: bool = False


def objdump(*arguments: object) -> str:
    return subprocess.check_output(["arm-none-eabi-objdump", *map(str, arguments)], text=True)


def pushed(mnemonic: str, operands: str) -> int:
    """The bytes by which an instruction lowers the stack pointer."""
    if mnemonic.startswith(("push", "vpush")) or (
        mnemonic.startswith("stmdb") and operands.startswith("sp!")
    ):
        return 4 * words(operands.partition("{")[2].partition("}")[0])
    lowered = re.match(r"sp, (?:sp, )?#(\d+)", operands) if mnemonic.startswith("sub") else None
    found = lowered or re.search(r"\[sp, #-(\d+)\]!", operands)
    return int(found[1]) if found else 0


def read(image: Path) -> tuple[dict[int, Function], set[int]]:
    """Each function by its address, and the addresses that the code or the data hold."""
    functions: dict[int, Function] = {}
    held: set[int] = set()
    halves, function = set(), Function()
    for line in objdump("--disassemble", "--no-show-raw-insn", image).splitlines():
        if start := re.match(r"([0-9a-f]+) <", line):
            function = functions.setdefault(int(start[1], 16), Function())
            continue
        _, mnemonic, operands, *_ = *line.split("\t"), "", ""
        function.frame += pushed(mnemonic, operands)
        if mnemonic.startswith("b") and (target := re.fullmatch(r"([0-9a-f]+) <[^+]*>", operands)):
            function.calls.add(int(target[1], 16))
        function.calls_pointers |= mnemonic.startswith(("blx", "bx")) and operands != "lr"
        if half := re.match(r"(\w+), #(\d+)", operands) if mnemonic.startswith(("movw", "movt")) else None:
            # These images are small enough that the low half of an address tells it.
            halves.add(int(half[2]))
    for dump in re.findall(
        r"^ [0-9a-f]+ ((?:[0-9a-f]{8} )+)", objdump("-s", "-j.text", "-j.rodata", image), re.M
    ):
        held |= {word for (word,) in struct.iter_unpack("<I", bytes.fromhex(dump))}
    return functions, {at for at in functions if at | 1 in held or (at | 1) & 0xFFFF in halves}


def deepest(image: Path) -> int:
    functions, pointed_at = read(image)

    def below(address: int, chain: frozenset[int]) -> int:
        function, chain = functions[address], chain | {address}
        callees = (function.calls | (pointed_at if function.calls_pointers else set())) - chain
        return function.frame + max((below(callee, chain) for callee in callees), default=0)

    entry = re.findall(r"start address 0x(\w+)", objdump("-f", image))[0]
    return below(int(entry, 16) & ~1, frozenset())
