@ Narrows values by their `Column`s, four at a time, and returns how many came before the first that is
@ beyond its column's reach. If none is, that may be more than there are.

to        .req r0
from      .req r1
len       .req r2
columns   .req r3
first     .req r4
ranges    .req q0
number    .req q1
distance  .req q2
addresses .req q3

    push    {{r4, lr}}
    subs    r4, columns, #32            @ Each load first moves on by four columns.
    vidup.u32 addresses, r4, #8
    mov     first, to
    wlstp.32 lr, len, .Ldone\@
.Lfour\@:
    vldrw.u32 ranges, [addresses, #32]!
    vldrh.s32 distance, [from], #8
    vmovlb.s16 number, ranges
    vsub.i32 distance, distance, number
    vldrw.u32 number, [addresses, #4]
    vmul.i32 number, number, distance
    vrshr.s32 number, number, #{gain_bits}
    vstrb.32 number, [to], #4
    vabs.s32 distance, distance
    vshr.u32 ranges, ranges, #16
    vcmp.u32 cs, distance, ranges
    vmrs    columns, p0
    cbnz    columns, .Lbeyond\@
    letp    lr, .Lfour\@
.Ldone\@:
    subs    r0, to, first
    pop     {{r4, pc}}

.Lbeyond\@:
    lctp
    rbit    columns, columns
    clz     columns, columns            @ Each lane has four bits.
    add     to, to, columns, lsr #2
    subs    to, #4
    b       .Ldone\@

release_registers to, from, len, columns, first, ranges, number, distance, addresses
