"""The page follows the records, and a benchmark's printed table becomes one."""

import contextlib
import io
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
import page  # noqa: E402

TABLE = "| other | a |\n| --- | ---: |\n| x | 1 |\n\n| MiniLM, tokens | ms |\n| --- | ---: |\n| 16 |   2.5 |"


class Page(unittest.TestCase):
    def setUp(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name in ("PAGE", "RECORDS"):
            copy = Path(shutil.copy(getattr(page, name), folder))
            self.enterContext(mock.patch.object(page, name, copy))
        self.enterContext(contextlib.redirect_stdout(io.StringIO()))
        self.run_with()

    def run_with(self, *arguments):
        with mock.patch("sys.argv", ["page.py", *arguments]):
            page.main()

    def test_a_figure_that_is_edited_by_hand_fails_the_check(self):
        self.run_with("--check")
        page.PAGE.write_text(page.PAGE.read_text().replace("| 53,727 |", "| 53,728 |"))
        with self.assertRaisesRegex(SystemExit, "benchmarks.md differs"):
            self.run_with("--check")

    def test_a_table_without_its_marker_fails(self):
        page.PAGE.write_text(page.PAGE.read_text().replace("<!-- table: board -->", ""))
        with self.assertRaisesRegex(SystemExit, "'board'"):
            self.run_with("--check")

    def test_a_printed_table_is_recorded_beside_other_processors(self):
        self.run_with("--record", "a Z80", sys.executable, "-c", f"print({TABLE!r})")
        written = page.PAGE.read_text()
        self.assertIn("On a Z80:\n\n| MiniLM, tokens | ms |\n| --- | ---: |\n| 16 | 2.5 |\n", written)
        self.assertGreater(written.count("| MiniLM, tokens |"), 1)
        self.run_with("--check")

    def test_a_benchmark_that_fails_records_nothing(self):
        with self.assertRaisesRegex(SystemExit, "nothing is recorded"):
            self.run_with("--record", "a Z80", sys.executable, "-c", f"print({TABLE!r}); exit(1)")
        self.assertNotIn("Z80", page.RECORDS.read_text())


if __name__ == "__main__":
    unittest.main()
