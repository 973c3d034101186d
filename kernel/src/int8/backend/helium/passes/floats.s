@ Fills a row with the weights of the `Lane` in r2, as floats. Every step is exact.

row     .req r0
len     .req r1
from    .req r2
lanes   .req r3
factor  .req r4
unit    .req r5
indices .req q1

    push    {{r4, r5, lr}}
    ldm     r2, {{from, lanes, factor, unit}}
    mov     r12, #0
    vidup.u32 indices, r12, #1
    vmul.i32 indices, indices, lanes
    wlstp.32 lr, len, .Ldone\@
.Lfour\@:
    vldrw.u32 q0, [from, indices, uxtw #2]
    add     from, from, lanes, lsl #4
    vmul.i32 q0, q0, factor
    vshr.u32 q0, q0, #7
    vcvt.f32.u32 q0, q0
    vmul.f32 q0, q0, unit
    vstrw.32 q0, [row], #16
    letp    lr, .Lfour\@
.Ldone\@:
    pop     {{r4, r5, pc}}

release_registers row, len, from, lanes, factor, unit, indices
