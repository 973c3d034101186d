/* attnscope: attention, softmax(Q K^T / sqrt(d)) V, for C99 and C++. MIT OR Apache-2.0.
 *
 * Link the CMake target attnscope::attnscope, or libattnscope.a with -Wl,--gc-sections.
 *
 *     static float q[2][8][16], k[2][8][16], v[2][8][16], out[2][8][16];
 *     static float scratch[ATTNSCOPE_SCRATCH_LEN(16, 16)];
 *     const attnscope_tensor queries = ATTNSCOPE_TENSOR(q, 2, 8, 16);
 *     const attnscope_tensor keys = ATTNSCOPE_TENSOR(k, 2, 8, 16);
 *     const attnscope_tensor values = ATTNSCOPE_TENSOR(v, 2, 8, 16);
 *     const attnscope_output output = ATTNSCOPE_OUTPUT(out, 2, 8, 16);
 *     attnscope_status status =
 *         attnscope_attend_f32(&queries, &keys, &values, NULL, &output, scratch, sizeof scratch);
 *
 * - You own all memory. The library never allocates, aborts or blocks, and any thread or interrupt
 *   may call it with buffers of its own.
 * - A `size` counts bytes, as `sizeof` does. A `len` counts elements.
 * - A null, misaligned, overlapping or too-small buffer, or a size that overflows, gives an error
 *   code, and leaves outputs and caches as they were. A buffer of no elements may be null.
 * - What the library cannot check is up to you: a pointer leads to as much live memory as its type
 *   or its size says, a string ends in a zero, and nothing else writes either during the call.
 * - Compile against the header that came with the library: its sizes may change with a release. */
