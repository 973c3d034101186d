"""QEMU has no RP2350, so this reads the Pico 2's UF2 as its boot ROM would.

The values are the RP2350's as the Pico SDK gives them, in boot/uf2.h, boot/picobin.h and its linker scripts.
"""

import struct
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2]))
from built import built_in, flashed  # noqa: E402

FLASH = range(0x1000_0000, 0x1000_0000 + 4096 * 1024)
SRAM = range(0x2000_0000, 0x2008_2000)
USB_VECTOR = 16 + 14


class Uf2(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        uf2 = flashed("pico2").read_bytes()
        cls.blocks = list(struct.iter_unpack("<8I476sI", uf2))
        cls.flash = b"".join(block[8][:256] for block in cls.blocks)
        cls.words = struct.unpack("<1024I", cls.flash[:4096])

    def test_blocks_are_consecutive_pages_of_the_secure_arm_family(self):
        self.assertLessEqual(len(self.flash), len(FLASH))
        for number, (*header, _, end) in enumerate(self.blocks):
            page = [FLASH.start + 256 * number, 256, number, len(self.blocks)]
            self.assertEqual(header, [0x0A324655, 0x9E5D5157, 0x2000, *page, 0xE48BFF59])
            self.assertEqual(end, 0x0AB16F30)

    def test_the_first_4_kib_hold_one_image_definition(self):
        self.assertEqual(self.words.count(0xFFFFDED3), 1)
        start = self.words.index(0xFFFFDED3)
        executable, secure, arm, rp2350 = 1, 2 << 4, 0 << 8, 1 << 12
        image_type = (executable | secure | arm | rp2350) << 16 | 1 << 8 | 0x42
        last_item, link_to_itself = 1 << 8 | 0xFF, 0
        self.assertEqual(
            self.words[start + 1 : start + 5], (image_type, last_item, link_to_itself, 0xAB123579)
        )

    def test_flash_begins_with_a_vector_table_for_this_memory_map(self):
        self.assertEqual(self.words[0], SRAM.stop)
        for handler in self.words[1], self.words[15], self.words[USB_VECTOR]:
            self.assertIn(handler, range(FLASH.start + 1, FLASH.start + len(self.flash), 2))

    def test_usb_has_its_own_handler(self):
        self.assertNotEqual(self.words[USB_VECTOR], self.words[USB_VECTOR + 1])

    def test_the_model_is_where_the_firmware_says_that_it_looks(self):
        address, room = struct.unpack_from("<2I", self.flash.partition(b"ATTNSCOPE_DEMO_MODEL")[2])
        self.assertEqual(address + room, FLASH.stop)
        self.assertTrue(self.flash[address - FLASH.start :].startswith(built_in("f16").read_bytes()))


if __name__ == "__main__":
    unittest.main()
