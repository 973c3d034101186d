"""QEMU before 8.2.7 and 9.1 signals a received byte on interrupt 34, and later ones on 33.

One QEMU cannot show both, so this asks its monitor which interrupts the image has enabled.
"""

import subprocess
import sys
import threading
import unittest
from pathlib import Path

BOARDS = Path(__file__).resolve().parents[2]
sys.path.append(str(BOARDS))
from built import flashed  # noqa: E402
from measure import read_through  # noqa: E402

ENABLED_FROM_32 = b"e000e104"
TO_MONITOR = b"\x01c"


class Interrupts(unittest.TestCase):
    def test_both_of_the_uarts_lines_are_served(self):
        elf = flashed("an547")
        command = ["qemu-system-arm", "-M", "mps3-an547", "-nographic", "-kernel", elf]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as qemu:
            watchdog = threading.Timer(120, qemu.kill)
            watchdog.start()
            read_through(qemu.stdout, b"press Enter")
            qemu.stdin.write(TO_MONITOR + b"x/1wx 0x" + ENABLED_FROM_32 + b"\n")
            read_through(qemu.stdout, ENABLED_FROM_32 + b": ")
            enabled = int(read_through(qemu.stdout, b"\n"), 16)
            watchdog.cancel()
            qemu.kill()
        self.assertEqual(enabled, 1 << (33 - 32) | 1 << (34 - 32))


if __name__ == "__main__":
    unittest.main()
