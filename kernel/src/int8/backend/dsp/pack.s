@ Turns a row of numbers of `size` bytes into pairs of 16-bit ones: for each four, the even two and
@ then the odd two. No load needs alignment.

from    .req r0
left    .req r1
to      .req r2
step    .req r3
low     .req r12                        @ Four bytes, or the first two 16-bit numbers.
high    .req r4
pair    .req lr

@ Clears as many of a word's top bits as `pair` says.
.macro clear_top word
    lsl     \word, \word, pair
    lsr     \word, \word, pair
.endm

  .if {size} == 1
    push    {{lr}}
  .else
    push    {{high, lr}}
    ldr     high, [from, #4]
  .endif
    ldr     low, [from]
    negs    pair, left
    and     pair, pair, #3              @ The first group's surplus.
    add     left, pair
    sub     from, from, pair, lsl #{size} - 1
    lsl     pair, pair, #2 + {size}
  .if {size} == 2
    clear_top high
    sub     pair, #32
    usat    pair, #5, pair
  .endif
    clear_top low
    b       .Lpairs\@

.Lgroup\@:
    ldr     low, [from, #4 * {size}]!
  .if {size} == 1
.Lpairs\@:
    sxtb16  pair, low
    str     pair, [to]
    sxtb16  pair, low, ror #8
  .else
    ldr     high, [from, #4]
.Lpairs\@:
    pkhbt   pair, low, high, lsl #16
    str     pair, [to]
    pkhtb   pair, high, low, asr #16
  .endif
    str     pair, [to, step]
    add     to, to, step, lsl #1
    subs    left, #4
    bne     .Lgroup\@
  .if {size} == 1
    pop     {{pc}}
  .else
    pop     {{high, pc}}
  .endif

release_registers from, left, to, step, low, high, pair
release_macros clear_top
