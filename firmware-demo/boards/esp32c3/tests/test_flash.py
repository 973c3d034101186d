"""QEMU has no ESP32-C3, so this reads its file as the boot ROM and ESP-IDF's boot loader would."""

import functools
import hashlib
import operator
import struct
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))
from built import built_in, flashed  # noqa: E402

PAGE = 64 * 1024
DATA_BUS, CODE_BUS, BUS_SIZE = 0x3C00_0000, 0x4200_0000, 128 * PAGE
ESP32_C3, FOUR_MIB_AT_80_MHZ = 5, 0x2F


class Flash(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.flash = flashed("esp32c3").read_bytes()
        cls.program, cls.model = struct.iter_unpack("<2sBBII16sI", cls.flash[0x8000:0x8040])

    def segments(self, start):
        """Checks the image at `start`. Gives each segment's address, offset and size, and its end."""
        magic, count, _, settings, chip = struct.unpack_from("<4B8xH", self.flash, start)
        self.assertEqual((magic, settings, chip), (0xE9, FOUR_MIB_AT_80_MHZ, ESP32_C3))
        segments, at, checksum = [], start + 24, 0xEF
        for _ in range(count):
            address, size = struct.unpack_from("<2I", self.flash, at)
            segments.append((address, at + 8, size))
            at += 8 + size
            checksum = functools.reduce(operator.xor, self.flash[at - size : at], checksum)
        end = at // 16 * 16 + 16
        self.assertEqual(self.flash[end - 1], checksum)
        self.assertEqual(self.flash[end : end + 32], hashlib.sha256(self.flash[start:end]).digest())
        return segments, end + 32

    def test_the_boot_loader_the_table_and_the_program_are_whole_and_apart(self):
        self.assertLess(self.segments(0)[1], 0x8000)
        self.assertEqual(self.flash[0x8050:0x8060], hashlib.md5(self.flash[0x8000:0x8040]).digest())
        magic, kind, subtype, offset, size, *_ = self.program
        self.assertEqual((magic, kind, subtype, offset + size), (b"\xaa\x50", 0, 0, self.model[3]))
        self.assertLessEqual(self.segments(offset)[1], offset + size)

    def test_the_model_fills_the_rest_and_is_mapped_clear_of_the_program(self):
        _, _, _, offset, size, *_ = self.model
        self.assertEqual((offset + size, offset % PAGE), (4 << 20, 0))
        self.assertEqual(self.flash[offset:], built_in("int8").read_bytes())
        model, room = struct.unpack_from("<2I", self.flash.partition(b"ATTNSCOPE_DEMO_MODEL")[2])
        self.assertEqual(room, size)
        segments, _ = self.segments(self.program[3])
        mapped = [one for one in segments if one[0] // BUS_SIZE * BUS_SIZE in (DATA_BUS, CODE_BUS)]
        self.assertEqual(len(mapped), 2)
        for address, start, length in mapped:
            self.assertEqual(address % PAGE, start % PAGE)
            self.assertLessEqual(address % BUS_SIZE + length, model - DATA_BUS)


if __name__ == "__main__":
    unittest.main()
