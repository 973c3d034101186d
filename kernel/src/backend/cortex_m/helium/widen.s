@ Widens an aligned row of f32 or f16.

from    .req r0
to      .req r1
count   .req r2

    push    {{lr}}
    dlstp.32 lr, count
1:  fetch_vector q0, [from], #4 * {size}
    vstrw.32 q0, [to], #16
    letp    lr, 1b
    pop     {{pc}}

forget_registers from, to, count
