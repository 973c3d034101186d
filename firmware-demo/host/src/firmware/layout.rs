//! The bytes of the files that flash each board.

use anyhow::{Context, Result, ensure};
use attnscope_boards::{Board, ESP32_C3_RESERVED, Firmware, Format};
use elf::ElfBytes;
use elf::abi::{PF_R, PT_LOAD};
use elf::endian::LittleEndian;

const ERASED: u8 = 0xff;

/// Whether a file holds this very build, and so would look for its model where it is put.
pub fn has_mark(prebuilt: &[u8], board: &Board, firmware: &Firmware) -> bool {
    let mark = board.mark(firmware).0;
    prebuilt.windows(mark.len()).any(|window| window == mark)
}

/// The `prebuilt` firmware and a model's `image`, in the board's format.
pub fn file(board: &Board, firmware: &Firmware, prebuilt: &[u8], image: &[u8]) -> Result<Vec<u8>> {
    let with_model = |mut flash: Vec<u8>, offset: usize| {
        ensure!(flash.len() <= offset, "it reaches into the model's flash");
        flash.resize(offset, ERASED);
        flash.extend(image);
        Ok(flash)
    };
    let whole = || with_model(flash_of(prebuilt, board)?, firmware.flash);
    match board.format {
        Format::Uf2 { family, .. } => Ok(uf2(&whole()?, board.origin, family)),
        Format::StLink => whole(),
        Format::Espressif => with_model(prebuilt.to_vec(), ESP32_C3_RESERVED + firmware.flash),
        Format::Elf => with_segment(prebuilt, board.model_address(firmware), image),
    }
}

/// What an ELF puts in flash, from its first byte on.
fn flash_of(file: &[u8], board: &Board) -> Result<Vec<u8>> {
    let elf = ElfBytes::<LittleEndian>::minimal_parse(file)?;
    let segments = elf.segments().context("it has no segments")?;
    let mut flash = Vec::new();
    for segment in segments.iter().filter(|one| one.p_type == PT_LOAD && one.p_filesz > 0) {
        let start = segment.p_paddr.checked_sub(board.origin.into());
        let start = start.filter(|&start| start < board.flash as u64);
        let start = start.context("a segment lies outside the flash")? as usize;
        let bytes = elf.segment_data(&segment)?;
        flash.resize(flash.len().max(start + bytes.len()), ERASED);
        flash[start..][..bytes.len()].copy_from_slice(bytes);
    }
    Ok(flash)
}

/// One run of blocks, with a whole page in each and no gap.
///
/// Either boot ROM restarts once it has as many blocks as they announce, so the model cannot be a second
/// run. The RP2040's erases one sector for every 16 block numbers, so after a gap it would miss some.
fn uf2(flash: &[u8], origin: u32, family: u32) -> Vec<u8> {
    const PAGE: usize = 256;
    const BLOCK: usize = 512;
    const START: [u32; 2] = [0x0a32_4655, 0x9e5d_5157];
    const HAS_FAMILY: u32 = 0x2000;
    const END: u32 = 0x0ab1_6f30;
    let count = flash.len().div_ceil(PAGE) as u32;
    let block = |(number, page): (u32, &[u8])| {
        let header =
            [HAS_FAMILY, origin + number * PAGE as u32, PAGE as u32, number, count, family];
        let mut block = Vec::from_iter(START.into_iter().chain(header).flat_map(u32::to_le_bytes));
        let end_of_page = block.len() + PAGE;
        block.extend(page);
        block.resize(end_of_page, ERASED);
        block.resize(BLOCK - size_of_val(&END), 0);
        block.extend(END.to_le_bytes());
        block
    };
    (0..).zip(flash.chunks(PAGE)).flat_map(block).collect()
}

/// A 32-bit ELF with one more segment. Its bytes and a longer table of segments go at the end.
fn with_segment(file: &[u8], address: u32, bytes: &[u8]) -> Result<Vec<u8>> {
    const TABLE_AT: usize = 28;
    const COUNT_AT: usize = 44;
    const ENTRY: usize = 32;
    let header = ElfBytes::<LittleEndian>::minimal_parse(file)?.ehdr;
    ensure!(usize::from(header.e_phentsize) == ENTRY, "it is not a 32-bit program");
    let table = file.get(header.e_phoff as usize..);
    let table = table.and_then(|rest| rest.get(..usize::from(header.e_phnum) * ENTRY));

    let mut longer = file.to_vec();
    let mut append = |part: &[u8]| {
        longer.resize(longer.len().next_multiple_of(4), 0);
        longer.extend(part);
        (longer.len() - part.len()) as u32
    };
    let (offset, size) = (append(bytes), bytes.len() as u32);
    let table_offset = append(table.context("it is cut short")?);
    append(
        [PT_LOAD, offset, address, address, size, size, PF_R, 4]
            .map(u32::to_le_bytes)
            .as_flattened(),
    );
    longer[TABLE_AT..][..4].copy_from_slice(&table_offset.to_le_bytes());
    longer[COUNT_AT..][..2].copy_from_slice(&header.e_phnum.saturating_add(1).to_le_bytes());
    Ok(longer)
}
