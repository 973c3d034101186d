@ Sets four sums of the `Window` in r0, from the channel in r1 on. No load needs alignment.

window        .req r0
inputs        .req r1
weights       .req r2
rows          .req r3
input_across  .req r8
weight_across .req r9
taps          .req r10
pair          .req r11
even          .req r12
odd           .req lr
@ The sums are r4-r7.

@ Where the window has its fields.
.set .Lheight\@,        16
.set .Lwidth\@,         20
.set .Linput_across\@,  24
.set .Linput_down\@,    28
.set .Lweight_across\@, 32
.set .Lweight_down\@,   36

    ldm     window, {{r2, r3, r12}}     @ inputs, weights, sums
    add     r12, r12, r1, lsl #2
    push    {{r4-r12, lr}}
    add     r3, r1
    add     inputs, r2, r1, lsl #1
    mov     weights, r3
    ldr     rows, [window, #.Lheight\@]
    ldr     input_across, [window, #.Linput_across\@]
    ldr     weight_across, [window, #.Lweight_across\@]
  .irp sum, r4, r5, r6, r7
    movs    \sum, #0
  .endr
.Lrow\@:
    ldr     taps, [window, #.Lwidth\@]
.Ltap\@:
    ldr     even, [weights]
    ldr     pair, [inputs]
    sxtb16  odd, even, ror #8
    sxtb16  even, even
    smlabb  r4, pair, even, r4
    smlatb  r5, pair, odd, r5
    ldr     pair, [inputs, #4]
    add     weights, weight_across
    add     inputs, input_across
    smlabt  r6, pair, even, r6
    smlatt  r7, pair, odd, r7
    subs    taps, #1
    bne     .Ltap\@
    ldr     even, [window, #.Linput_down\@]
    ldr     odd, [window, #.Lweight_down\@]
    add     inputs, even
    add     weights, odd
    subs    rows, #1
    bne     .Lrow\@
    ldr     r0, [sp, #32]               @ Where the sums go, which r12 held.
    stm     r0, {{r4-r7}}
    pop     {{r4-r12, pc}}

release_registers window, inputs, weights, rows, input_across, weight_across, taps, pair, even, odd
