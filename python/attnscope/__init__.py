"""Explore a transformer's attention, and put a small one on a microcontroller.

Each function runs the `attnscope` command that was installed with this module. A keyword that a function does
not list is a flag of that command: `hide_special=True` is `--hide-special`, and `layer=6` is `--layer 6`.
"""

from ._command import Error
from ._networks import Converted, OutOfRangeError, convert, run
from ._page import Page
from ._show import show
from ._why import why

__all__ = ["Converted", "Error", "OutOfRangeError", "Page", "convert", "run", "show", "why"]
