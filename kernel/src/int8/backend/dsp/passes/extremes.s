@ Goes down two columns at once. It returns their least values as a pair in r0, and their greatest in r1.

least .req r0
most  .req r1
rows  .req r2
from  .req r3
step  .req r4
pair  .req r12
spare .req lr

    push    {{r4, lr}}
    mov     from, r0
    mov     step, r1
    ldr     least, [from]
    mov     most, least
    subs    rows, #1
    beq     .Ldone\@
.Lrow\@:
    add     from, step
    ldr     pair, [from]
    ssub16  spare, pair, least
    sel     least, least, pair
    ssub16  spare, pair, most
    sel     most, pair, most
    subs    rows, #1
    bne     .Lrow\@
.Ldone\@:
    pop     {{r4, pc}}

release_registers least, most, rows, from, step, pair, spare
