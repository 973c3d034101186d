@ Either product, one element of c at a time and one term at a time. It takes whatever the tiles
@ leave: the last few columns, bf16, and rows that are not aligned.

job     .req r0
word    .req r1
count   .req r2
a_at    .req r3
b_at    .req r4
b_step  .req r5
out     .req r6
left    .req r7

    push    {{r4-r7, lr}}
    ldr     b_step, [job, #{b_step}]
    ldr     out, [job, #{c}]
    ldr     left, [job, #{cols}]
1:  ldr     a_at, [job, #{a}]
    ldr     b_at, [job, #{b}]
    ldr     word, [job, #{b_next}]
    add     word, b_at
    str     word, [job, #{b}]
    ldr     count, [job, #{depth}]
    ldr     word, [job, #{add}]
    cbz     word, 2f
    ldr     word, [out]
2:  vmov    s0, word

3:  fetch   s1, word, [b_at]
    vldmia  a_at!, {{s2}}
    vmul.f32 s1, s1, s2
    add     b_at, b_step
    vadd.f32 s0, s0, s1
    subs    count, #1
    bne     3b

    vstmia  out!, {{s0}}
    subs    left, #1
    bne     1b
    str     left, [job, #{cols}]
    pop     {{r4-r7, pc}}

forget_registers job, word, count, a_at, b_at, b_step, out, left
