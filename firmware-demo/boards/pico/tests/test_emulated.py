"""The Pico's UF2 in rp2040js, through its USB port, and the emulator's script on other programs."""

import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))
from built import SHARE, flashed  # noqa: E402

RUN = SHARE / "emulator/run.js"

# It runs from RAM, and prints a digit on UART0 for each of the boot ROM's answers.
ROM_CALLS = """
#include <stdint.h>
#define ROM(address) (*(volatile uint16_t *)(address))
static void *find(char a, char b) {
  return ((void *(*)(uint32_t, uint32_t))(uint32_t)ROM(0x18))(ROM(0x14), a | b << 8);
}
static void print(int digit) { *(volatile uint32_t *)0x40034000 = '0' + digit; }
__attribute__((section(".text.startup"))) void start(void) {
  void **singles = find('S', 'F'), **doubles = find('S', 'D');
  float product = ((float (*)(float, float))singles[2])(2.5f, -3.0f);
  print(-((int (*)(float))singles[7])(product));
  print(((int (*)(double))doubles[7])(((double (*)(double))doubles[6])(49.0)));
  print(((int (*)(uint32_t))find('P', '3'))(0xf0000001));
  __asm__(ENDING);
}
"""


def run(*arguments, typed=b""):
    return subprocess.run([RUN, *arguments], input=typed, capture_output=True, timeout=300)


class Emulated(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.uf2 = flashed("pico")

    def setUp(self):
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_the_uf2_boots_has_a_serial_number_and_loses_none_of_a_long_paste(self):
        ran = run("--seconds", "0.5", self.uf2, typed=b"x" * 5000 + b"\r/head 9.9\r")
        self.assertEqual(ran.returncode, 0, ran.stderr)
        self.assertIn(b'1209:0001, product "attnscope Pico", serial number "E660123456789ABC"', ran.stderr)
        self.assertIn(b"the text has 5000 bytes", ran.stdout)
        self.assertIn(b"the heads run from", ran.stdout)

    def test_the_firmware_alone_tells_a_monitor_that_it_has_no_model(self):
        ran = run("--seconds", "1.5", SHARE / "firmware/pico-all.elf")
        self.assertIn(b"error: there is no model in flash", ran.stdout)

    def test_what_a_pico_would_not_start_is_refused(self):
        good = self.uf2.read_bytes()
        rp2040, rp2350 = struct.pack("<I", 0xE48BFF56), struct.pack("<I", 0xE48BFF59)
        for contents, phrase in [
            (good[:40] + bytes([good[40] ^ 1]) + good[41:], b"second-stage boot loader"),
            (good.replace(rp2040, rp2350), b"another chip"),
            (good[:1024], b"cut short"),
            (b"text", b"neither an ELF nor a UF2"),
        ]:
            (self.scratch / "bad").write_bytes(contents)
            ran = run("--seconds", "0.1", self.scratch / "bad")
            self.assertEqual(ran.returncode, 1)
            self.assertIn(phrase, ran.stderr)

    def test_the_boot_roms_functions_answer_and_a_breakpoint_or_a_fault_ends_the_program(self):
        for ending, status in [("bkpt 0", 0), ("udf 0", 1)]:
            elf = self.scratch / "rom.elf"
            flags = ["-mcpu=cortex-m0plus", "-O1", "-nostdlib", "-Wl,-Ttext=0x20000000,-N,-estart"]
            compiler = ["arm-none-eabi-gcc", *flags, f'-DENDING="{ending}"', "-xc", "-", "-o", elf]
            subprocess.run(compiler, input=ROM_CALLS.encode(), check=True, capture_output=True)
            ran = run("--uart", "--seconds", "1", elf)
            self.assertEqual((ran.stdout, ran.returncode), (b"875", status), ran.stderr)


if __name__ == "__main__":
    unittest.main()
