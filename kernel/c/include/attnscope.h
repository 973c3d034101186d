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

#ifndef ATTNSCOPE_H
#define ATTNSCOPE_H

/* Generated from kernel/c by `UPDATE=1 cargo test -p attnscope-c`. Do not edit. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The version of this interface. It goes up when the header changes. */
#define ATTNSCOPE_INTERFACE_VERSION 3

/** The code for one kind of a network's operations. See `attnscope_network_run`. */
typedef struct attnscope_operator attnscope_operator;

#ifdef __cplusplus
extern "C" {
#endif
extern const attnscope_operator
    attnscope_operator_STAGE, attnscope_operator_RESULT,
    attnscope_operator_INPUT, attnscope_operator_OUTPUT,
    attnscope_operator_COPY, attnscope_operator_SELECT,
    attnscope_operator_GATHER, attnscope_operator_GATHER_F16,
    attnscope_operator_ACTIVATION, attnscope_operator_FUNCTION,
    attnscope_operator_WAVE, attnscope_operator_ARITHMETIC,
    attnscope_operator_POWER, attnscope_operator_NORM,
    attnscope_operator_SOFTMAX, attnscope_operator_LOG_SOFTMAX,
    attnscope_operator_REDUCE, attnscope_operator_LINEAR,
    attnscope_operator_LINEAR_F16, attnscope_operator_CONVOLUTION,
    attnscope_operator_CONVOLUTION_F16, attnscope_operator_DEPTHWISE,
    attnscope_operator_POOL, attnscope_operator_ATTENTION,
    attnscope_operator_WEIGHTS, attnscope_operator_HISTORY,
    attnscope_operator_POSITION, attnscope_operator_RING,
    attnscope_operator_RING_ATTENTION, attnscope_operator_RING_WEIGHTS,
    attnscope_operator_INT_INPUT, attnscope_operator_INT_OUTPUT,
    attnscope_operator_INT_COPY, attnscope_operator_INT_SELECT,
    attnscope_operator_INT_GATHER, attnscope_operator_INT_EMBEDDING,
    attnscope_operator_INT_LOOKUP, attnscope_operator_INT_RESCALE,
    attnscope_operator_INT_SUM, attnscope_operator_INT_ARITHMETIC,
    attnscope_operator_INT_NORM, attnscope_operator_INT_SOFTMAX,
    attnscope_operator_INT_LOG_SOFTMAX, attnscope_operator_INT_REDUCE,
    attnscope_operator_INT_LINEAR, attnscope_operator_INT_PRODUCT,
    attnscope_operator_INT_CONVOLUTION, attnscope_operator_INT_DEPTHWISE,
    attnscope_operator_INT_POOL, attnscope_operator_INT_ATTENTION,
    attnscope_operator_INT_WEIGHTS, attnscope_operator_INT_CLAMP,
    attnscope_operator_INT_MULTIPLY, attnscope_operator_INT_GUARD,
    attnscope_operator_INT_HISTORY, attnscope_operator_INT_POSITION,
    attnscope_operator_INT_RING, attnscope_operator_INT_RING_ATTENTION,
    attnscope_operator_INT_RING_WEIGHTS, attnscope_operator_INT_FRAME_LINEAR;
/** Every operator, and then `NULL`. */
extern const attnscope_operator *const attnscope_all_operators[];
#ifdef __cplusplus
}
#endif

/** Initializes an `attnscope_tensor` over a whole `float` array (not a pointer). */
#define ATTNSCOPE_TENSOR(array, heads, rows, cols) \
  ATTNSCOPE_TENSOR_OF(ATTNSCOPE_F32, array, heads, rows, cols)

/** Initializes an `attnscope_tensor` over a whole array of any `attnscope_dtype`. */
#define ATTNSCOPE_TENSOR_OF(dtype, array, heads, rows, cols) \
  { (array), sizeof(array), (dtype), (heads), (rows), (cols), 0, 0 }

/** Initializes an `attnscope_output` over a whole `float` array. */
#define ATTNSCOPE_OUTPUT(array, heads, rows, cols) ATTNSCOPE_TENSOR(array, heads, rows, cols)

/** Initializes an `attnscope_output` over a whole array of `ATTNSCOPE_I8` or `ATTNSCOPE_I16`. */
#define ATTNSCOPE_OUTPUT_OF(dtype, array, heads, rows, cols) \
  ATTNSCOPE_TENSOR_OF(dtype, array, heads, rows, cols)

/**
 * The floats of scratch that run heads of these sizes at full speed, for any number of heads,
 * queries and keys. Only processors with SIMD gain from more than `ATTNSCOPE_MIN_SCRATCH_LEN`,
 * which runs any shape, and is full speed for a few queries, as in decoding.
 */
#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86) || \
    defined(__aarch64__) || defined(_M_ARM64) || defined(__ARM_NEON) || defined(__wasm_simd128__)
#define ATTNSCOPE_SCRATCH_LEN(key_dim, value_dim) (4111 + 128 * (key_dim) + 128 * (value_dim))
#define ATTNSCOPE_MIN_SCRATCH_LEN 2063
#elif defined(__ARM_FEATURE_MVE)
#define ATTNSCOPE_SCRATCH_LEN(key_dim, value_dim) (320 + 68 * (key_dim) + 0 * (value_dim))
#define ATTNSCOPE_MIN_SCRATCH_LEN 256
#else
#define ATTNSCOPE_SCRATCH_LEN(key_dim, value_dim) (256)
#define ATTNSCOPE_MIN_SCRATCH_LEN 256
#endif

/** The elements, `float`, `attnscope_f16` or `int8_t`, of a cache's memory. */
#define ATTNSCOPE_CACHE_LEN(kv_heads, capacity, key_dim, value_dim) \
  ((size_t)(kv_heads) * (capacity) * ((key_dim) + (value_dim)))

/** The limits of the integer functions: on a key's width, on the keys, and on a layer's inputs. */
#define ATTNSCOPE_INT8_MAX_KEY_DIM 1024
#define ATTNSCOPE_INT8_MAX_KEYS 65536
#define ATTNSCOPE_INT8_MAX_INPUTS 65536

/**
 * The `int32_t`s of scratch that run integer attention at full speed, for any number of heads,
 * queries and keys. A quarter of it is enough, and takes one query and one head at a time.
 */
#define ATTNSCOPE_INT8_SCRATCH_LEN(key_dim, value_dim) (512 + 4 * (key_dim) + 8 * (value_dim))

/** The same for an integer linear layer, where a quarter is full speed for one row at a time. */
#define ATTNSCOPE_INT8_LINEAR_SCRATCH_LEN(inputs) (256 + 4 * (inputs))

/**
 * The `attnscope_multiplier` of a constant `scale`, as a constant expression, so that no float is
 * left in the program. From 2^-40 up to 2^22 it has the bits of `attnscope_multiplier_from_float`.
 * A smaller or negative scale gives 0, and a larger one counts as 2^22.
 */
#define ATTNSCOPE_MULTIPLIER(scale) ATTNSCOPE_RAISED_((double)(float)(scale) * 0x10000000000ULL)

/* For `y = scale * 2^40`: the number of bits in `y`, once it is rounded to 16, and then those 16. */
#define ATTNSCOPE_RAISED_(y) \
  ((attnscope_multiplier)(!((y) >= 1) ? 0u : (y) >= (double)(1ULL << 62) ? 0x40000017u : \
      (uint32_t)((y) * 65536 / (double)(1ULL << ATTNSCOPE_BITS_(y)) + 0.5) << 15 | \
      ((uint32_t)(ATTNSCOPE_BITS_(y) - 40) & 0xffu)))
#define ATTNSCOPE_BITS_(y) \
  (ATTNSCOPE_21_BITS_(y, 0) + ATTNSCOPE_21_BITS_(y, 21) + ATTNSCOPE_21_BITS_(y, 42))
#define ATTNSCOPE_21_BITS_(y, k) \
  (ATTNSCOPE_7_BITS_(y, k) + ATTNSCOPE_7_BITS_(y, k + 7) + ATTNSCOPE_7_BITS_(y, k + 14))
#define ATTNSCOPE_7_BITS_(y, k) \
  (ATTNSCOPE_BIT_(y, k) + ATTNSCOPE_BIT_(y, k + 1) + ATTNSCOPE_BIT_(y, k + 2) + \
   ATTNSCOPE_BIT_(y, k + 3) + ATTNSCOPE_BIT_(y, k + 4) + ATTNSCOPE_BIT_(y, k + 5) + \
   ATTNSCOPE_BIT_(y, k + 6))
#define ATTNSCOPE_BIT_(y, k) ((y) * 131072 >= (double)(1ULL << (k)) * 131071)

/**
 * Allow only keys `j <= p`.
 */
#define ATTNSCOPE_CAUSAL 1

/**
 * Use the options' `look_back`.
 */
#define ATTNSCOPE_LOOK_BACK 2

/**
 * Use the options' `look_ahead`.
 */
#define ATTNSCOPE_LOOK_AHEAD 4

/**
 * Use the options' `offset`.
 */
#define ATTNSCOPE_OFFSET 8

/**
 * Use the options' `scale`.
 */
#define ATTNSCOPE_SCALE 16

/**
 * Use the options' `softcap`.
 */
#define ATTNSCOPE_SOFTCAP 32

/**
 * Use the options' `mask`.
 */
#define ATTNSCOPE_MASK 64

/**
 * Use the integer options' `rescale`.
 */
#define ATTNSCOPE_RESCALE 128

/**
 * In a row of integer weights, that of a key which has all of the query's attention.
 */
#define ATTNSCOPE_INT8_WEIGHT_ONE 16777216

/**
 * `ATTNSCOPE_OK`, or one of the `ATTNSCOPE_ERROR_` codes. Later versions may add codes.
 */
typedef int32_t attnscope_status;

/**
 * The type of an array's elements, such as `ATTNSCOPE_F32`.
 */
typedef uint32_t attnscope_dtype;

/**
 * An array of `[heads][rows][cols]` that is read. `ATTNSCOPE_TENSOR` fills one in.
 */
typedef struct attnscope_tensor {
  /**
   * The first element.
   */
  const void *data;
  /**
   * The bytes at `data`. There may be more than the shape needs.
   */
  size_t size;
  /**
   * The type of the elements.
   */
  attnscope_dtype dtype;
  /**
   * The number of heads: 1 for a plain matrix.
   */
  size_t heads;
  /**
   * The number of rows in a head: tokens, or frames.
   */
  size_t rows;
  /**
   * The length of a row.
   */
  size_t cols;
  /**
   * The elements from one head to the next, or 0 for `rows` rows.
   */
  size_t head_stride;
  /**
   * The elements from one row to the next, or 0 for `cols`.
   */
  size_t row_stride;
} attnscope_tensor;

/**
 * Which keys a query sees, and how its scores are scaled.
 *
 * Query `i` stands at position `p = i + offset` among the keys. The steps run in the order scale,
 * softcap, mask, softmax. A null pointer, or all zeros, lets every query see every key.
 *
 * Each field has a flag, and must be 0 without it. Later versions add fields at the end, and read
 * them only when their flags are set.
 */
typedef struct attnscope_options {
  /**
   * `ATTNSCOPE_CAUSAL` and the flags of the fields in use, joined with `|`.
   */
  uint32_t flags;
  /**
   * Allows only keys `j >= p - look_back`.
   */
  size_t look_back;
  /**
   * Allows only keys `j <= p + look_ahead`.
   */
  size_t look_ahead;
  /**
   * The first query's position, instead of `keys - queries`.
   */
  ptrdiff_t offset;
  /**
   * Multiplies the dot products, instead of `1 / sqrt(key_dim)`. It must be finite.
   */
  float scale;
  /**
   * Squashes each score `s` to `softcap * tanh(s / softcap)`. It must be finite and above 0.
   */
  float softcap;
  /**
   * A mask of `[heads][queries][keys]`, where a size of 1 applies to all.
   *
   * With `ATTNSCOPE_BOOL`, 1 means attend, which is the opposite of PyTorch's
   * `nn.MultiheadAttention`. Every byte from its first element to its last must be 0 or 1, even
   * those that its strides skip. With `ATTNSCOPE_F32` it is added to the scores.
   */
  const struct attnscope_tensor *mask;
} attnscope_options;

/**
 * An array of `[heads][rows][cols]` that is written. `ATTNSCOPE_OUTPUT` fills one in.
 */
typedef struct attnscope_output {
  /**
   * The first element.
   */
  void *data;
  /**
   * The bytes at `data`. There may be more than the shape needs.
   */
  size_t size;
  /**
   * `ATTNSCOPE_F32`, or an integer type for the `attnscope_int8_` functions.
   */
  attnscope_dtype dtype;
  /**
   * The number of heads: 1 for a plain matrix.
   */
  size_t heads;
  /**
   * The number of rows in a head: tokens, or frames.
   */
  size_t rows;
  /**
   * The length of a row.
   */
  size_t cols;
  /**
   * The elements from one head to the next, or 0 for `rows` rows.
   */
  size_t head_stride;
  /**
   * The elements from one row to the next, or 0 for `cols`.
   */
  size_t row_stride;
} attnscope_output;

/**
 * The bits of an IEEE 754 half-precision number, as in `__fp16` and `_Float16`.
 */
typedef uint16_t attnscope_f16;

/**
 * The bookkeeping of a key-value cache, whose keys and values lie in memory that you give to
 * `attnscope_cache_init`. It needs no clean-up.
 */
typedef struct attnscope_cache {
  /**
   * Not for reading or writing.
   */
  size_t opaque[16];
} attnscope_cache;

/**
 * `y = W * x + b`, with `W` as `[outputs][inputs]`, the way PyTorch's `nn.Linear` stores it.
 */
typedef struct attnscope_linear {
  /**
   * `W`. On a Cortex-M, f16 weights are fastest at a multiple of 4 bytes.
   */
  const void *weights;
  /**
   * The bytes at `weights`.
   */
  size_t weights_size;
  /**
   * The weights' type: `ATTNSCOPE_F32` or `ATTNSCOPE_F16`.
   */
  attnscope_dtype dtype;
  /**
   * The length of `x`.
   */
  size_t inputs;
  /**
   * The length of `y`.
   */
  size_t outputs;
  /**
   * `b`, or null.
   */
  const float *bias;
  /**
   * The bytes at `bias`, or 0 without one.
   */
  size_t bias_size;
} attnscope_linear;

/**
 * The sizes of a network.
 */
typedef struct attnscope_network_info {
  /**
   * The frames in the first input.
   */
  size_t frames;
  /**
   * The numbers in one frame.
   */
  size_t channels;
  /**
   * The first output is `[output_rows][outputs]`. A network that pools has one row.
   */
  size_t output_rows;
  /**
   * The numbers in one row of it, such as a score for each class.
   */
  size_t outputs;
  /**
   * The bytes of work that it needs.
   */
  size_t work_size;
  /**
   * Whether it was converted with `--store int8`.
   */
  bool integers;
  /**
   * The bytes of all of its inputs.
   */
  size_t input_size;
  /**
   * The bytes of all of its outputs.
   */
  size_t output_size;
  /**
   * Whether it was converted with `--stream`.
   */
  bool is_stream;
} attnscope_network_info;

/**
 * A scale that is 0 or positive, with 16 significant bits. Applying it takes no float.
 *
 * In the `attnscope_int8_` functions, an integer stands for itself times its tensor's scale.
 * `ATTNSCOPE_MULTIPLIER` makes a multiplier at compile time. Any bits are safe to use.
 */
typedef uint32_t attnscope_multiplier;

/**
 * The scales of an integer call, and which keys a query sees.
 *
 * Every field after `scores` has a flag, and must be 0 without it. The window is that of
 * `attnscope_options`.
 */
typedef struct attnscope_int8_options {
  /**
   * `ATTNSCOPE_CAUSAL` and the flags of the fields in use, joined with `|`.
   */
  uint32_t flags;
  /**
   * Turns a dot product of integers into a score: `query_scale * key_scale / sqrt(key_dim)`.
   */
  attnscope_multiplier scores;
  /**
   * `value_scale / output_scale`. Without it, an `int8_t` output has the values' scale.
   */
  attnscope_multiplier rescale;
  /**
   * Allows only keys `j >= p - look_back`.
   */
  size_t look_back;
  /**
   * Allows only keys `j <= p + look_ahead`.
   */
  size_t look_ahead;
  /**
   * The first query's position, instead of `keys - queries`.
   */
  ptrdiff_t offset;
  /**
   * A mask of `ATTNSCOPE_BOOL`, as in `attnscope_options`.
   */
  const struct attnscope_tensor *mask;
} attnscope_int8_options;

/**
 * `y = (W * x + b) * m`, with `W` as `[outputs][inputs]` and a multiplier `m` for each output.
 * Sums are exact, and are rounded once.
 */
typedef struct attnscope_int8_linear {
  /**
   * `W`.
   */
  const int8_t *weights;
  /**
   * The bytes at `weights`.
   */
  size_t weights_size;
  /**
   * The length of `x`, up to `ATTNSCOPE_INT8_MAX_INPUTS`.
   */
  size_t inputs;
  /**
   * The length of `y`.
   */
  size_t outputs;
  /**
   * For each output, `input_scale * weight_scale / output_scale`.
   */
  const attnscope_multiplier *multipliers;
  /**
   * The bytes at `multipliers`.
   */
  size_t multipliers_size;
  /**
   * `b`, with the scale `input_scale * weight_scale`, or null.
   */
  const int32_t *bias;
  /**
   * The bytes at `bias`, or 0 without one.
   */
  size_t bias_size;
} attnscope_int8_linear;

/**
 * Frames weights and tensors for `attnscope live`, through 256 bytes of stack.
 *
 * A run is `attnscope_send_description`, `attnscope_send_begin`, any rows and tensors, then
 * `attnscope_send_end`. Describing the board before every run lets the explorer join at any time.
 */
typedef struct attnscope_sender {
  /**
   * Not for reading or writing.
   */
  size_t opaque[12];
} attnscope_sender;

/**
 * Sends all `size` bytes, at most 256, to a serial port, and returns whether it could.
 * It must not call this library with the buffers of the call that it serves.
 */
typedef bool (*attnscope_write)(void *context, const uint8_t *bytes, size_t size);

/**
 * The call did its work.
 */
#define ATTNSCOPE_OK 0

/**
 * A pointer that is needed is null.
 */
#define ATTNSCOPE_ERROR_NULL 1

/**
 * A pointer is not aligned for its type.
 */
#define ATTNSCOPE_ERROR_MISALIGNED 2

/**
 * Memory that the call writes overlaps another of its buffers, or itself through its strides.
 */
#define ATTNSCOPE_ERROR_OVERLAP 3

/**
 * A buffer is too small for its shape.
 */
#define ATTNSCOPE_ERROR_TOO_SMALL 4

/**
 * A size does not fit the address space.
 */
#define ATTNSCOPE_ERROR_OVERFLOW 5

/**
 * The shapes disagree, or there are no heads or no columns.
 */
#define ATTNSCOPE_ERROR_SHAPE 6

/**
 * A head, a query or a position is past the end.
 */
#define ATTNSCOPE_ERROR_INDEX 7

/**
 * A `dtype` is unknown, or is not one that this argument takes.
 */
#define ATTNSCOPE_ERROR_DTYPE 8

/**
 * A flag is unknown, an option is set without its flag, or a value is not one that is allowed.
 */
#define ATTNSCOPE_ERROR_INVALID 9

/**
 * A cache or a sender has not been through its `_init`.
 */
#define ATTNSCOPE_ERROR_UNINITIALIZED 10

/**
 * The cache, or a stream, has no room for the new tokens.
 */
#define ATTNSCOPE_ERROR_FULL 11

/**
 * The sender's `write` function failed. Some frames may have gone out.
 */
#define ATTNSCOPE_ERROR_PORT 12

/**
 * A size is past one of the `ATTNSCOPE_INT8_MAX_` limits, within which no sum can overflow.
 */
#define ATTNSCOPE_ERROR_TOO_LARGE 13

/**
 * The bytes are not a whole, undamaged image of a network.
 */
#define ATTNSCOPE_ERROR_IMAGE 14

/**
 * The image is of another version. `attnscope convert OLD.img -o NEW.img` migrates an older one.
 */
#define ATTNSCOPE_ERROR_VERSION 15

/**
 * In int8, an input or a result is far outside the example's range. The outputs may be wrong.
 */
#define ATTNSCOPE_ERROR_RANGE 16

/**
 * The network needs an operator that is not in the list.
 */
#define ATTNSCOPE_ERROR_OPERATOR 17

/**
 * `float`.
 */
#define ATTNSCOPE_F32 0

/**
 * `attnscope_f16`.
 */
#define ATTNSCOPE_F16 1

/**
 * One byte, 0 or 1. Only for masks.
 */
#define ATTNSCOPE_BOOL 2

/**
 * `int8_t`.
 */
#define ATTNSCOPE_I8 3

/**
 * `int16_t`. Only for outputs.
 */
#define ATTNSCOPE_I16 4

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * A few words that explain a status, in static memory. Never null.
 */
const char *attnscope_status_text(attnscope_status status);

/**
 * Sets `*size` to the bytes of scratch that run heads of these sizes at full speed, for any
 * number of heads, queries and keys. `ATTNSCOPE_SCRATCH_LEN` gives it at compile time.
 */
attnscope_status attnscope_scratch_size(size_t key_dim, size_t value_dim, size_t *size);

/**
 * Computes `softmax(queries * keys^T * scale) * values`, with `float` keys and values.
 *
 * - `queries`: `[heads][queries][key_dim]`, always `float`.
 * - `keys`: `[kv_heads][keys][key_dim]`. Head `h` uses key head `h / (heads / kv_heads)`.
 * - `values`: `[kv_heads][keys][value_dim]`.
 * - `options`: may be null.
 * - `output`: `[heads][queries][value_dim]`. A query with no allowed key gives zeros.
 * - `scratch`: at least `ATTNSCOPE_MIN_SCRATCH_LEN` floats. Its contents do not matter.
 */
attnscope_status attnscope_attend_f32(const struct attnscope_tensor *queries,
                                      const struct attnscope_tensor *keys,
                                      const struct attnscope_tensor *values,
                                      const struct attnscope_options *options,
                                      const struct attnscope_output *output,
                                      float *scratch,
                                      size_t scratch_size);

/**
 * Like `attnscope_attend_f32`, with keys and values of `ATTNSCOPE_F16`. Every sum is `float`.
 */
attnscope_status attnscope_attend_f16(const struct attnscope_tensor *queries,
                                      const struct attnscope_tensor *keys,
                                      const struct attnscope_tensor *values,
                                      const struct attnscope_options *options,
                                      const struct attnscope_output *output,
                                      float *scratch,
                                      size_t scratch_size);

/**
 * Writes one query's attention weights to `row`, one for each of the `float` keys.
 */
attnscope_status attnscope_weights_f32(const struct attnscope_tensor *queries,
                                       const struct attnscope_tensor *keys,
                                       const struct attnscope_options *options,
                                       size_t head,
                                       size_t query,
                                       float *row,
                                       size_t row_size);

/**
 * Like `attnscope_weights_f32`, with keys of `ATTNSCOPE_F16`.
 */
attnscope_status attnscope_weights_f16(const struct attnscope_tensor *queries,
                                       const struct attnscope_tensor *keys,
                                       const struct attnscope_options *options,
                                       size_t head,
                                       size_t query,
                                       float *row,
                                       size_t row_size);

/**
 * Writes the name of the back end in use, such as "avx2" or "cortex-m", with its final zero.
 * 16 bytes are enough.
 */
attnscope_status attnscope_backend_name(char *name, size_t name_size);

/**
 * Sets `*result` to the dot product of two vectors of `len` elements.
 */
attnscope_status attnscope_dot_f32(const float *a, const float *b, size_t len, float *result);

/**
 * Like `attnscope_dot_f32`, where `b` is f16. The sum is `float`.
 */
attnscope_status attnscope_dot_f16(const float *a,
                                   const attnscope_f16 *b,
                                   size_t len,
                                   float *result);

/**
 * Turns `len` scores of any size into weights that sum to 1, in place.
 * `-INFINITY` gives exactly 0, and a row of nothing else gives zeros.
 */
attnscope_status attnscope_softmax(float *scores, size_t len);

/**
 * Replaces each of `len` values `x <= 0` with `exp(x)`: the softmax's own `exp`.
 * Its relative error is under 1e-6 down to -87. What it gives above 0 is unspecified.
 */
attnscope_status attnscope_exp(float *values, size_t len);

/**
 * Sets to `-INFINITY` the score of every key `j > i + offset` in each row `i` of one head.
 */
attnscope_status attnscope_causal_mask(const struct attnscope_output *scores, ptrdiff_t offset);

/**
 * Rounds `len` floats to the nearest f16. Those beyond 65504 in size saturate.
 */
attnscope_status attnscope_narrow(const float *from, attnscope_f16 *to, size_t len);

/**
 * Converts `len` f16 numbers to floats, exactly.
 */
attnscope_status attnscope_widen(const attnscope_f16 *from, float *to, size_t len);

/**
 * Sets `*size` to the bytes of memory that a cache of `ATTNSCOPE_F32`, `ATTNSCOPE_F16` or
 * `ATTNSCOPE_I8` needs for `capacity` tokens. `ATTNSCOPE_CACHE_LEN` gives it at compile time.
 */
attnscope_status attnscope_cache_size(attnscope_dtype dtype,
                                      size_t kv_heads,
                                      size_t capacity,
                                      size_t key_dim,
                                      size_t value_dim,
                                      size_t *size);

/**
 * Makes an empty cache over `memory`, which must outlive it and be aligned for `dtype`.
 */
attnscope_status attnscope_cache_init(struct attnscope_cache *cache,
                                      attnscope_dtype dtype,
                                      size_t kv_heads,
                                      size_t capacity,
                                      size_t key_dim,
                                      size_t value_dim,
                                      void *memory,
                                      size_t memory_size);

/**
 * Forgets every token.
 */
attnscope_status attnscope_cache_clear(struct attnscope_cache *cache);

/**
 * Sets `*tokens` to the number of tokens held.
 */
attnscope_status attnscope_cache_tokens(struct attnscope_cache *cache, size_t *tokens);

/**
 * Stores `float` keys and values of `[kv_heads][tokens][...]`. If they do not all fit, it stores
 * none and gives `ATTNSCOPE_ERROR_FULL`.
 */
attnscope_status attnscope_cache_append(struct attnscope_cache *cache,
                                        const struct attnscope_tensor *keys,
                                        const struct attnscope_tensor *values);

/**
 * Like `attnscope_cache_append`, but a full cache is a ring, and forgets its oldest tokens.
 */
attnscope_status attnscope_cache_slide(struct attnscope_cache *cache,
                                       const struct attnscope_tensor *keys,
                                       const struct attnscope_tensor *values);

/**
 * Like `attnscope_attend_f32`, with the tokens held as the keys and values, oldest first.
 */
attnscope_status attnscope_cache_attend(struct attnscope_cache *cache,
                                        const struct attnscope_tensor *queries,
                                        const struct attnscope_options *options,
                                        const struct attnscope_output *output,
                                        float *scratch,
                                        size_t scratch_size);

/**
 * Like `attnscope_weights_f32`, with the tokens held as the keys, oldest first.
 */
attnscope_status attnscope_cache_weights(struct attnscope_cache *cache,
                                         const struct attnscope_tensor *queries,
                                         const struct attnscope_options *options,
                                         size_t head,
                                         size_t query,
                                         float *row,
                                         size_t row_size);

/**
 * Slides in any number of new tokens, and lets each attend to itself and the `capacity - 1`
 * before it. The attention is always causal, ignores `offset` and takes no mask.
 * `ATTNSCOPE_MIN_SCRATCH_LEN` floats of scratch are full speed for one token at a time.
 */
attnscope_status attnscope_cache_stream(struct attnscope_cache *cache,
                                        const struct attnscope_tensor *queries,
                                        const struct attnscope_tensor *keys,
                                        const struct attnscope_tensor *values,
                                        const struct attnscope_options *options,
                                        const struct attnscope_output *output,
                                        float *scratch,
                                        size_t scratch_size);

/**
 * Like `attnscope_cache_stream`, for a cache of `ATTNSCOPE_F32`. It links only that type's loops.
 */
attnscope_status attnscope_cache_stream_f32(struct attnscope_cache *cache,
                                            const struct attnscope_tensor *queries,
                                            const struct attnscope_tensor *keys,
                                            const struct attnscope_tensor *values,
                                            const struct attnscope_options *options,
                                            const struct attnscope_output *output,
                                            float *scratch,
                                            size_t scratch_size);

/**
 * Like `attnscope_cache_stream`, for a cache of `ATTNSCOPE_F16`. It links only that type's loops.
 */
attnscope_status attnscope_cache_stream_f16(struct attnscope_cache *cache,
                                            const struct attnscope_tensor *queries,
                                            const struct attnscope_tensor *keys,
                                            const struct attnscope_tensor *values,
                                            const struct attnscope_options *options,
                                            const struct attnscope_output *output,
                                            float *scratch,
                                            size_t scratch_size);

/**
 * Applies `linear` to each row of `input`, `[1][rows][inputs]`, giving `[1][rows][outputs]`.
 */
attnscope_status attnscope_linear_apply(const struct attnscope_linear *linear,
                                        const struct attnscope_tensor *input,
                                        const struct attnscope_output *output);

/**
 * PyTorch's `nn.LayerNorm`, in place, on `len` values that are vectors of `width`. `gain` has `width`
 * elements, and so has `bias`, unless it is null. PyTorch's `epsilon` is 1e-5.
 */
attnscope_status attnscope_layer_norm(float *values,
                                      size_t len,
                                      const float *gain,
                                      const float *bias,
                                      size_t width,
                                      float epsilon);

/**
 * Like `attnscope_layer_norm`, for PyTorch's `nn.RMSNorm`.
 */
attnscope_status attnscope_rms_norm(float *values,
                                    size_t len,
                                    const float *gain,
                                    size_t width,
                                    float epsilon);

/**
 * PyTorch's `nn.GELU`, in place. The error is under `3e-7 * max(|x|, 1)`.
 */
attnscope_status attnscope_gelu(float *values, size_t len);

/**
 * Like `attnscope_gelu`, for `nn.GELU(approximate="tanh")`.
 */
attnscope_status attnscope_gelu_tanh(float *values, size_t len);

/**
 * Like `attnscope_gelu`, for `nn.SiLU`.
 */
attnscope_status attnscope_silu(float *values, size_t len);

/**
 * RoPE: turns one token's queries or keys by its `position`, in place. The `len` values are heads of
 * an even `head_dim`, whose first half pairs with the second. `theta` is often 10000.
 */
attnscope_status attnscope_rope(float *values,
                                size_t len,
                                size_t head_dim,
                                size_t position,
                                float theta);

/**
 * Checks all of a network's image, with its checksum, and describes it. An image that arrives at run
 * time needs this once. One that `attnscope convert -o network.h` wrote has its sizes beside it.
 */
attnscope_status attnscope_network_check(const void *image,
                                         size_t image_size,
                                         struct attnscope_network_info *info);

/**
 * Runs a network on one sample. In int8 it does no float arithmetic, even on the input and the
 * output, and gives the same bits on every processor.
 *
 * - `image`: at a multiple of 4 bytes. Its checksum is not read, so a damaged weight gives a wrong
 *   output: see `attnscope_network_check`.
 * - `operators`: those that it may use, and then `NULL`. Only these are linked. A generated header
 *   has its network's list, and `attnscope_all_operators` runs any.
 * - `input`, `output`: all of its inputs, or outputs, one after another. Real numbers are `float`s,
 *   and ids and flags are `int32_t`s.
 * - `work`: as much as its header or `attnscope_network_check` says. Its contents do not matter.
 *
 * A network of `--stream` takes one frame, and keeps its state in `work`. Fill that with zeros to
 * start. `ATTNSCOPE_ERROR_FULL` says that its positions have run out.
 *
 * `ATTNSCOPE_ERROR_RANGE` says that the sample is too far from the example for int8. The output is
 * still written. An id outside its table gives `ATTNSCOPE_ERROR_INDEX`, and in int8 an input that is
 * not finite gives `ATTNSCOPE_ERROR_INVALID`.
 */
attnscope_status attnscope_network_run(const void *image,
                                       size_t image_size,
                                       const attnscope_operator *const *operators,
                                       const void *input,
                                       size_t input_size,
                                       void *output,
                                       size_t output_size,
                                       float *work,
                                       size_t work_size);

/**
 * Like `attnscope_network_run`, for a program with no floats at all. In int8, a real number is given
 * and taken as a count of the unit that `attnscope_network_exponent` gives. An output has one unit
 * for all of its values, so the largest is the class.
 */
attnscope_status attnscope_network_run_integers(const void *image,
                                                size_t image_size,
                                                const attnscope_operator *const *operators,
                                                const int32_t *input,
                                                size_t input_size,
                                                int32_t *output,
                                                size_t output_size,
                                                float *work,
                                                size_t work_size);

/**
 * For the value at `index` of the input or, with `is_output`, of the output: one unit of its
 * `int32_t` is 2 to the power of `exponent`.
 */
attnscope_status attnscope_network_exponent(const void *image,
                                            size_t image_size,
                                            bool is_output,
                                            size_t index,
                                            int32_t *exponent);

/**
 * Sets `*multiplier` to the one nearest to `scale`, which must be finite and not negative.
 */
attnscope_status attnscope_multiplier_from_float(float scale, attnscope_multiplier *multiplier);

/**
 * Sets `*multiplier` to `query_scale * key_scale / sqrt(key_dim)`, for the options' `scores`.
 * This links float arithmetic.
 */
attnscope_status attnscope_multiplier_for_scores(float query_scale,
                                                 float key_scale,
                                                 size_t key_dim,
                                                 attnscope_multiplier *multiplier);

/**
 * Attention over `ATTNSCOPE_I8` queries, keys and values, into an `ATTNSCOPE_I8` output, which
 * saturates. It needs no FPU, and gives the same bits on every processor.
 *
 * - The shapes are those of `attnscope_attend_f32`, up to `ATTNSCOPE_INT8_MAX_KEY_DIM` and
 *   `ATTNSCOPE_INT8_MAX_KEYS`.
 * - `options`: holds the scales, so it may not be null.
 * - `scratch`: see `ATTNSCOPE_INT8_SCRATCH_LEN`. Its contents do not matter.
 */
attnscope_status attnscope_int8_attend(const struct attnscope_tensor *queries,
                                       const struct attnscope_tensor *keys,
                                       const struct attnscope_tensor *values,
                                       const struct attnscope_int8_options *options,
                                       const struct attnscope_output *output,
                                       int32_t *scratch,
                                       size_t scratch_size);

/**
 * Like `attnscope_int8_attend`, with an output of `ATTNSCOPE_I16`. That is 256 times as fine as
 * the `int8_t` output: divide its scale by 256.
 */
attnscope_status attnscope_int8_attend16(const struct attnscope_tensor *queries,
                                         const struct attnscope_tensor *keys,
                                         const struct attnscope_tensor *values,
                                         const struct attnscope_int8_options *options,
                                         const struct attnscope_output *output,
                                         int32_t *scratch,
                                         size_t scratch_size);

/**
 * Writes one query's weights to `row`, one for each key. They sum to `ATTNSCOPE_INT8_WEIGHT_ONE`, up
 * to rounding. `scratch` needs `key_dim` elements.
 */
attnscope_status attnscope_int8_weights(const struct attnscope_tensor *queries,
                                        const struct attnscope_tensor *keys,
                                        const struct attnscope_int8_options *options,
                                        size_t head,
                                        size_t query,
                                        int32_t *row,
                                        size_t row_size,
                                        int32_t *scratch,
                                        size_t scratch_size);

/**
 * Like `attnscope_cache_append`, where the keys, the values and the cache are `ATTNSCOPE_I8`. All of
 * a cache's keys share one scale, and all of its values another.
 */
attnscope_status attnscope_int8_cache_append(struct attnscope_cache *cache,
                                             const struct attnscope_tensor *keys,
                                             const struct attnscope_tensor *values);

/**
 * Like `attnscope_int8_cache_append`, but a full cache is a ring, and forgets its oldest tokens.
 */
attnscope_status attnscope_int8_cache_slide(struct attnscope_cache *cache,
                                            const struct attnscope_tensor *keys,
                                            const struct attnscope_tensor *values);

/**
 * Like `attnscope_int8_attend`, with the tokens held as the keys and values, oldest first.
 */
attnscope_status attnscope_int8_cache_attend(struct attnscope_cache *cache,
                                             const struct attnscope_tensor *queries,
                                             const struct attnscope_int8_options *options,
                                             const struct attnscope_output *output,
                                             int32_t *scratch,
                                             size_t scratch_size);

/**
 * Like `attnscope_int8_cache_attend`, with an output of `ATTNSCOPE_I16`.
 */
attnscope_status attnscope_int8_cache_attend16(struct attnscope_cache *cache,
                                               const struct attnscope_tensor *queries,
                                               const struct attnscope_int8_options *options,
                                               const struct attnscope_output *output,
                                               int32_t *scratch,
                                               size_t scratch_size);

/**
 * Like `attnscope_int8_weights`, with the tokens held as the keys, oldest first.
 */
attnscope_status attnscope_int8_cache_weights(struct attnscope_cache *cache,
                                              const struct attnscope_tensor *queries,
                                              const struct attnscope_int8_options *options,
                                              size_t head,
                                              size_t query,
                                              int32_t *row,
                                              size_t row_size,
                                              int32_t *scratch,
                                              size_t scratch_size);

/**
 * Like `attnscope_cache_stream`, with the types of `attnscope_int8_attend`. Any number of tokens
 * give the same bits as they do one at a time.
 */
attnscope_status attnscope_int8_cache_stream(struct attnscope_cache *cache,
                                             const struct attnscope_tensor *queries,
                                             const struct attnscope_tensor *keys,
                                             const struct attnscope_tensor *values,
                                             const struct attnscope_int8_options *options,
                                             const struct attnscope_output *output,
                                             int32_t *scratch,
                                             size_t scratch_size);

/**
 * Like `attnscope_int8_cache_stream`, with an output of `ATTNSCOPE_I16`.
 */
attnscope_status attnscope_int8_cache_stream16(struct attnscope_cache *cache,
                                               const struct attnscope_tensor *queries,
                                               const struct attnscope_tensor *keys,
                                               const struct attnscope_tensor *values,
                                               const struct attnscope_int8_options *options,
                                               const struct attnscope_output *output,
                                               int32_t *scratch,
                                               size_t scratch_size);

/**
 * Applies `linear` to each row of `input`, `[1][rows][inputs]`, giving `[1][rows][outputs]`. Both are
 * `ATTNSCOPE_I8`, and the output saturates. `ATTNSCOPE_INT8_LINEAR_SCRATCH_LEN` sizes `scratch`.
 */
attnscope_status attnscope_int8_linear_apply(const struct attnscope_int8_linear *linear,
                                             const struct attnscope_tensor *input,
                                             const struct attnscope_output *output,
                                             int32_t *scratch,
                                             size_t scratch_size);

/**
 * Like `attnscope_int8_linear_apply`, with an output of `ATTNSCOPE_I16`. The multipliers alone set
 * its scale.
 */
attnscope_status attnscope_int8_linear_apply16(const struct attnscope_int8_linear *linear,
                                               const struct attnscope_tensor *input,
                                               const struct attnscope_output *output,
                                               int32_t *scratch,
                                               size_t scratch_size);

/**
 * Makes a sender that hands its frames to `write`, along with `context`, which may be null.
 */
attnscope_status attnscope_sender_init(struct attnscope_sender *sender,
                                       attnscope_write write,
                                       void *context);

/**
 * Says what the board and its model are. The names are UTF-8, and are cut to 64 bytes.
 * `positions` is the most queries, and the most keys, in a run.
 */
attnscope_status attnscope_send_description(struct attnscope_sender *sender,
                                            const char *board,
                                            const char *model,
                                            uint16_t layers,
                                            uint16_t heads,
                                            uint16_t positions,
                                            bool causal);

/**
 * Starts a run: one window of time steps, or one sequence of tokens.
 */
attnscope_status attnscope_send_begin(struct attnscope_sender *sender, uint16_t positions);

/**
 * Labels a position, with up to 64 bytes of UTF-8. Without labels, the explorer numbers them.
 */
attnscope_status attnscope_send_token(struct attnscope_sender *sender,
                                      uint16_t position,
                                      uint32_t id,
                                      const char *label);

/**
 * Sends one query's `len` weights, as f16, for the explorer to draw.
 */
attnscope_status attnscope_send_row(struct attnscope_sender *sender,
                                    uint16_t layer,
                                    uint16_t head,
                                    uint16_t query,
                                    const float *weights,
                                    size_t len);

/**
 * Like `attnscope_send_row`, for a row from `attnscope_int8_weights`. It does no float arithmetic.
 */
attnscope_status attnscope_int8_send_row(struct attnscope_sender *sender,
                                         uint16_t layer,
                                         uint16_t head,
                                         uint16_t query,
                                         const int32_t *weights,
                                         size_t len);

/**
 * Sends `len` values of a row-major tensor of up to 4 dimensions, from the index `offset` on.
 *
 * Parts may come in any order. `attnscope live --expect` compares the tensors by `name`.
 */
attnscope_status attnscope_send_tensor_f32(struct attnscope_sender *sender,
                                           const char *name,
                                           const uint16_t *shape,
                                           size_t rank,
                                           uint32_t offset,
                                           const float *values,
                                           size_t len);

/**
 * Like `attnscope_send_tensor_f32`, with f16 values.
 */
attnscope_status attnscope_send_tensor_f16(struct attnscope_sender *sender,
                                           const char *name,
                                           const uint16_t *shape,
                                           size_t rank,
                                           uint32_t offset,
                                           const attnscope_f16 *values,
                                           size_t len);

/**
 * Says that computing `positions` positions took `micros` microseconds.
 */
attnscope_status attnscope_send_timing(struct attnscope_sender *sender,
                                       uint16_t positions,
                                       uint32_t micros);

/**
 * Ends a run that had `positions` positions.
 */
attnscope_status attnscope_send_end(struct attnscope_sender *sender, uint16_t positions);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* ATTNSCOPE_H */
