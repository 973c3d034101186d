@ Multiplies each row by its number.

.macro begin_row
.endm

.macro vector
    vldrw.u32 q0, [at]
    vmul.f32 q0, q0, number
    vstrw.32 q0, [at], #16
.endm

.macro end_row
.endm

    push    {{r4-r7, lr}}
    each_row
    pop     {{r4-r7, pc}}

forget_macros each_row
