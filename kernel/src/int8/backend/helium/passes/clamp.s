@ Holds each value between the halves of `bounds`, and shifts it.

values .req r0
len    .req r1
bounds .req r2
by     .req r3
least  .req q1
most   .req q2

    push    {{lr}}
    vdup.16 least, bounds
    lsrs    bounds, bounds, #16
    vdup.16 most, bounds
    wlstp.16 lr, len, .Ldone\@
.Leight\@:
    vldrh.u16 q0, [values]
    vmax.s16 q0, q0, least
    vmin.s16 q0, q0, most
    vqrshl.s16 q0, by
    vstrh.16 q0, [values], #16
    letp    lr, .Leight\@
.Ldone\@:
    pop     {{pc}}

release_registers values, len, bounds, by, least, most
