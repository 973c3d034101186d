@ Maps the first four columns of the `Strip` in r0 along the lines in r1, to numbers of `size` bytes.

from      .req r0
to        .req r1
from_step .req r2
to_step   .req r3
rows      .req r4
cols      .req r5
shift     .req r6
gains     .req q1
offsets   .req q2

    push    {{r4-r6, lr}}
    vldrw.u32 gains, [r1]
    vldrw.u32 offsets, [r1, #16]
    ldm     r0, {{from, to, from_step, to_step, rows, cols, shift}}
    negs    shift, shift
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

release_registers from, to, from_step, to_step, rows, cols, shift, gains, offsets
