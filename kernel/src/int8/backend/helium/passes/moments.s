@ Returns the sum of the squares of some values in r0 and r1, and stores their own sum through r2.

from .req r3
sum  .req r12

    push    {{lr}}
    mov     from, r0
    mov     lr, r1
    movs    r0, #0
    movs    r1, #0
    mov     sum, #0
    wlstp.16 lr, lr, .Ldone\@
.Leight\@:
    vldrh.u16 q0, [from], #16
    vaddva.s16 sum, q0
    vmlaldava.s16 r0, r1, q0, q0
    letp    lr, .Leight\@
.Ldone\@:
    str     sum, [r2]
    pop     {{pc}}

release_registers from, sum
