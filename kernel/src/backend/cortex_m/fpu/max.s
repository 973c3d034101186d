@ Raises each row's number to its largest element.

.macro begin_row
    vldr    s4, [numbers]
.endm

.macro element x
    vcmp.f32 \x, s4
    vmrs    APSR_nzcv, fpscr
    it      gt
    vmovgt.f32 s4, \x
.endm

.macro end_row
    vstmia  numbers!, {{s4}}
.endm

    push    {{r4-r6, lr}}
    each_row stores=0
    pop     {{r4-r6, pc}}

forget_macros each_row
