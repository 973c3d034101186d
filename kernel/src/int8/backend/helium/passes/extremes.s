@ Stores through r1 the least values of the first four columns of the `Strip` in r0, and the greatest.

from      .req r0
from_step .req r3
rows      .req r5
cols      .req r6
least     .req q1
most      .req q2
places    .req q3

    push    {{r4-r6, lr}}
    ldm     r0, {{from, r2, from_step, r4, rows, cols}}
    cmp     cols, #1
    beq     .Lone_column\@
    vctp.32 cols
    vmvn.i32 least, #0x80000000
    vmov.i32 most, #0x80000000
    dls     lr, rows
.Lrow\@:
    vpst
    vldrht.s32 q0, [from]
    add     from, from_step
    vmin.s32 least, least, q0
    vmax.s32 most, most, q0
    le      lr, .Lrow\@
    vstrw.32 least, [r1]
    vstrw.32 most, [r1, #16]
    pop     {{r4-r6, pc}}

@ A vector takes four rows of a lone column.
.Lone_column\@:
    movs    r2, #0
    vidup.u32 places, r2, #1
    vmul.i32 places, places, from_step
    mvn     r2, #0x80000000
    mov     r4, #0x80000000
    dlstp.32 lr, rows
.Lfour_rows\@:
    vldrh.s32 q0, [from, places]
    add     from, from, from_step, lsl #2
    vminv.s32 r2, q0
    vmaxv.s32 r4, q0
    letp    lr, .Lfour_rows\@
    str     r2, [r1]
    str     r4, [r1, #16]
    pop     {{r4-r6, pc}}

release_registers from, from_step, rows, cols, least, most, places
