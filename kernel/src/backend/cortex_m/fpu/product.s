@ c = a * b, in tiles of 4 x 4, 1 x 16 or 1 x 4. One pointer walks down the rows of b.

b_skip  .req r5                         @ From the end of the tile in one row to its start in the next.

.macro aim
    ldr     b_skip, [job, #{b_step}]
    subs    b_skip, #{size} * {tile_cols}
.endm

.if {tile_rows} == 4

  @ Adds the next row of b to each row of sums, times that row's factor.
  .macro add_row factor0, factor1, factor2, factor3
    fetch_block 4, b_0
    add     b_0, b_skip
    add_four \factor0, s24, s25, s26, s27, s0, s1, s2, s3
    add_four \factor1, s24, s25, s26, s27, s4, s5, s6, s7
    add_four \factor2, s24, s25, s26, s27, s8, s9, s10, s11
    add_four \factor3, s24, s25, s26, s27, s12, s13, s14, s15
  .endm

  .macro chunk
    .rept {unroll}
      fetch_a_columns 2
      add_row s16, s18, s20, s22
      add_row s17, s19, s21, s23
    .endr
  .endm

  .macro step
    fetch_a_columns 1
    add_row s16, s18, s20, s22
  .endm

.else

  @ Adds the next row of b to the sums, times `factor`. The upper four of eight elements go first,
  @ as `add_four` works in their registers.
  .macro add_row factor
    .if {tile_cols} == 16
      fetch_block 8, b_0
      add_four \factor, s28, s29, s30, s31, s4, s5, s6, s7
      add_four \factor, s24, s25, s26, s27, s0, s1, s2, s3
      fetch_block 8, b_0
      add_four \factor, s28, s29, s30, s31, s12, s13, s14, s15
      add_four \factor, s24, s25, s26, s27, s8, s9, s10, s11
    .else
      fetch_block 4, b_0
      add_four \factor, s24, s25, s26, s27, s0, s1, s2, s3
    .endif
    add     b_0, b_skip
  .endm

  .macro chunk
    .if {unroll} == 1
      vldmia a_0!, {{s16-s17}}
    .else
      vldmia a_0!, {{s16-s19}}
    .endif
    .irp factor, 16, 17, 18, 19
      .if \factor < 16 + 2 * {unroll}
        add_row s\factor
      .endif
    .endr
  .endm

  .macro step
    vldmia  a_0!, {{s16}}
    add_row s16
  .endm

.endif

tiles 2*{unroll}

forget_registers b_skip
forget_macros add_row, tiles
