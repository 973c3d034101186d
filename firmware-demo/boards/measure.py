#!/usr/bin/env python3
"""Builds every board's firmware, and prints its flash, RAM and instructions a token.

It fails if the largest model would leave the stack too little. ATTNSCOPE_IMAGE names another text model.
It talks to the emulators in frames written from docs/formats.md alone, so it is a second client.
"""

import argparse
import os
import re
import struct
import subprocess
import sys
import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from built import HERE, SHARE, TARGET, Board, boards, built_in, flashed, install

sys.path.append(str(HERE.parents[1] / "benches/mcu"))
import gate  # noqa: E402

BASELINE = HERE / "baseline.json"
PICO = [str(HERE / "pico/emulator/run.js"), "--count"]
PROMPT = b"the dog scared the cat because it"
# What the runtime leaves below the model's RAM, and loses to aligning its parts.
MARGIN = 256 + 3 * 16
BEGIN, TIMING, GREET, PROMPT_FRAME, LEAVE = 2, 6, 128, 129, 130


def frame(kind: int, body: bytes = b"") -> bytes:
    content = struct.pack("<BBIH", 1, kind, 0, 0) + body
    blocks = (content + struct.pack("<I", zlib.crc32(content))).split(b"\0")
    return b"\0" + b"".join(bytes([len(block) + 1]) + block for block in blocks) + b"\0"


def read_through(port: IO[bytes], end: bytes) -> bytes:
    heard = b""
    while not heard.endswith(end):
        byte = port.read(1)
        if not byte:
            sys.exit(f"the board stopped while {end!r} was awaited")
        heard += byte
    return heard


def frames(port: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    """The kind and body of each frame that passes its CRC."""
    while True:
        stuffed, blocks = read_through(port, b"\0")[:-1], []
        while stuffed:
            blocks.append(stuffed[1 : stuffed[0]])
            stuffed = stuffed[stuffed[0] :]
        content = b"\0".join(blocks)
        if len(content) >= 12 and struct.pack("<I", zlib.crc32(content[:-4])) == content[-4:]:
            yield content[1], content[8:-4]


def converse(keyboard: IO[bytes], port: IO[bytes]) -> tuple[int, int]:
    """Runs the prompt in frames and in text. Gives instructions a token, and the stack's depth."""
    read_through(port, b"press Enter")
    keyboard.write(frame(GREET) + frame(PROMPT_FRAME, struct.pack("<HHH", 1, len(PROMPT), 0) + PROMPT))
    heard = frames(port)
    given = next(body[0] for kind, body in heard if kind == BEGIN and body[2:] == b"\1\0")
    tokens = micros = 0
    while tokens < given:
        count, took = next(struct.unpack("<HI", body) for kind, body in heard if kind == TIMING)
        tokens, micros = tokens + count, micros + took
    keyboard.write(frame(LEAVE) + b"\xff\r" + PROMPT + b"\r/stack\r")
    read_through(port, b"stack: at most ")
    # Under `-icount shift=0` or `--count`, an instruction takes a nanosecond of the board's time.
    return micros * 1000 // tokens, int(read_through(port, b" "))


def emulate(emulator: str, file: Path) -> tuple[int, int]:
    flags = ["-icount", "shift=0", "-serial", "stdio", "-display", "none", "-monitor", "none", "-kernel"]
    command = [*(PICO if emulator == "rp2040js" else emulator.split() + flags), str(file)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as board:
        assert board.stdin and board.stdout
        watchdog = threading.Timer(300, board.kill)
        watchdog.start()
        try:
            return converse(board.stdin, board.stdout)
        finally:
            watchdog.cancel()
            board.kill()


def elf_of(board: Board) -> Path:
    """The build that runs the built-in model."""
    if board.prebuilt_extension == "elf":
        return SHARE / f"firmware/{board.folder}-{board.build}.elf"
    return TARGET / board.target / "release" / board.folder


def sizes(elf: Path) -> tuple[int, int, int]:
    """The flash, the static RAM, and the RAM that is left for the model and the stack."""
    listing = subprocess.check_output(["arm-none-eabi-readelf", "--sections", "--wide", elf], text=True)
    flash = ram = 0
    for name, kind, size, flags in re.findall(r"\] (\.\S+) +(\w+) +\w+ \w+ (\w+) \w+ +(W?A)", listing):
        if not re.search("stack|heap|dummy", name):
            flash += int(size, 16) * (kind != "NOBITS")
            ram += int(size, 16) * (flags == "WA")
    symbols = subprocess.check_output(["arm-none-eabi-nm", elf], text=True)
    ends = {
        name: int(at, 16) for at, name in re.findall(r"^(\w+) . _stack_(start|end)$", symbols, re.MULTILINE)
    }
    return flash, ram, ends["start"] - ends["end"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    gate.add_options(parser, BASELINE)
    options = parser.parse_args()
    named = os.environ.get("ATTNSCOPE_IMAGE")
    if named and (options.check or options.update):
        parser.error("the baseline is for the built-in model; unset ATTNSCOPE_IMAGE")
    install()

    print("| board | flash: firmware | flash: model | RAM: static | RAM: stack | instructions a token |")
    print("| --- | --- | --- | --- | --- | --- |")
    figures, rooms, stacks = {}, {}, {}
    for name, board in boards().items():
        image = Path(named) if named else built_in(board.store)
        (firmware, static, free), model = sizes(elf_of(board)), image.stat().st_size
        figures[name] = {"bytes": {"firmware": firmware, "model": model, "static RAM": static}}
        rooms[name] = free - MARGIN - int(board.model_ram)
        file, measured = flashed(name, image), "not run | not run"
        if board.emulator:
            instructions, stacks[name] = emulate(board.emulator, file)
            measured = f"{stacks[name]:,} | {round(instructions, -3):,}"
            figures[name]["bytes"]["stack"] = stacks[name]
            figures[name]["instructions"] = {"a token": instructions}
        print(f"| {name} | {firmware:,} | {model:,} | {static:,} | {measured} |", flush=True)

    # The firmware counts on this when it gives a model its RAM. A board that has not run gets the deepest.
    for name, room in rooms.items():
        if (stack := stacks.get(name, max(stacks.values()))) > room:
            sys.exit(f"{name}: the stack takes {stack} bytes, and the largest model would leave it {room}")
    print(f"\nBeside the largest model, the stack has at least {min(rooms.values()):,} bytes.")
    if not named:
        gate.conclude(figures, BASELINE, options)


if __name__ == "__main__":
    main()
