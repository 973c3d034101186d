@ Returns the largest magnitude among some numbers of `bits` bits, of which there may be none.

largest .req r0
len     .req r1
from    .req r2

    push    {{lr}}
    mov     from, r0
    movs    largest, #0
    wlstp.{bits} lr, len, .Ldone\@
.Lvector\@:
  .if {bits} == 32
    vldrw.u32 q0, [from], #16
  .else
    vldrh.u16 q0, [from], #16
  .endif
    vmaxav.s{bits} largest, q0
    letp    lr, .Lvector\@
.Ldone\@:
    pop     {{pc}}

release_registers largest, len, from
