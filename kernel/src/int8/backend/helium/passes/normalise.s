@ Does the `Normalising` in r0.

values  .req r0
gains   .req r1
biases  .req r2
len     .req r3
offset  .req r5
shift   .req r6
inverse .req q2

.macro scale_all name, biased
    wlstp.32 lr, len, .Ldone\@_\name
.Lfour\@_\name:
    vldrh.s32 q0, [values]
    vmlas.i32 q0, inverse, offset
    vldrh.s32 q1, [gains], #8
    vshr.s32 q0, q0, #15
    vmul.i32 q0, q0, q1
    vrshl.s32 q0, shift
  .if \biased
    vldrh.s32 q1, [biases], #8
    vadd.i32 q0, q0, q1
  .endif
    vqmovnb.s32 q0, q0
    vstrh.32 q0, [values], #8
    letp    lr, .Lfour\@_\name
.Ldone\@_\name:
    pop     {{r4-r6, pc}}
.endm

    push    {{r4-r6, lr}}
    ldm     r0, {{values, gains, biases, len, r4, offset, shift}}
    vdup.32 inverse, r4
    negs    shift, shift
    cbz     biases, .Lno_biases\@
    scale_all biased, 1
.Lno_biases\@:
    scale_all unbiased, 0

release_registers values, gains, biases, len, offset, shift, inverse
release_macros scale_all
