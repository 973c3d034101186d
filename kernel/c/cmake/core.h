/* Names the archive that suits a compiler and its flags. It is only ever preprocessed:
 *
 *     arm-none-eabi-gcc YOUR FLAGS -E -P core.h
 */

#if __ARM_ARCH_PROFILE == 'M' && !defined(__ARM_BIG_ENDIAN)
#  if __ARM_ARCH_ISA_THUMB < 2
#    define CORE cortex-m0
#  elif !defined(__ARM_FEATURE_DSP) && __ARM_ARCH >= 8 && defined(__ARM_PCS_VFP)
#    define HAS_FPU
#    define CORE cortex-m33-nodsp
#  elif !defined(__ARM_FEATURE_DSP)
#    define CORE cortex-m3
#  elif !defined(__ARM_FP)
#    define CORE cortex-m4
#  else
#    define HAS_FPU
#    if __ARM_FEATURE_MVE & 2
#      define CORE cortex-m55
#    elif __ARM_ARCH >= 8
#      define CORE cortex-m33
#    else
#      define CORE cortex-m4f
#    endif
#  endif
#  if defined(HAS_FPU) && defined(__ARM_PCS_VFP)
attnscope_core CORE-hard
#  elif defined(HAS_FPU)
attnscope_core CORE-softfp
#  elif !defined(__ARM_PCS_VFP)
attnscope_core CORE
#  endif

#elif __riscv_xlen == 32 && defined(__riscv_mul) && defined(__riscv_compressed) && !defined(__riscv_32e)
#  if defined(__riscv_float_abi_single)
attnscope_core rv32imafc
#  elif defined(__riscv_float_abi_soft) && defined(__riscv_atomic)
attnscope_core rv32imac
#  elif defined(__riscv_float_abi_soft)
attnscope_core rv32imc
#  endif
#endif
