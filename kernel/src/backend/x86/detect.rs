//! Which vectors the processor has, and the operating system saves.

use core::arch::x86_64::{__cpuid, __cpuid_count, _xgetbv, CpuidResult};
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

/// Each level includes those before it.
#[derive(Clone, Copy)]
pub enum Level {
    Sse2 = 1,
    /// With FMA and F16C.
    Avx2,
    /// Its F, BW, DQ and VL parts.
    Avx512,
    /// With its integer dot products too.
    Vnni,
}

#[inline]
pub fn has(level: Level) -> bool {
    const UNKNOWN: u8 = 0;
    // `cpuid` traps to the hypervisor in a virtual machine, so ask only once.
    static FOUND: AtomicU8 = AtomicU8::new(UNKNOWN);
    if FOUND.load(Relaxed) == UNKNOWN {
        FOUND.store(ask_processor() as u8, Relaxed);
    }
    FOUND.load(Relaxed) >= level as u8
}

#[cold]
fn ask_processor() -> Level {
    const FMA_OSXSAVE_AVX_F16C: u32 = 1 << 12 | 1 << 27 | 1 << 28 | 1 << 29;
    const AVX2: u32 = 1 << 5;
    const AVX512_F_DQ_BW_VL: u32 = 1 << 16 | 1 << 17 | 1 << 30 | 1 << 31;
    const AVX512_VNNI: u32 = 1 << 11;
    const SAVES_YMM: u32 = 0b110;
    const SAVES_MASKS_AND_ZMM: u32 = 0b1110_0000;
    let all = |bits: u32, wanted: u32| bits & wanted == wanted;

    // An SGX enclave may not run `cpuid`.
    if cfg!(target_env = "sgx") || __cpuid(0).eax < 7 || !all(__cpuid(1).ecx, FMA_OSXSAVE_AVX_F16C)
    {
        return Level::Sse2;
    }
    // SAFETY: OSXSAVE, checked above, says that `xgetbv` is enabled.
    let saved = unsafe { _xgetbv(0) } as u32;
    let CpuidResult { ebx: features, ecx: more_features, .. } = __cpuid_count(7, 0);
    if !all(features, AVX2) || !all(saved, SAVES_YMM) {
        Level::Sse2
    } else if !all(features, AVX512_F_DQ_BW_VL) || !all(saved, SAVES_MASKS_AND_ZMM) {
        Level::Avx2
    } else if !all(more_features, AVX512_VNNI) {
        Level::Avx512
    } else {
        Level::Vnni
    }
}
