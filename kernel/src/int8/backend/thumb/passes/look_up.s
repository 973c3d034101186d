@ Looks at least one value up in the `Table` in r2. It stops at one whose line the table lacks.

values   .req r0
spacings .req r1                        @ The second half of the region that starts at 0.
firsts   .req r3                        @ Its first half.
points   .req r4
number   .req r5
at       .req r6
from     .req r7
end      .req r12
last     .req lr

    push    {{r4-r7, lr}}
    lsls    r1, r1, #1
    adds    r1, values
    mov     end, r1
    ldm     r2!, {{firsts, points, r5}}
    mov     last, r5
    adds    firsts, #4 << (15 - {region_bits})
    adds    spacings, firsts, #2
    movs    r2, #0
.Lvalue\@:
    ldrsh   number, [values, r2]
    asrs    at, number, #{region_bits}
    lsls    at, at, #2
    ldrh    from, [firsts, at]
    ldrh    at, [spacings, at]
    lsls    number, number, #32 - {region_bits}
    lsrs    number, number, #17 - {region_bits}
    lsrs    number, at
    lsrs    at, number, #15
    adds    at, from
    cmp     at, last
    bhi     .Ldone\@
    lsls    at, at, #1
    ldrsh   from, [points, at]
    adds    at, #2
    ldrsh   at, [points, at]
    subs    at, from
    lsls    number, number, #17
    lsrs    number, number, #17
    muls    number, at, number
    asrs    number, number, #14
    adds    number, #1
    asrs    number, number, #1
    adds    number, from
    strh    number, [values]
    adds    values, #2
    cmp     values, end
    bne     .Lvalue\@
.Ldone\@:
    pop     {{r4-r7, pc}}

release_registers values, spacings, firsts, points, number, at, from, end, last
