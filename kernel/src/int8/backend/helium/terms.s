@ What the dot products share. The terms of a have `bits` bits, and those of b are widened to as many
@ as they are loaded, which only a low register can address.

.set .Lvector\@, 128 / {bits}           @ The terms in a vector.

.macro load_a operands:vararg
  .if {bits} == 8
    vldrb.u8 \operands
  .else
    vldrh.u16 \operands
  .endif
.endm

@ The same, inside a predicated block.
.macro load_ragged_a operands:vararg
  .if {bits} == 8
    vldrbt.u8 \operands
  .else
    vldrht.u16 \operands
  .endif
.endm
