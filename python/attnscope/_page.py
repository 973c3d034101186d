"""The exported page, in a notebook or in a file."""

import sys
from pathlib import Path
from typing import Any

from ._command import FilePath


def _ipython() -> Any:
    """IPython's shell, if this program runs in one."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


class Page:
    """Every head as one web page, which needs nothing but itself."""

    def __init__(self, html: str) -> None:
        self.html = html
        self._shown_in: int | None = None

    def save(self, path: FilePath) -> None:
        """Writes the page as a file that opens in any browser."""
        if Path(path).suffix.lower() not in (".html", ".htm"):
            raise ValueError(f"{path} must end in .html")
        Path(path).write_bytes(self.html.encode())

    def __repr__(self) -> str:
        return "<a page of attention: a trusted notebook draws it, and .save('page.html') writes it>"

    def _repr_html_(self) -> str:
        return self.html

    def _ipython_display_(self) -> None:
        # A cell that ends in `show(...)` would have the page twice: from the call, and as the cell's value.
        cell = _ipython().execution_count
        if self._shown_in != cell:
            self._shown_in = cell
            display = sys.modules["IPython.display"].display
            display({"text/html": self.html, "text/plain": repr(self)}, raw=True)


def present(html: str) -> Page:
    """A notebook shows the page at once, so that a loop shows each of its pages."""
    page = Page(html)
    if hasattr(_ipython(), "kernel"):
        page._ipython_display_()
    return page
