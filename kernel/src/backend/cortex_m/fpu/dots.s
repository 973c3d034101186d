@ c = a * transpose(b), in tiles of 4 x 4, or of one row and 8, 4 or 1 columns. Each column of a
@ tile has its own pointer, to a row of b.

b_1     .req r5
b_2     .req r6
b_3     .req r7
b_4     .req r8
b_5     .req r9
b_6     .req r10
b_7     .req r11

.macro aim
  .if {tile_cols} >= 4
    adds    b_1, b_0, word
    adds    b_2, b_1, word
    adds    b_3, b_2, word
  .endif
  .if {tile_cols} == 8
    add     b_4, b_3, word
    add     b_5, b_4, word
    add     b_6, b_5, word
    add     b_7, b_6, word
  .endif
.endm

.if {tile_rows} == 4

  @ Adds one or two terms to each sum of a column.
  .macro column len, from, sums:vararg
    .if \len == 1
      fetch s24, word, [\from], #{size}
      add_four s24, s16, s18, s20, s22, \sums
    .else
      fetch_block 2, \from
      add_four s24, s16, s18, s20, s22, \sums
      add_four s25, s17, s19, s21, s23, \sums
    .endif
  .endm

  .macro terms len
    fetch_a_columns \len
    column  \len, b_0, s0, s4, s8, s12
    column  \len, b_1, s1, s5, s9, s13
    column  \len, b_2, s2, s6, s10, s14
    column  \len, b_3, s3, s7, s11, s15
  .endm

  .macro chunk
    .rept {unroll}
      terms 2
    .endr
  .endm

  .macro step
    terms   1
  .endm

  tiles 2*{unroll}
  forget_macros terms

.else

  @ Adds eight terms to one sum, as a tree, so that few additions wait for the one before.
  .macro column from, sum
    fetch_block 8, \from
    vmul.f32 s24, s24, s16
    vmul.f32 s25, s25, s17
    vmul.f32 s26, s26, s18
    vmul.f32 s27, s27, s19
    vmul.f32 s28, s28, s20
    vmul.f32 s29, s29, s21
    vmul.f32 s30, s30, s22
    vmul.f32 s31, s31, s23
    vadd.f32 s24, s24, s25
    vadd.f32 s26, s26, s27
    vadd.f32 s28, s28, s29
    vadd.f32 s24, s24, s26
    vadd.f32 s30, s30, s31
    vadd.f32 \sum, \sum, s24
    vadd.f32 s28, s28, s30
    vadd.f32 \sum, \sum, s28
  .endm

  .macro chunk
    vldmia  a_0!, {{s16-s23}}
    .irp col, 0, 1, 2, 3, 4, 5, 6, 7
      .if \col < {tile_cols}
        column b_\col, s\col
      .endif
    .endr
  .endm

  .macro step
    vldmia  a_0!, {{s16}}
    .irp col, 0, 1, 2, 3, 4, 5, 6, 7
      .if \col < {tile_cols}
        fetch s24, word, [b_\col], #{size}
        vfma.f32 s\col, s24, s16
      .endif
    .endr
  .endm

  tiles 8

.endif

forget_registers b_1, b_2, b_3, b_4, b_5, b_6, b_7
forget_macros column, tiles
