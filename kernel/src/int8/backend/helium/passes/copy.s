@ Copies r2 bytes from r1 to r0.

    push    {{lr}}
    wlstp.8 lr, r2, .Ldone\@
.Lvector\@:
    vldrb.u8 q0, [r1], #16
    vstrb.8 q0, [r0], #16
    letp    lr, .Lvector\@
.Ldone\@:
    pop     {{pc}}
