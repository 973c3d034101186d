@ Dot products of four rows, `lane_step` bytes apart, in passes of one vector. A pass holds the rows'
@ terms in q0-q3, and goes down b. The first has the ragged terms, and later ones add to its sums.

a         .req r0
lane_step .req r1
terms     .req r2                       @ Those of the passes to come.
b         .req r3
col_step  .req r5
b_at      .req r7
sums      .req r9
cols      .req r11
sums_at   .req r12
@ The sums are r4, r6, r8 and r10, since only even registers can take them.

.macro begin_pass
    add     r4, a, lane_step
    add     r6, r4, lane_step
    add     r8, r6, lane_step
    mov     b_at, b
    mov     sums_at, sums
.endm

.macro end_row multiply
    add     b_at, col_step
    \multiply r4, q0, q4
    \multiply r6, q1, q4
    \multiply r8, q2, q4
    \multiply r10, q3, q4
    stm     sums_at!, {{r4, r6, r8, r10}}
.endm

    push    {{r4-r11, lr}}
    vpush   {{d8-d9}}
    ldm     r0, {{a, terms, b, r4, col_step, sums, cols}}
    sub     r10, terms, #1
    bic     terms, r10, #.Lvector\@ - 1
    and     r10, r10, #.Lvector\@ - 1
    add     r10, #1
    vctp.{bits} r10
    begin_pass
    vpstttt
    load_ragged_a q0, [a]
    load_ragged_a q1, [r4]
    load_ragged_a q2, [r6]
    load_ragged_a q3, [r8]
    add     a, a, r10, lsl #{bits} / 16
    add     b, r10
    dls     lr, cols
.Lfirst_pass\@:
    vpst
    vldrbt.s{bits} q4, [b_at]
    end_row vmlav.s{bits}
    le      lr, .Lfirst_pass\@
    cbz     terms, .Ldone\@

.Lpass\@:
    begin_pass
    load_a  q0, [a], #16
    load_a  q1, [r4]
    load_a  q2, [r6]
    load_a  q3, [r8]
    adds    b, #.Lvector\@
    dls     lr, cols
.Lrow\@:
    vldrb.s{bits} q4, [b_at]
    ldm     sums_at, {{r4, r6, r8, r10}}
    end_row vmlava.s{bits}
    le      lr, .Lrow\@
    subs    terms, #.Lvector\@
    bne     .Lpass\@

.Ldone\@:
    vpop    {{d8-d9}}
    pop     {{r4-r11, pc}}

release_registers a, lane_step, terms, b, col_step, cols, sums, b_at, sums_at
release_macros load_a, load_ragged_a, begin_pass, end_row
