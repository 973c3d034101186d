"""Finding the command, spelling its flags, and passing on what it says."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import weights

import attnscope
from attnscope import Error, show
from attnscope._command import NAME, locate


def test_a_mistaken_keyword_is_named_without_advice_for_a_shell():
    with pytest.raises(Error, match="(?s)'--hide-specials'.*'--hide-special'") as caught:
        show("builtin", "the dog", hide_specials=True)
    assert "Usage" not in str(caught.value) and "--help" not in str(caught.value)


def test_a_text_that_no_command_line_holds_is_called_too_long():
    with pytest.raises(Error, match="a text of 4000000 bytes is too long"):
        show("builtin", "dog " * 1_000_000)


def test_a_head_is_not_a_number():
    with pytest.raises(TypeError, match="6.10"):
        show("builtin", "the dog", ablate=1.10)


def test_a_note_is_a_warning_at_the_callers_line():
    with pytest.warns(UserWarning, match="^6 of 6 rows of the attention do not sum to 1") as caught:
        show(weights(2, 3, 3) / 2)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_command_that_is_missing_or_dies_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setenv("ATTNSCOPE_COMMAND", str(tmp_path / "gone"))
    with pytest.raises(Error, match="cannot run .*gone: No such file"):
        show("builtin", "the dog")
    monkeypatch.setenv("ATTNSCOPE_COMMAND", shutil.which("false"))
    with pytest.raises(Error, match="ended with status 1"):
        show("builtin", "the dog")


@pytest.mark.parametrize("packages", ["lib/site-packages", "."])
def test_the_command_is_found_where_pip_puts_it(tmp_path, packages):
    """In an environment, by its record; after `--target`, beside the package."""
    shutil.copytree(Path(attnscope.__file__).parent, tmp_path / packages / "attnscope")
    (tmp_path / packages / "attnscope-1.dist-info").mkdir()
    (tmp_path / packages / "attnscope-1.dist-info/RECORD").write_text(f"../../bin/{NAME},,\n")
    variables = os.environ | {"PYTHONPATH": str(tmp_path / packages), "ATTNSCOPE_COMMAND": ""}

    def module(*arguments):
        command = [sys.executable, "-m", "attnscope", *arguments]
        return subprocess.run(command, env=variables, cwd="/", capture_output=True, text=True)

    assert "installed without the attnscope command" in module("--version").stderr
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / NAME).symlink_to(locate())
    assert module("--version").stdout.startswith("attnscope ")
    assert module("--no-such-flag").returncode == 2
