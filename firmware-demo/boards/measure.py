#!/usr/bin/env python3
"""Builds every board's image, and prints its flash, RAM and instructions a token.

It fails if the firmware takes more than is set aside for it. ATTNSCOPE_IMAGE names another model, by its
full path. It talks to the emulators in frames written from docs/formats.md alone, so it is a second client.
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

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parents[1] / "benches/mcu"))
import gate  # noqa: E402

BASELINE = HERE / "baseline.json"
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", HERE / "target"))
PICO = [str(HERE / "pico/emulator/run.js"), "--count"]
PROMPT = b"the dog scared the cat because it"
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


def emulate(emulator: str, elf: Path) -> tuple[int, int]:
    flags = ["-icount", "shift=0", "-serial", "stdio", "-display", "none", "-monitor", "none", "-kernel"]
    command = [*(PICO if emulator == "rp2040js" else emulator.split() + flags), str(elf)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as board:
        assert board.stdin and board.stdout
        watchdog = threading.Timer(300, board.kill)
        watchdog.start()
        try:
            return converse(board.stdin, board.stdout)
        finally:
            watchdog.cancel()
            board.kill()


def symbol_size(elf: Path, name: str) -> int:
    symbols = subprocess.check_output(["arm-none-eabi-nm", "--print-size", elf], text=True)
    return int(re.findall(rf"^\w+ (\w+) . .*{name}", symbols, re.MULTILINE)[0], 16)


def sizes(elf: Path) -> tuple[int, int, int]:
    """The flash besides the model, the model, and the static RAM besides any copy of the model."""
    listing = subprocess.check_output(["arm-none-eabi-readelf", "--sections", "--wide", elf], text=True)
    flash = ram = 0
    for name, kind, size, flags in re.findall(r"\] (\.\S+) +(\w+) +\w+ \w+ (\w+) \w+ +(W?A)", listing):
        if not re.search("stack|heap|dummy", name):
            flash += int(size, 16) * (kind != "NOBITS")
            ram += int(size, 16) * (flags == "WA")
    model = symbol_size(elf, "ATTNSCOPE_DEMO_MODEL")
    has_copy = ram > model and symbol_size(elf, "IMAGE_IN_RAM") >= model
    return flash - model, model, ram - model * has_copy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    gate.add_options(parser, BASELINE)
    options = parser.parse_args()
    built_in = not os.environ.get("ATTNSCOPE_IMAGE")
    if not built_in and (options.check or options.update):
        parser.error("the baseline is for the built-in model; unset ATTNSCOPE_IMAGE")
    cargo = ["--quiet", "--release", "--locked"]
    table = subprocess.check_output(
        ["cargo", "run", "--quiet", "--example", "rows"], cwd=HERE / "table", text=True
    )

    print("| board | flash: firmware | flash: model | RAM: static | RAM: stack | instructions a token |")
    print("| --- | --- | --- | --- | --- | --- |")
    figures, limits = {}, []
    for folder, target, flash_limit, ram_limit, emulator in (row.split("\t") for row in table.splitlines()):
        subprocess.run(["cargo", "build", *cargo], cwd=HERE / folder, check=True)
        elf = TARGET / target / "release" / folder
        firmware, model, static = sizes(elf)
        figures[folder] = {"bytes": {"firmware": firmware, "model": model, "static RAM": static}}
        limits.append((f"{folder}: flash besides the model", firmware, int(flash_limit)))
        measured = "not run | not run"
        if emulator:
            instructions, stack = emulate(emulator, elf)
            measured = f"{stack:,} | {round(instructions, -3):,}"
            figures[folder]["bytes"]["stack"] = stack
            figures[folder]["instructions"] = {"a token": instructions}
            besides = static + stack - symbol_size(elf, "ARENA")
            limits.append((f"{folder}: RAM besides the arena", besides, int(ram_limit)))
        print(f"| {folder} | {firmware:,} | {model:,} | {static:,} | {measured} |", flush=True)

    # `attnscope pack` counts on these limits when it says that a model fits.
    if over := [f"{what} is {used} bytes, over {limit}" for what, used, limit in limits if used > limit]:
        sys.exit("\n".join(over))
    if built_in:
        print()
        gate.conclude(figures, BASELINE, options)


if __name__ == "__main__":
    main()
