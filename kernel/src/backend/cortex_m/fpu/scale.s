@ Multiplies each row by its number.

.macro begin_row
    vldmia  numbers!, {{s4}}
.endm

.macro element x
    vmul.f32 \x, \x, s4
.endm

.macro end_row
.endm

    push    {{r4-r6, lr}}
    each_row stores=1
    pop     {{r4-r6, pc}}

forget_macros each_row
