
/** The version of this interface. It goes up when something is added. */
#define ATTNSCOPE_INTERFACE_VERSION 1

/** Initializes an `attnscope_tensor` over a whole `float` array (not a pointer). */
#define ATTNSCOPE_TENSOR(array, heads, rows, cols) \
  ATTNSCOPE_TENSOR_OF(ATTNSCOPE_F32, array, heads, rows, cols)

/** Initializes an `attnscope_tensor` over a whole array of any `attnscope_dtype`. */
#define ATTNSCOPE_TENSOR_OF(dtype, array, heads, rows, cols) \
  { (array), sizeof(array), (dtype), (heads), (rows), (cols), 0, 0 }

/** Initializes an `attnscope_output` over a whole `float` array. */
#define ATTNSCOPE_OUTPUT(array, heads, rows, cols) ATTNSCOPE_TENSOR(array, heads, rows, cols)

/**
 * The floats of scratch that run heads of these sizes at full speed, for any number of heads,
 * queries and keys. Only processors with SIMD gain from more than the least.
 */
#if defined(__x86_64__) || defined(__i386__) || defined(_M_X64) || defined(_M_IX86) || \
    defined(__aarch64__) || defined(_M_ARM64) || defined(__ARM_NEON) || defined(__wasm_simd128__)
#define ATTNSCOPE_SCRATCH_LEN(key_dim, value_dim) (@PC_SCRATCH@)
#elif defined(__ARM_FEATURE_MVE)
#define ATTNSCOPE_SCRATCH_LEN(key_dim, value_dim) (@HELIUM_SCRATCH@)
#else
#define ATTNSCOPE_SCRATCH_LEN(key_dim, value_dim) (@MICROCONTROLLER_SCRATCH@)
#endif

/** The least scratch that runs any shape. It is full speed for a few queries, as in decoding. */
#define ATTNSCOPE_MIN_SCRATCH_LEN ATTNSCOPE_SCRATCH_LEN(0, 0)

/** The elements, `float` or `attnscope_f16`, of a cache's memory. */
#define ATTNSCOPE_CACHE_LEN(kv_heads, capacity, key_dim, value_dim) \
  ((size_t)(kv_heads) * (capacity) * ((key_dim) + (value_dim)))

/** The floats of work with which a layer lets `frames` frames attend to `memory_frames`. */
#define ATTNSCOPE_LAYER_WORK_LEN(width, heads, frames, memory_frames) \
  ((size_t)2 * (width) * ((frames) + (memory_frames)) + \
   ATTNSCOPE_MAX_(memory_frames, ATTNSCOPE_SCRATCH_LEN((width) / (heads), (width) / (heads))))

/** The floats of work with which a layer takes one frame through a cache of this capacity. */
#define ATTNSCOPE_LAYER_STEP_LEN(width, capacity) \
  ((size_t)4 * (width) + ATTNSCOPE_MAX_(capacity, ATTNSCOPE_MIN_SCRATCH_LEN))

#define ATTNSCOPE_MAX_(a, b) ((size_t)(a) > (size_t)(b) ? (size_t)(a) : (size_t)(b))
