@ A sum with a factor for each side if it `adds`, and otherwise a product. r3 leads to the shift,
@ which is negative, and the factors.

to    .req r0
from  .req r1
len   .req r2
shift .req r3
left  .req r4
right .req r12

    push    {{r4, lr}}
    ldm     r3, {{shift, left, right}}
    wlstp.32 lr, len, .Ldone\@
.Lfour\@:
    vldrh.s32 q0, [to]
    vldrh.s32 q1, [from], #8
  .if {adds}
    vmul.i32 q0, q0, left
    vmla.i32 q0, q1, right
  .else
    vmul.i32 q0, q0, q1
  .endif
    vrshl.s32 q0, shift
    vqmovnb.s32 q0, q0
    vstrh.32 q0, [to], #8
    letp    lr, .Lfour\@
.Ldone\@:
    pop     {{r4, pc}}

release_registers to, from, len, shift, left, right
