@ Does the `Normalising` in r0.

values  .req r0
gains   .req r1
biases  .req r2
len     .req r3
inverse .req r4
offset  .req r5
shift   .req r6
half    .req r7
number  .req r12
other   .req lr

.macro scale_one biased
    ldrsh   number, [values]
    ldrsh   other, [gains], #2
    mla     number, number, inverse, offset
    asr     number, number, #15
    mla     number, number, other, half
    asr     number, number, shift
  .if \biased
    ldrsh   other, [biases], #2
    add     number, other
  .endif
    ssat    number, #16, number
    strh    number, [values], #2
.endm

    push    {{r4-r7, lr}}
    ldm     r0, {{values, gains, biases, len, inverse, offset, shift}}
    movs    half, #1
    lsls    half, shift
    lsrs    half, half, #1
    cmp     biases, #0
    beq     .Lno_biases\@
    each    len, biased, scale_one 1
    pop     {{r4-r7, pc}}
.Lno_biases\@:
    each    len, unbiased, scale_one 0
    pop     {{r4-r7, pc}}

release_registers values, gains, biases, len, inverse, offset, shift, half, number, other
release_macros each, scale_one
