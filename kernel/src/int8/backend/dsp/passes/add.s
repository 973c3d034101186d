@ A sum with a factor for each side. r3 leads to the shift and the factors.

to    .req r0
from  .req r1
len   .req r2
shift .req r3
left  .req r4
right .req r5
half  .req r6
sum   .req r12
term  .req lr

.macro add_one
    ldrsh   sum, [to]
    ldrsh   term, [from], #2
    mla     sum, sum, left, half
    mla     sum, term, right, sum
    asr     sum, sum, shift
    ssat    sum, #16, sum
    strh    sum, [to], #2
.endm

    push    {{r4-r6, lr}}
    ldm     r3, {{shift, left, right}}
    movs    half, #1
    lsls    half, shift
    lsrs    half, half, #1
    each    len, sums, add_one
    pop     {{r4-r6, pc}}

release_registers to, from, len, shift, left, right, half, sum, term
release_macros each, add_one
