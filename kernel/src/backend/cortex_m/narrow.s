@ Rounds a row to f16. The FPU overflows to infinity, whose bits are one more than those of 65504.

from    .req r0
to      .req r1
count   .req r2
half    .req r3
size    .req r12

1:  vldmia  from!, {{s0}}
    vcvtb.f16.f32 s0, s0
    vmov    half, s0
    ubfx    size, half, #0, #15
    cmp     size, #0x7c00
    it      eq
    subeq   half, #1
    strh    half, [to], #2
    subs    count, #1
    bne     1b
    bx      lr

forget_registers from, to, count, half, size
