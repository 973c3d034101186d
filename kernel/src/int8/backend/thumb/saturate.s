@ Holds `number` to 16 bits. That takes three instructions unless it is too large, when it goes to the
@ `saturated` of the same name, which stands after the routine's end.
.macro saturate number, spare, name
    sxth    \spare, \number
    cmp     \spare, \number
    bne     .Lsaturated\@_\name
.Lheld\@_\name:
.endm

.macro saturated number, spare, name
.Lsaturated\@_\name:
    asrs    \number, \number, #31
    ldr     \spare, =0x7fff
    eors    \number, \spare
    b       .Lheld\@_\name
.endm
