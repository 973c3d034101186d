MEMORY {
  RAM (rwx) : ORIGIN = 0x20000000, LENGTH = 264K
}

ENTRY(entry)

SECTIONS {
  .text : { KEEP(*(.entry)) *(.text*) *(.rodata*) *(.data*) . = ALIGN(4); } > RAM
  .bss : { bss_start = .; *(.bss*) . = ALIGN(4); bss_end = .; } > RAM
  /DISCARD/ : { *(.ARM.exidx*) }
}

stack_top = ORIGIN(RAM) + LENGTH(RAM);
ASSERT(stack_top - bss_end >= 4K, "no room is left for the stack")
