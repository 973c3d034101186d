//! Prints the ESP32-C3's flash up to its model: Espressif's boot loader, a partition table, and the
//! firmware in an ELF. `espflash` makes all three, just as when it flashes that ELF.

use std::error::Error;
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use attnscope_boards::{ESP32_C3, ESP32_C3_RESERVED, Firmware};
use espflash::flasher::{FlashData, FlashFrequency, FlashSettings, FlashSize};
use espflash::image_format::idf::IdfBootloaderFormat;
use espflash::target::{Chip, XtalFrequency};

/// Where the boot loader looks for the table.
const TABLE: u32 = 0x8000;
const PROGRAM: usize = 0x1_0000;
const FIRMWARE: &Firmware = &ESP32_C3.firmware[0];
const MODEL: usize = ESP32_C3_RESERVED + FIRMWARE.flash;

fn main() -> Result<(), Box<dyn Error>> {
    let elf = PathBuf::from(env::args_os().nth(1).ok_or("usage: esp32c3-image ELF >FILE.bin")?);
    let (program_size, model_size) = (MODEL - PROGRAM, ESP32_C3.model_flash(FIRMWARE));
    let partitions = format!(
        "factory, app, factory, {PROGRAM:#x}, {program_size:#x},\n\
         model, data, undefined, {MODEL:#x}, {model_size:#x},\n"
    );
    // espflash reads a table only from a file.
    let table = elf.with_extension(format!("{}.csv", std::process::id()));
    fs::write(&table, partitions)?;

    let settings = FlashSettings::new(None, Some(FlashSize::_4Mb), Some(FlashFrequency::_80Mhz));
    let chip = FlashData::new(settings, 0, None, Chip::Esp32c3, XtalFrequency::_40Mhz);
    let elf = fs::read(&elf)?;
    let image = IdfBootloaderFormat::new(&elf, &chip, Some(&table), None, Some(TABLE), None);
    fs::remove_file(&table)?;

    let mut flash = Vec::new();
    for segment in image?.flash_segments() {
        flash.resize(segment.addr as usize, 0xff);
        flash.extend(segment.data());
    }
    let mut out = io::stdout().lock();
    out.write_all(&flash)?;
    Ok(out.flush()?)
}
