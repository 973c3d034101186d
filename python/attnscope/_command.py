"""Finds the `attnscope` command and runs it."""

import errno
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

FilePath = str | os.PathLike[str]
Flag = bool | int | float | FilePath | Sequence[str] | None

NAME = "attnscope.exe" if sys.platform == "win32" else "attnscope"
_TOO_LONG_FOR_WINDOWS = 206


class Error(Exception):
    """attnscope refused the input, or failed. The message says why."""


def locate() -> Path:
    """The command that came with this module. One from the PATH could be of another version."""
    if named := os.environ.get("ATTNSCOPE_COMMAND"):
        return Path(named)
    packages = Path(__file__).parent.parent
    # `pip install --target` moves the command to here, and does not correct its record.
    places = [packages / folder / NAME for folder in ("bin", "Scripts")]
    for installed in metadata.distributions(name="attnscope", path=[str(packages)]):
        places += [Path(file.locate()) for file in installed.files or [] if file.name == NAME]
    for place in places:
        if place.is_file():
            return place.resolve()
    raise Error("this module was installed without the attnscope command; set ATTNSCOPE_COMMAND to its path")


def _spell(name: str, value: Flag) -> list[str]:
    flag = "--" + name.replace("_", "-")
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    items = list(value) if isinstance(value, list | tuple) else [value]
    if name in ("ablate", "split") and not all(isinstance(item, str) for item in items):
        raise TypeError(f'give a head of {name} as a string, such as "6.10": as a number, that equals 6.1')
    words = [os.fspath(item) if isinstance(item, os.PathLike) else str(item) for item in items]
    if name == "ignore":
        return [f"{flag}={word}" for word in words]
    return [f"{flag}={','.join(words)}"] if words else []


def call(verb: str, operand: FilePath | None, flags: Mapping[str, Flag], folder: Path | None = None) -> str:
    """What the command prints. Its notes become warnings, and neither they nor errors name our `folder`."""
    arguments = [str(locate()), verb, *(word for flag in flags.items() for word in _spell(*flag))]
    if operand is not None:
        arguments += ["--", os.fspath(operand)]
    try:
        done = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except OSError as error:
        if error.errno == errno.E2BIG or getattr(error, "winerror", None) == _TOO_LONG_FOR_WINDOWS:
            longest = max(len(os.fsencode(argument)) for argument in arguments)
            raise Error(f"a text of {longest} bytes is too long for the command; shorten it") from error
        raise Error(f"cannot run {arguments[0]}: {error.strerror}") from error
    result, said = (text.decode(errors="replace") for text in (done.stdout, done.stderr))
    if folder:
        said = said.replace(f"{folder}{os.sep}", "")
    notes, *failure = re.split("^error: ", said, maxsplit=1, flags=re.MULTILINE)
    if done.returncode != 0 and not failure:
        raise Error(f"the attnscope command ended with status {done.returncode}\n{said}".strip())
    for note in notes.splitlines():
        warnings.warn(note.removeprefix("note: "), stacklevel=3)
    if failure:
        # What follows a mistake in the flags is advice for a shell.
        raise Error(re.split("\n+(?:  tip: to pass|Usage:|For more information)", failure[0])[0].strip())
    return result


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder for the files that pass between this module and the command."""
    with tempfile.TemporaryDirectory(prefix="attnscope-") as folder:
        yield Path(folder)
