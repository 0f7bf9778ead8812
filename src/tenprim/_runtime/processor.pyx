"""What the processor and the operating system let us run."""

cdef extern from *:
    """
    #ifdef __x86_64__
    #include <cpuid.h>
    #define TP_HAS(feature) __builtin_cpu_supports(feature)
    #define tp_cpuid __get_cpuid
    #else
    #define TP_HAS(feature) 0
    #define tp_cpuid(...) 0
    #endif
    """
    bint cpuid "tp_cpuid"(unsigned leaf, unsigned* eax, unsigned* ebx, unsigned* ecx, unsigned* edx)
    # The compiler's -mavx2 allows these older instructions too.
    const bint SSE3 '(TP_HAS("sse3") && TP_HAS("ssse3"))'
    const bint SSE4 '(TP_HAS("sse4.1") && TP_HAS("sse4.2") && TP_HAS("popcnt"))'
    const bint AVX 'TP_HAS("avx")'
    const bint AVX2 'TP_HAS("avx2")'
    const bint FMA 'TP_HAS("fma")'
    const bint BMI 'TP_HAS("bmi")'
    const bint BMI2 'TP_HAS("bmi2")'
    const bint AVX512F 'TP_HAS("avx512f")'
    const bint AVX512VL 'TP_HAS("avx512vl")'
    const bint AVX512BW 'TP_HAS("avx512bw")'
    const bint AVX512DQ 'TP_HAS("avx512dq")'


cdef bint has_f16c() noexcept:
    """Older compilers do not know its name, so its bit is read."""
    cdef unsigned eax = 0, ebx = 0, ecx = 0, edx = 0
    return AVX and cpuid(1, &eax, &ebx, &ecx, &edx) and ecx >> 29 & 1


def features():
    """The compiler's -m flags whose code can run here, among those that the kernels are built with."""
    usable = {
        "avx2": SSE3 and SSE4 and AVX and AVX2, "fma": FMA, "f16c": has_f16c(), "bmi": BMI, "bmi2": BMI2,
        "avx512f": AVX512F, "avx512vl": AVX512VL, "avx512bw": AVX512BW, "avx512dq": AVX512DQ,
    }
    return {name for name in usable if usable[name]}
