@ Looks eight values at a time up in the `Table` in r2.

values      .req r0
len         .req r1
firsts      .req r2
points      .req r3
spacings    .req r4                     @ The second half of each region.
next_points .req r5
fifteen     .req r12
number      .req q0
at          .req q1
from        .req q2
to          .req q3
sign        .req q4
last        .req q5

    push    {{r4, r5, lr}}
    vpush   {{d8-d11}}
    ldm     r2, {{firsts, points, r4}}
    vdup.16 last, r4
    vmov.i16 sign, #0x8000
    adds    spacings, firsts, #2
    adds    next_points, points, #2
    mov     fifteen, #15
    wlstp.16 lr, len, .Ldone\@
.Leight\@:
    vldrh.u16 number, [values]
    veor    at, number, sign
    vshr.u16 at, at, #{region_bits} - 2
    vbic.i16 at, #3
    vldrh.u16 from, [firsts, at]
    vldrh.u16 to, [spacings, at]
    vbic.i16 number, #0x10000 - (1 << {region_bits})
    vneg.s16 to, to
    vshl.u16 at, number, to
    vadd.i16 at, at, from
    vmin.u16 at, at, last
    vadd.i16 to, to, fifteen
    vshl.u16 number, number, to
    vbic.i16 number, #0x8000            @ How far it is along its line, in 15 bits.
    vldrh.u16 from, [points, at, uxtw #1]
    vldrh.u16 to, [next_points, at, uxtw #1]
    vsub.i16 to, to, from
    vqrdmulh.s16 to, to, number
    vadd.i16 to, to, from
    vstrh.16 to, [values], #16
    letp    lr, .Leight\@
.Ldone\@:
    vpop    {{d8-d11}}
    pop     {{r4, r5, pc}}

release_registers values, len, firsts, points, spacings, next_points, fifteen, number, at, from, to
release_registers sign, last
