@ Maps the first column of the `Strip` in r0 along the line in r1, to numbers of `size` bytes.

zero      .req r0
from      .req r1
to        .req r2
number    .req r3
gain      .req r4
rows      .req r5
offset    .req r6
shift     .req r7
from_step .req r12
to_step   .req lr

    push    {{r4-r7, lr}}
    push    {{r1}}
    ldm     r0!, {{r1-r7}}              @ from, to, from_step, to_step, rows, cols, shift
    mov     from_step, r3
    mov     to_step, r4
    pop     {{r0}}
    ldm     r0!, {{gain, offset}}
    movs    zero, #0
.Lrow\@:
    ldrsh   number, [from, zero]
    muls    number, gain, number
    adds    number, offset
    asrs    number, shift
  .if {size} == 1
    strb    number, [to]
  .else
    saturate number, zero, only
    strh    number, [to]
    movs    zero, #0
  .endif
    add     from, from_step
    add     to, to_step
    subs    rows, #1
    bne     .Lrow\@
    pop     {{r4-r7, pc}}

  .if {size} == 2
    saturated number, zero, only
  .endif
.ltorg

release_registers zero, from, to, number, gain, rows, offset, shift, from_step, to_step
release_macros saturate, saturated
