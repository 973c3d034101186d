@ Raises each row's number to its largest element.

.macro begin_row
    vdup.32 q1, number
.endm

.macro vector
    vldrw.u32 q0, [at], #16
    vmaxnm.f32 q1, q1, q0
.endm

.macro end_row
    vmaxnmv.f32 number, q1
    str     number, [numbers, #-4]
.endm

    push    {{r4-r7, lr}}
    each_row
    pop     {{r4-r7, pc}}

forget_macros each_row
