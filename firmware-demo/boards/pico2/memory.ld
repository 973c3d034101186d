MEMORY {
  FLASH : ORIGIN = CODE_ORIGIN, LENGTH = LINKED_BYTES
  /* SRAM0 to SRAM7, striped, and SRAM8 and SRAM9 straight after them. */
  RAM   : ORIGIN = 0x20000000, LENGTH = RAM_BYTES
}

/* The boot ROM starts only an image that describes itself within its first 4 KiB. */
EXTERN(IMAGE_DEF);
SECTIONS {
  .start_block : ALIGN(4) { KEEP(*(.start_block)) } > FLASH
} INSERT AFTER .vector_table;

_stext = ALIGN(ADDR(.start_block) + SIZEOF(.start_block), 16);

SECTIONS {
  .model : { KEEP(*(.model)) } > FLASH
} INSERT AFTER .rodata;
