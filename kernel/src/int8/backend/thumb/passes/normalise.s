@ Does the `Normalising` in r0, from its last value to its first.

number  .req r0
values  .req r1
gains   .req r2
biases  .req r3
at      .req r4                         @ In bytes.
inverse .req r5
other   .req r6
shift   .req r7
offset  .req r12
half    .req lr

.macro scale_all name, biased
.Lvalue\@_\name:
    ldrsh   number, [values, at]
    muls    number, inverse, number
    add     number, offset
    asrs    number, number, #15
    ldrsh   other, [gains, at]
    muls    number, other, number
    add     number, half
    asrs    number, shift
  .if \biased
    ldrsh   other, [biases, at]
    adds    number, other
  .endif
    saturate number, other, \name
    strh    number, [values, at]
    subs    at, #2
    bhs     .Lvalue\@_\name
    pop     {{r4-r7, pc}}

    saturated number, other, \name
.endm

    push    {{r4-r7, lr}}
    ldm     r0!, {{r1-r7}}              @ values, gains, biases, len, inverse, offset, shift
    mov     offset, r6
    movs    other, #1
    lsls    other, shift
    lsrs    other, other, #1
    mov     half, other
    lsls    at, at, #1
    subs    at, #2
    blo     .Lempty\@
    cmp     biases, #0
    beq     .Lno_biases\@
    scale_all biased, 1
.Lno_biases\@:
    scale_all unbiased, 0
.Lempty\@:
    pop     {{r4-r7, pc}}
.ltorg

release_registers number, values, gains, biases, at, inverse, other, shift, offset, half
release_macros scale_all, saturate, saturated
