@ Returns the largest magnitude among some words, of which there may be none.

largest .req r0
len     .req r1
from    .req r2

    push    {{lr}}
    mov     from, r0
    movs    largest, #0
    wlstp.32 lr, len, .Ldone\@
.Lfour\@:
    vldrw.u32 q0, [from], #16
    vmaxav.s32 largest, q0
    letp    lr, .Lfour\@
.Ldone\@:
    pop     {{pc}}

release_registers largest, len, from
