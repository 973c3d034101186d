@ Does the `Columns` in r0, as `Reduction::apply` does, for outputs of 16 bits. It stops at a
@ multiplier that has no reduction, and returns the number of columns that are left.

sum         .req r0
sums        .req r1
high        .req r2
mantissa    .req r3
shift       .req r4
offset      .req r5
to          .req r6
stride      .req r7
multipliers .req r8
bias        .req r9
bias_step   .req r10
column      .req r12
end         .req lr                     @ Of the multipliers.

.macro round_lane lane
    ldm     sums!, {{sum}}
    adds    sum, offset
    asrs    high, sum, #16
    muls    high, mantissa, high
    uxth    sum, sum
    muls    sum, mantissa, sum
    lsrs    sum, sum, #16
    adds    sum, high
    asrs    sum, shift
    adds    sum, #1
    asrs    sum, sum, #1
    saturate sum, high, \lane
    strh    sum, [to]
.endm

    push    {{r4-r7, lr}}
    mov     r4, r8
    mov     r5, r9
    mov     r6, r10
    push    {{r4-r6}}
    ldm     r0!, {{r1-r7}}              @ len, sums, multipliers, bias, bias_step, to, stride
    lsls    r1, r1, #2
    adds    r1, r3
    mov     end, r1
    movs    sums, r2
    mov     multipliers, r3
    mov     bias, r4
    mov     bias_step, r5
    mov     column, r6
.Lcolumn\@:
    mov     high, multipliers
    ldm     high!, {{mantissa}}
    sxtb    shift, mantissa
    mvns    shift, shift
    subs    sum, shift, #1
    cmp     sum, #30
    bhs     .Ldone\@
    mov     multipliers, high
    lsls    mantissa, mantissa, #1
    lsrs    mantissa, mantissa, #16
    mov     offset, bias
    ldr     offset, [offset]
    add     bias, bias_step
    mov     to, column
    adds    sum, to, #2
    mov     column, sum
    round_lane 0
  .if {lanes} == 4
    .irp lane, 1, 2, 3
      adds  to, stride
      round_lane \lane
    .endr
  .endif
    cmp     multipliers, end
    bne     .Lcolumn\@
.Ldone\@:
    mov     r0, end
    mov     r1, multipliers
    subs    r0, r1
    lsrs    r0, r0, #2
    pop     {{r4-r6}}
    mov     r8, r4
    mov     r9, r5
    mov     r10, r6
    pop     {{r4-r7, pc}}

  .irp lane, 0, 1, 2, 3
    .if \lane < {lanes}
      saturated sum, high, \lane
    .endif
  .endr
.ltorg

release_registers sum, sums, high, mantissa, shift, offset, to, stride, multipliers, bias
release_registers bias_step, column, end
release_macros round_lane, saturate, saturated
