"""The table of boards, and the files that `attnscope` writes for them, for scripts and tests."""

import functools
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", HERE / "target")).resolve()
# Laid out as an installation is, which has no need of cargo.
PREFIX = TARGET / "installed"
SHARE = PREFIX / "share/attnscope"


class Board(NamedTuple):
    """A line of the table's example `rows`."""

    folder: str
    target: str
    model_ram: str
    prebuilt_extension: str
    extension: str
    builds: str
    store: str
    build: str
    emulator: str


@functools.cache
def boards() -> dict[str, Board]:
    rows = subprocess.check_output(
        ["cargo", "run", "--quiet", "--example", "rows"], cwd=HERE / "table", text=True
    )
    return {board.folder: board for board in (Board(*row.split("\t")) for row in rows.splitlines())}


def install() -> None:
    """Builds all firmware and the command, unless ATTNSCOPE_COMMAND names that, and installs them."""
    subprocess.run([HERE / "collect", SHARE], check=True)
    command = os.environ.get("ATTNSCOPE_COMMAND")
    if not command:
        subprocess.run(["cargo", "test", "--quiet", "--locked", "--no-run"], cwd=ROOT, check=True)
    built = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/attnscope"
    (PREFIX / "bin").mkdir(exist_ok=True)
    subprocess.run(["install", command or built, PREFIX / "bin/attnscope"], check=True)


def attnscope(*arguments: str | Path) -> None:
    subprocess.run([PREFIX / "bin/attnscope", *arguments], check=True, stdout=subprocess.DEVNULL)


@functools.cache
def built_in(store: str) -> Path:
    """The flash image of the built-in model."""
    image = PREFIX / f"builtin-{store}.img"
    attnscope("pack", "--model", "builtin", "--store", store, "-o", image)
    return image


def flashed(name: str, image: Path | None = None) -> Path:
    """The file that flashes a board with `image`, or with its built-in model. Call `install` first."""
    board = boards()[name]
    file = PREFIX / f"{name}.{board.extension}"
    attnscope("convert", image or built_in(board.store), "--board", name, "-o", file)
    return file
