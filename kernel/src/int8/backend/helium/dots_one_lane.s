@ Dot products of one row, held in `vectors` vectors of which the last may be ragged, with four rows
@ of b at a time. They start the sums, or with `adds` add to them.

sums      .req r0
b_0       .req r3
b_1       .req r1
b_2       .req r2
b_3       .req r7
col_step  .req r5
@ The sums are r4, r6, r8 and r10, since only even registers can take them.

.macro load_rows load, offset
    \load q4, [b_0, #\offset]
    \load q5, [b_1, #\offset]
    \load q6, [b_2, #\offset]
    \load q7, [b_3, #\offset]
.endm

.macro multiply_rows multiply, held
    \multiply r4, \held, q4
    \multiply r6, \held, q5
    \multiply r8, \held, q6
    \multiply r10, \held, q7
.endm

    push    {{r4-r8, r10, lr}}
    vpush   {{d8-d15}}
    ldm     r0, {{r1-r7}}               @ a, terms, b, term_step, col_step, sums, cols
    subs    r2, #.Lvector\@ * ({vectors} - 1)
    vctp.{bits} r2
  .irp vector, 0, 1, 2, 3
    .if \vector < {vectors} - 1
      load_a  q\vector, [r1, #16 * \vector]
    .elseif \vector == {vectors} - 1
      vpst
      load_ragged_a q\vector, [r1, #16 * \vector]
    .endif
  .endr
    mov     sums, r6
    lsr     lr, r7, #2
    adds    b_1, b_0, col_step
    adds    b_2, b_1, col_step
    adds    b_3, b_2, col_step

.Ltile\@:
  .if {adds}
    ldm     sums, {{r4, r6, r8, r10}}
  .endif
  .irp vector, 0, 1, 2, 3
    .if \vector < {vectors} - 1
      load_rows vldrb.s{bits}, .Lvector\@*\vector
    .elseif \vector == {vectors} - 1
      vpstttt
      load_rows vldrbt.s{bits}, .Lvector\@*\vector
    .endif
    .if \vector == 0 && !{adds}
      multiply_rows vmlav.s{bits}, q0
    .elseif \vector < {vectors}
      multiply_rows vmlava.s{bits}, q\vector
    .endif
  .endr
    stm     sums!, {{r4, r6, r8, r10}}
  .irp row, b_0, b_1, b_2, b_3
    add     \row, \row, col_step, lsl #2
  .endr
    le      lr, .Ltile\@

    vpop    {{d8-d15}}
    pop     {{r4-r8, r10, pc}}

release_registers sums, b_0, b_1, b_2, b_3, col_step
release_macros load_a, load_ragged_a, load_rows, multiply_rows
