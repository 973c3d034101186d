MEMORY {
  BOOT2 : ORIGIN = CODE_ORIGIN, LENGTH = 256
  FLASH : ORIGIN = CODE_ORIGIN + 256, LENGTH = LINKED_BYTES - 256
  /* SRAM0 to SRAM3, striped, and SRAM4 and SRAM5 straight after them. */
  RAM   : ORIGIN = 0x20000000, LENGTH = RAM_BYTES
}

EXTERN(SECOND_STAGE);
SECTIONS {
  .boot2 ORIGIN(BOOT2) : { KEEP(*(.boot2)) } > BOOT2
} INSERT BEFORE .vector_table;

SECTIONS {
  .model : { KEEP(*(.model)) } > FLASH
} INSERT AFTER .rodata;
