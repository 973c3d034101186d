//! Puts the model's flash on the data bus. The boot loader maps only the program itself.

use attnscope_boards::{ESP32_C3, ESP32_C3_RESERVED, Firmware};

/// The MMU has a word for each page of a bus, which holds the number of a page of flash.
const TABLE: *mut u32 = 0x600c_5000 as _;
const ENTRIES: usize = 128;
const PAGE: usize = 64 * 1024;
const DATA_BUS: usize = 0x3c00_0000;

const FIRMWARE: &Firmware = &ESP32_C3.firmware[0];
const ADDRESS: usize = ESP32_C3.model_address(FIRMWARE) as usize;
const OFFSET: usize = ESP32_C3_RESERVED + FIRMWARE.flash;
const BYTES: usize = ESP32_C3.model_flash(FIRMWARE);
const FIRST_ENTRY: usize = (ADDRESS - DATA_BUS) / PAGE;

// Code and data share the table. The program has its first entries, and the boot loader its last.
const _: () = assert!(FIRST_ENTRY > OFFSET / PAGE && FIRST_ENTRY + BYTES / PAGE < ENTRIES);
const _: () = assert!((ADDRESS | OFFSET | BYTES).is_multiple_of(PAGE));

unsafe extern "C" {
    /// In the chip's ROM.
    fn Cache_Invalidate_Addr(address: u32, bytes: u32) -> i32;
}

pub fn map_model() {
    for page in 0..BYTES / PAGE {
        // SAFETY: These entries are in the table, and nothing has been read through them. The cache
        // may still hold what the boot loader read at the same addresses, which is dropped.
        unsafe {
            TABLE.add(FIRST_ENTRY + page).write_volatile((OFFSET / PAGE + page) as u32);
            Cache_Invalidate_Addr((ADDRESS + page * PAGE) as u32, PAGE as u32);
        }
    }
}
