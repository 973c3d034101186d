@ Does the `Columns` in r0, as `Reduction::apply` does, for outputs of `size` bytes. It stops at a
@ multiplier that has no reduction, and returns the number of columns that are left.

left        .req r0
sums        .req r1
multipliers .req r2
bias        .req r3
bias_step   .req r4
to          .req r5
stride      .req r6
mantissa    .req r7
shift       .req r8
half        .req r9
offset      .req r10
first       .req r11
second      .req r12
one         .req lr

.macro round_to sum, address:vararg
    add     \sum, offset
    smmla   \sum, \sum, mantissa, half
    asr     \sum, \sum, shift
    ssat    \sum, #8 * {size}, \sum
  .if {size} == 1
    strb    \sum, \address
  .else
    strh    \sum, \address
  .endif
.endm

    push    {{r4-r11, lr}}
    ldm     r0, {{left, sums, multipliers, bias, bias_step, to, stride}}
    mov     one, #1
.Lcolumn\@:
    ldr     mantissa, [multipliers], #4
    ldr     offset, [bias]
    sxtb    shift, mantissa
    mvn     shift, shift
    sub     half, shift, #1
    cmp     half, #30
    bhs     .Ldone\@
    lsl     half, one, half
    ubfx    mantissa, mantissa, #15, #16
    lsls    mantissa, mantissa, #15
    add     bias, bias_step
  .if {lanes} == 4
    ldrd    first, second, [sums, #8]
    round_to first, [to, stride, lsl #1]
    add     first, to, stride
    round_to second, [first, stride, lsl #1]
    ldrd    first, second, [sums], #16
    round_to second, [to, stride]
  .else
    ldr     first, [sums], #4
  .endif
    round_to first, [to], #{size}
    subs    left, #1
    bne     .Lcolumn\@
.Ldone\@:
    pop     {{r4-r11, pc}}

release_registers left, sums, multipliers, bias, bias_step, to, stride, mantissa, shift, half
release_registers offset, first, second, one
release_macros round_to
