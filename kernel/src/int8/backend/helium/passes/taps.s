@ Sets the sums of the `Window` in r0, four channels at a time.

input_at      .req r0                   @ A widening load takes only a low register.
weight_at     .req r1
inputs        .req r2
weights       .req r3
sums          .req r4
channels      .req r5
height        .req r6
width         .req r7
input_across  .req r8
input_down    .req r9
weight_across .req r10
weight_down   .req r11
rows          .req r12

    push    {{r4-r11, lr}}
    ldm     r0, {{r2-r11}}
.Lfour\@:
    vctp.32 channels
    vmov.i32 q2, #0
    mov     input_at, inputs
    mov     weight_at, weights
    mov     rows, height
.Lrow\@:
    dls     lr, width
.Ltap\@:
    vpstt
    vldrht.s32 q0, [input_at]
    vldrbt.s32 q1, [weight_at]
    add     input_at, input_across
    vmul.i32 q0, q0, q1
    add     weight_at, weight_across
    vadd.i32 q2, q2, q0
    le      lr, .Ltap\@
    add     input_at, input_down
    add     weight_at, weight_down
    subs    rows, #1
    bne     .Lrow\@
    vpst
    vstrwt.32 q2, [sums], #16
    adds    inputs, #8
    adds    weights, #4
    subs    channels, #4
    bgt     .Lfour\@
    pop     {{r4-r11, pc}}

release_registers input_at, weight_at, inputs, weights, sums, channels, height, width, input_across
release_registers input_down, weight_across, weight_down, rows
