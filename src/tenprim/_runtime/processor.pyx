"""What the processor and the operating system let us run."""

cdef extern from *:
    """
    #ifdef __x86_64__
    #define TP_CPU_HAS(feature) __builtin_cpu_supports(feature)
    #else
    #define TP_CPU_HAS(feature) 0
    #endif
    """
    const bint HAS_AVX2 '(TP_CPU_HAS("avx2") && TP_CPU_HAS("fma") && TP_CPU_HAS("bmi2"))'
    const bint HAS_AVX512_CORE '(TP_CPU_HAS("avx512f") && TP_CPU_HAS("avx512vl"))'
    const bint HAS_AVX512_TYPES '(TP_CPU_HAS("avx512bw") && TP_CPU_HAS("avx512dq"))'


def has_avx2():
    return HAS_AVX2


def has_avx512():
    return HAS_AVX2 and HAS_AVX512_CORE and HAS_AVX512_TYPES
