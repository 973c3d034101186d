@ Maps the first four columns of the `Strip` in r0 along the lines in r1, to numbers of `size` bytes.

from      .req r0
to        .req r1
from_step .req r2
to_step   .req r3
rows      .req r4
cols      .req r5
shift     .req r6
lines     .req r12
gains     .req q1
offsets   .req q2

    push    {{r4-r6, lr}}
    mov     lines, r1
    ldm     r0, {{from, to, from_step, to_step, rows, cols, shift}}
    negs    shift, shift
    cmp     cols, #1
    beq     .Lone_column\@
    vldrw.u32 gains, [lines]
    vldrw.u32 offsets, [lines, #16]
    vctp.32 cols
    dls     lr, rows
.Lrow\@:
    vpst
    vldrht.s32 q0, [from]
    add     from, from_step
    vmul.i32 q0, q0, gains
    vadd.i32 q0, q0, offsets
    vshl.s32 q0, shift
  .if {size} == 1
    vpst
    vstrbt.32 q0, [to]
  .else
    vqmovnb.s32 q0, q0
    vpst
    vstrht.32 q0, [to]
  .endif
    add     to, to_step
    le      lr, .Lrow\@
    pop     {{r4-r6, pc}}

@ A vector takes four rows of a lone column.
.Lone_column\@:
    mov     lr, #0
    vidup.u32 q2, lr, #1
    vmul.i32 q1, q2, from_step
    vmul.i32 q2, q2, to_step
    ldr     r5, [lines]
    ldr     r12, [lines, #16]
    dlstp.32 lr, rows
.Lfour_rows\@:
    vldrh.s32 q0, [from, q1]
    add     from, from, from_step, lsl #2
    vmul.i32 q0, q0, r5
    vadd.i32 q0, q0, r12
    vshl.s32 q0, shift
  .if {size} == 1
    vstrb.32 q0, [to, q2]
  .else
    vqmovnb.s32 q0, q0
    vstrh.32 q0, [to, q2]
  .endif
    add     to, to, to_step, lsl #2
    letp    lr, .Lfour_rows\@
    pop     {{r4-r6, pc}}

release_registers from, to, from_step, to_step, rows, cols, shift, lines, gains, offsets
