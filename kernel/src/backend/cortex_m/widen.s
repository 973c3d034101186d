@ Widens a row of any format and alignment, one element at a time.

from    .req r0
to      .req r1
count   .req r2
word    .req r3

1:  fetch   s0, word, [from], #{size}
    vstmia  to!, {{s0}}
    subs    count, #1
    bne     1b
    bx      lr

forget_registers from, to, count, word
