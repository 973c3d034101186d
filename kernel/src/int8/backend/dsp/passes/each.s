@ Does `step`, with any arguments, `len` times: an odd one first, and then two to a turn of the loop.
.macro each len, name, step:vararg
    lsrs    \len, \len, #1
    bcc     .Lpairs\@_\name
    \step
.Lpairs\@_\name:
    cbz     \len, .Ldone\@_\name
.Lpair\@_\name:
    \step
    \step
    subs    \len, #1
    bne     .Lpair\@_\name
.Ldone\@_\name:
.endm
