"""The gate passes what a compiler update may do, and fails on the rest."""

import argparse
import contextlib
import io
import json
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
import gate  # noqa: E402

M0 = {"m0": {"s": {"flash": 5000}}}


def m4(**columns):
    return {"m4": {"s": columns}}


class Gate(unittest.TestCase):
    def setUp(self):
        self.baseline = Path(self.enterContext(tempfile.TemporaryDirectory())) / "baseline.json"
        self.baseline.write_text(json.dumps(M0 | m4(flash=1000, stack=200)))
        self.printed = self.enterContext(contextlib.redirect_stdout(io.StringIO()))
        self.run_script = self.enterContext(mock.patch("subprocess.run"))

    def conclude(self, figures, *flags, whole=False):
        parser = argparse.ArgumentParser()
        gate.add_options(parser, self.baseline)
        gate.conclude(figures, self.baseline, parser.parse_args(flags), whole)

    def test_five_percent_passes_and_one_more_byte_fails(self):
        self.conclude(m4(flash=1050, stack=100), "--check")
        self.assertIn("+5.0% (m4, s, flash)", self.printed.getvalue())
        with self.assertRaisesRegex(SystemExit, "m4, s, flash grew from 1,000 to 1,051"):
            self.conclude(m4(flash=1051, stack=100), "--check")

    def test_a_count_that_is_new_or_gone_or_zero_fails(self):
        for figures, whole, message in [
            (m4(flash=1000, stack=200, heap=1), False, "heap has no baseline"),
            (m4(flash=1000), False, "stack was not measured"),
            (m4(flash=0, stack=200), False, "flash was not measured"),
            (m4(flash=1000, stack=200), True, "m0, s, flash was not measured"),
        ]:
            with self.assertRaisesRegex(SystemExit, message):
                self.conclude(figures, "--check", whole=whole)

    def test_an_update_records_what_was_measured_and_keeps_the_rest(self):
        self.conclude(m4(flash=2000), "--update")
        self.assertEqual(json.loads(self.baseline.read_text()), M0 | m4(flash=2000))
        self.assertIn(gate.PAGE_SCRIPT, self.run_script.call_args.args[0])


if __name__ == "__main__":
    unittest.main()
