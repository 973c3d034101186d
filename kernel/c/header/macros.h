
/** The version of this interface. It goes up when the header changes. */
#define ATTNSCOPE_INTERFACE_VERSION 3

/** The code for one kind of a network's operations. See `attnscope_network_run`. */
typedef struct attnscope_operator attnscope_operator;

#ifdef __cplusplus
extern "C" {
#endif
extern const attnscope_operator
@OPERATORS@;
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
#define ATTNSCOPE_SCRATCH_LEN(key_dim, value_dim) (@PC_SCRATCH@)
#define ATTNSCOPE_MIN_SCRATCH_LEN @PC_MIN_SCRATCH@
#elif defined(__ARM_FEATURE_MVE)
#define ATTNSCOPE_SCRATCH_LEN(key_dim, value_dim) (@HELIUM_SCRATCH@)
#define ATTNSCOPE_MIN_SCRATCH_LEN @MICROCONTROLLER_SCRATCH@
#else
#define ATTNSCOPE_SCRATCH_LEN(key_dim, value_dim) (@MICROCONTROLLER_SCRATCH@)
#define ATTNSCOPE_MIN_SCRATCH_LEN @MICROCONTROLLER_SCRATCH@
#endif

/** The elements, `float`, `attnscope_f16` or `int8_t`, of a cache's memory. */
#define ATTNSCOPE_CACHE_LEN(kv_heads, capacity, key_dim, value_dim) \
  ((size_t)(kv_heads) * (capacity) * ((key_dim) + (value_dim)))

/** The limits of the integer functions: on a key's width, on the keys, and on a layer's inputs. */
#define ATTNSCOPE_INT8_MAX_KEY_DIM @MAX_KEY_DIM@
#define ATTNSCOPE_INT8_MAX_KEYS @MAX_KEYS@
#define ATTNSCOPE_INT8_MAX_INPUTS @MAX_INPUTS@

/**
 * The `int32_t`s of scratch that run integer attention at full speed, for any number of heads,
 * queries and keys. A quarter of it is enough, and takes one query and one head at a time.
 */
#define ATTNSCOPE_INT8_SCRATCH_LEN(key_dim, value_dim) (@INT8_SCRATCH@)

/** The same for an integer linear layer, where a quarter is full speed for one row at a time. */
#define ATTNSCOPE_INT8_LINEAR_SCRATCH_LEN(inputs) (@INT8_LINEAR_SCRATCH@)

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
