/* Vector types and primitives. simd.pxd says what each one does.
 *
 * The width comes from the build (TP_VECTOR_BYTES). Every primitive has a portable form, so
 * any width compiles for any target; an intrinsic only stands in where the target has one.
 */
#ifndef TENPRIM_SIMD_H
#define TENPRIM_SIMD_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if TP_VECTOR_BYTES == 64 && defined(__AVX512F__)
#define TP_AVX512 1
#define TP_X86(name) _mm512_##name
typedef long long tp_whole __attribute__((vector_size(64)));
#elif TP_VECTOR_BYTES == 32 && defined(__AVX2__)
#define TP_AVX2 1
#define TP_X86(name) _mm256_##name
typedef long long tp_whole __attribute__((vector_size(32)));
#elif TP_VECTOR_BYTES == 16 && defined(__SSE2__)
#define TP_X86(name) _mm_##name
typedef long long tp_whole __attribute__((vector_size(16)));
#endif

#if TP_AVX512 || TP_AVX2
#include <immintrin.h>
#elif defined(TP_X86)
#include <emmintrin.h>
#endif

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
#define TP_HAS_FMA 1
#else
#define TP_HAS_FMA 0
#endif

#if TP_VECTOR_BYTES == 64 || defined(__aarch64__)
#define TP_REGISTERS 32
#else
#define TP_REGISTERS 16
#endif

#define TP_INLINE static inline __attribute__((always_inline))

#define TP_VECTOR(name, lane, like)                                  \
    typedef lane name __attribute__((vector_size(TP_VECTOR_BYTES))); \
    static const name like __attribute__((unused)) = {0};
TP_VECTOR(vf32, float, TP_F32)
TP_VECTOR(vf64, double, TP_F64)
TP_VECTOR(vi8, int8_t, TP_I8)
TP_VECTOR(vi16, int16_t, TP_I16)
TP_VECTOR(vi32, int32_t, TP_I32)
TP_VECTOR(vi64, int64_t, TP_I64)
TP_VECTOR(vu8, uint8_t, TP_U8)
TP_VECTOR(vu16, uint16_t, TP_U16)
TP_VECTOR(vu32, uint32_t, TP_U32)
TP_VECTOR(vu64, uint64_t, TP_U64)

/* Cython prefixes each specialisation of a fused declaration. simd.pxd puts the C name in
 * brackets, so that the prefix is one of these macros and the generic primitive is left. */
#define __pyx_fuse_0(name) name
#define __pyx_fuse_1(name) name
#define __pyx_fuse_2(name) name
#define __pyx_fuse_3(name) name
#define __pyx_fuse_4(name) name
#define __pyx_fuse_5(name) name
#define __pyx_fuse_6(name) name
#define __pyx_fuse_7(name) name
#define __pyx_fuse_8(name) name
#define __pyx_fuse_9(name) name

/* ---- Type-generic plumbing. A macro evaluates each argument once. ---- */

#define TP_TYPE(v) __typeof__(+(v))
#define TP_LANE(v) __typeof__(((TP_TYPE(v)){0})[0])
#define TP_SIGNED(v) __typeof__((v) < (v))
#define TP_REAL(v, name) _Generic((v), vf32: name##_f32, vf64: name##_f64)

#define tp_lane_bytes(v) ((ptrdiff_t)sizeof((v)[0]))
#define tp_lanes(v) (TP_VECTOR_BYTES / tp_lane_bytes(v))

#define tp_splat(like, x) ({                                                   \
    __auto_type s_ = (x);                                                      \
    _Generic(s_, TP_TYPE(like): s_,                                            \
             default: (TP_LANE(like))_Generic(s_, TP_TYPE(like): 0, default: s_)) \
        - (TP_TYPE(like)){0}; })

#define TP_WITH1(a, result) ({ __auto_type a_ = +(a); result; })
#define TP_WITH2(a, b, result) \
    ({ __auto_type a_ = +(a); __auto_type b_ = tp_splat(a_, b); result; })
#define TP_WITH3(a, b, c, result) \
    ({ __auto_type a_ = +(a); __auto_type b_ = tp_splat(a_, b); \
       __auto_type c_ = tp_splat(a_, c); result; })
#define TP_EACH_LANE(v, value) \
    ({ TP_TYPE(v) r_; for (int i = 0; i < tp_lanes(v); i++) r_[i] = (value); r_; })

#define TP_2(F, x, i) F(x, (i)), F(x, (i + 1))
#define TP_4(F, x, i) TP_2(F, x, i), TP_2(F, x, i + 2)
#define TP_8(F, x, i) TP_4(F, x, i), TP_4(F, x, i + 4)
#define TP_16(F, x, i) TP_8(F, x, i), TP_8(F, x, i + 8)
#define TP_32(F, x, i) TP_16(F, x, i), TP_16(F, x, i + 16)
#define TP_64(F, x, i) TP_32(F, x, i), TP_32(F, x, i + 32)
#if TP_VECTOR_BYTES == 64
#define TP_ALL_vu8 TP_64
#define TP_ALL_vu16 TP_32
#define TP_ALL_vu32 TP_16
#define TP_ALL_vu64 TP_8
#elif TP_VECTOR_BYTES == 32
#define TP_ALL_vu8 TP_32
#define TP_ALL_vu16 TP_16
#define TP_ALL_vu32 TP_8
#define TP_ALL_vu64 TP_4
#else
#define TP_ALL_vu8 TP_16
#define TP_ALL_vu16 TP_8
#define TP_ALL_vu32 TP_4
#define TP_ALL_vu64 TP_2
#endif

/* Lane i of the result is lane F(x, i) of a and b laid end to end. */
#ifdef __clang__
#define TP_SHUFFLE(T, a, b, F, x) (vu8) __builtin_shufflevector((T)(a), (T)(b), TP_ALL_##T(F, x, 0))
#else
#define TP_SHUFFLE(T, a, b, F, x) (vu8) __builtin_shuffle((T)(a), (T)(b), (T){TP_ALL_##T(F, x, 0)})
#endif

/* ---- Memory ---- */

#define tp_load(like, p) ({ TP_TYPE(like) r_; memcpy(&r_, (p), sizeof r_); r_; })
#define tp_store(v, p) TP_WITH1(v, (void)memcpy((p), &a_, sizeof a_))
#define tp_broadcast(like, p) ({ TP_LANE(like) x_; memcpy(&x_, (p), sizeof x_); tp_splat(like, x_); })
#define tp_store_lane(v, p) ({ __auto_type x_ = (v)[0]; (void)memcpy((p), &x_, sizeof x_); })
#if TP_AVX512 || TP_AVX2
#define tp_in_register(v) TP_WITH1(v, ({ __asm__("" : "+v"(a_)); a_; }))
#else
#define tp_in_register(v) (v)
#endif
#define tp_prefetch(p) __builtin_prefetch(p)
#define tp_prefetch_far(p) __builtin_prefetch(p, 0, 2)
#if TP_AVX512
#define TP_HAS_COMPRESS 1
static inline long tp_native_compress(vu8 v, const char *flags, char *out, long size) {
    __m128i bytes = size == 4 ? _mm_loadu_si128((const void *)flags) : _mm_loadl_epi64((const void *)flags);
    unsigned chosen = _mm_test_epi8_mask(bytes, bytes);
    _mm512_storeu_si512(out, size == 4 ? _mm512_mask_compress_epi32((tp_whole)v, chosen, (tp_whole)v)
                                       : _mm512_mask_compress_epi64((tp_whole)v, chosen, (tp_whole)v));
    return __builtin_popcount(chosen);
}
#else
#define TP_HAS_COMPRESS 0
#define tp_native_compress(v, flags, out, size) 0
#endif
#if TP_AVX512
#define tp_stream(v, p) _mm512_stream_si512((void *)(p), (tp_whole)(v))
#elif TP_AVX2
#define tp_stream(v, p) _mm256_stream_si256((void *)(p), (tp_whole)(v))
#else
#define tp_stream(v, p) tp_store(v, p)
#endif

#define TP_INDEX(x, i) i
TP_INLINE vu8 tp_leading_mask(ptrdiff_t count, ptrdiff_t size) {
    if (size >= 4) return (vu8)((vi32){TP_ALL_vu32(TP_INDEX, 0, 0)} < (int32_t)(count * size / 4));
    return (vu8)((vi8){TP_ALL_vu8(TP_INDEX, 0, 0)} < (int8_t)(count * size));
}

TP_INLINE vu8 tp_load_leading(const void *p, ptrdiff_t count, ptrdiff_t size) {
#if TP_AVX512
    if (size >= 4) return (vu8)_mm512_maskz_loadu_epi32(_bzhi_u32(-1, count * size / 4), p);
    return (vu8)_mm512_maskz_loadu_epi8(_bzhi_u64(-1, count * size), p);
#else
#if TP_AVX2
    if (size >= 4) return (vu8)_mm256_maskload_epi32(p, (tp_whole)tp_leading_mask(count, size));
#endif
    if (size >= 4) {
        vu32 words = {0};
        for (int i = 0; i < tp_lanes(words); i++)
            if (i * 4 < count * size) words[i] = tp_broadcast(words, (const char *)p + 4 * i)[0];
        return (vu8)words;
    }
    vu8 bytes = {0};
    memcpy(&bytes, p, count * size);
    return bytes;
#endif
}

TP_INLINE void tp_store_leading(vu8 v, void *p, ptrdiff_t count, ptrdiff_t size) {
#if TP_AVX512
    if (size >= 4) _mm512_mask_storeu_epi32(p, _bzhi_u32(-1, count * size / 4), (tp_whole)v);
    else _mm512_mask_storeu_epi8(p, _bzhi_u64(-1, count * size), (tp_whole)v);
#else
    /* By halves, since AVX2's masked store is microcoded on AMD. */
    const char *from = (const char *)&v;
    char *to = p;
    _Pragma("GCC unroll 7")
    for (ptrdiff_t piece = TP_VECTOR_BYTES; piece >= size; piece /= 2)
        if (count * size & piece) {
            memcpy(to, from, piece);
            to += piece, from += piece;
        }
#endif
}

TP_INLINE vi32 tp_load_words(vi32 mask, const char *p, vi32 rest) {
#if TP_AVX512
    return (vi32)_mm512_mask_loadu_epi32((tp_whole)rest, _mm512_movepi32_mask((tp_whole)mask), p);
#elif TP_AVX2
    return (vi32)_mm256_maskload_epi32((const void *)p, (tp_whole)mask) | (rest & ~mask);
#else
    if (mask[0] & mask[tp_lanes(mask) - 1]) return tp_load(rest, p);
    return TP_EACH_LANE(rest, mask[i] ? tp_broadcast(rest, p + 4 * i)[0] : rest[i]);
#endif
}

#define tp_load_where(mask, p, rest) ((TP_TYPE(mask))tp_load_words((vi32)(mask), p, (vi32)(rest)))
#define tp_first_lanes(like, count) ((TP_TYPE(like))tp_leading_mask(count, tp_lane_bytes(like)))
#define tp_load_first(like, p, count) ((TP_TYPE(like))tp_load_leading(p, count, tp_lane_bytes(like)))
#define tp_store_first(v, p, count) TP_WITH1(v, tp_store_leading((vu8)a_, p, count, tp_lane_bytes(a_)))

TP_INLINE vu8 tp_load_quads(const char *p, ptrdiff_t stride) {
#define TP_QUAD(i) _mm_loadu_si128((const void *)(p + i * stride))
#if TP_AVX512
    tp_whole r = _mm512_inserti32x4(_mm512_castsi128_si512(TP_QUAD(0)), TP_QUAD(1), 1);
    return (vu8)_mm512_inserti32x4(_mm512_inserti32x4(r, TP_QUAD(2), 2), TP_QUAD(3), 3);
#elif TP_AVX2
    return (vu8)_mm256_inserti128_si256(_mm256_castsi128_si256(TP_QUAD(0)), TP_QUAD(1), 1);
#else
    vu8 r;
    for (int i = 0; i < TP_VECTOR_BYTES / 16; i++) memcpy((char *)&r + 16 * i, p + i * stride, 16);
    return r;
#endif
}

TP_INLINE void tp_store_quads(vu8 v, char *p, ptrdiff_t stride) {
#define TP_PUT_QUAD(i, quad) _mm_storeu_si128((void *)(p + i * stride), quad)
#if TP_AVX512
    TP_PUT_QUAD(0, _mm512_castsi512_si128((tp_whole)v));
    TP_PUT_QUAD(1, _mm512_extracti32x4_epi32((tp_whole)v, 1));
    TP_PUT_QUAD(2, _mm512_extracti32x4_epi32((tp_whole)v, 2));
    TP_PUT_QUAD(3, _mm512_extracti32x4_epi32((tp_whole)v, 3));
#elif TP_AVX2
    TP_PUT_QUAD(0, _mm256_castsi256_si128((tp_whole)v));
    TP_PUT_QUAD(1, _mm256_extracti128_si256((tp_whole)v, 1));
#else
    for (int i = 0; i < TP_VECTOR_BYTES / 16; i++) memcpy(p + i * stride, (char *)&v + 16 * i, 16);
#endif
}

/* ---- Masks and bits ---- */

#if defined(TP_X86) && TP_VECTOR_BYTES == 16
/* GCC 12 crashes if it merges masks into a comparison of 64-bit integers, which SSE2 lacks. */
#define TP_TRUTH(like, test) ({ __auto_type m_ = (TP_TYPE(like))(test); __asm__("" : "+x"(m_)); m_; })
#else
#define TP_TRUTH(like, test) ((TP_TYPE(like))(test))
#endif
#define tp_less(a, b) TP_WITH2(a, b, TP_TRUTH(a_, a_ < b_))
#define tp_less_equal(a, b) TP_WITH2(a, b, TP_TRUTH(a_, a_ <= b_))
#define tp_greater(a, b) TP_WITH2(a, b, TP_TRUTH(a_, a_ > b_))
#define tp_greater_equal(a, b) TP_WITH2(a, b, TP_TRUTH(a_, a_ >= b_))
#define tp_equal(a, b) TP_WITH2(a, b, TP_TRUTH(a_, a_ == b_))
#define tp_not_equal(a, b) TP_WITH2(a, b, TP_TRUTH(a_, a_ != b_))
#define tp_is_nan(a) TP_WITH1(a, TP_TRUTH(a_, a_ != a_))

#define TP_BITS(v) ((TP_SIGNED(v))(v))
/* Spelled as a comparison, so that the compiler knows a mask when it sees one. */
#if TP_AVX512 || TP_AVX2
#define TP_MASK(m) (TP_BITS(m) < 0)
#else
#define TP_MASK(m) TP_BITS(m)
#endif
#define TP_BLEND(m, a, b) (TP_TYPE(m))((TP_BITS(a) & TP_MASK(m)) | (TP_BITS(b) & ~TP_MASK(m)))
#define tp_select(mask, a, b) TP_WITH3(mask, a, b, TP_BLEND(a_, b_, c_))
#define tp_bit_and(a, b) TP_WITH2(a, b, (TP_TYPE(a_))(TP_BITS(a_) & TP_BITS(b_)))
#define tp_bit_or(a, b) TP_WITH2(a, b, (TP_TYPE(a_))(TP_BITS(a_) | TP_BITS(b_)))
#define tp_bit_xor(a, b) TP_WITH2(a, b, (TP_TYPE(a_))(TP_BITS(a_) ^ TP_BITS(b_)))
#define tp_bit_clear(a, b) TP_WITH2(a, b, (TP_TYPE(a_))(TP_BITS(a_) & ~TP_BITS(b_)))
#define tp_bit_not(a) TP_WITH1(a, (TP_TYPE(a_))~TP_BITS(a_))
#define tp_bits_add(a, b) TP_WITH2(a, b, (TP_TYPE(a_))(TP_BITS(a_) + TP_BITS(b_)))
#define tp_bits_subtract(a, b) TP_WITH2(a, b, (TP_TYPE(a_))(TP_BITS(a_) - TP_BITS(b_)))
#define tp_from_bits(like, bits) ((TP_TYPE(like))tp_splat(TP_BITS(like), bits))
#define tp_reinterpret(like, v) ((TP_TYPE(like))(v))

#define TP_UNSIGNED(v) _Generic((v), vf32: (vu32)(v), vf64: (vu64)(v))
#define tp_shift_left(a, n) TP_WITH1(a, (TP_TYPE(a_))(TP_UNSIGNED(a_) << (n)))
#define tp_shift_right(a, n) TP_WITH1(a, (TP_TYPE(a_))(TP_UNSIGNED(a_) >> (n)))

TP_INLINE uint64_t tp_byte_signs(vu8 v) {
#if TP_AVX512
    return _mm512_movepi8_mask((tp_whole)v);
#elif defined(TP_X86)
    return (uint32_t)TP_X86(movemask_epi8)((tp_whole)v);
#else
    uint64_t signs = 0;
    for (int i = 0; i < tp_lanes(TP_U64); i++)
        signs |= (((vu64)v)[i] & 0x8080808080808080) * 0x0002040810204081 >> 56 << 8 * i;
    return signs;
#endif
}
#define tp_any_lane(mask) (tp_byte_signs((vu8)(mask)) != 0)
#define tp_rarely(mask) __builtin_expect(tp_any_lane(mask), 0)
#define tp_count_set(mask) TP_WITH1(mask, __builtin_popcountll(tp_byte_signs((vu8)a_)) / tp_lane_bytes(a_))
#define tp_first_set(mask) TP_WITH1(mask, __builtin_ctzll(tp_byte_signs((vu8)a_)) / tp_lane_bytes(a_))

/* ---- Shuffles ---- */

#define TP_BY_BYTE(lanes, i) (i % lanes * 8 + i / lanes)
TP_INLINE vu8 tp_by_byte(vu64 v) { return TP_SHUFFLE(vu8, v, v, TP_BY_BYTE, (TP_VECTOR_BYTES / 8)); }

#define TP_XOR(x, i) (i ^ x)
TP_INLINE vu8 tp_swap_bytes(vu8 v, ptrdiff_t distance) {
    switch (distance) {
    case 1: return TP_SHUFFLE(vu8, v, v, TP_XOR, 1);
    case 2: return TP_SHUFFLE(vu16, v, v, TP_XOR, 1);
    case 4: return TP_SHUFFLE(vu32, v, v, TP_XOR, 1);
    case 8: return TP_SHUFFLE(vu32, v, v, TP_XOR, 2); /* as words, GCC keeps within 16 bytes */
    case 16: return TP_SHUFFLE(vu64, v, v, TP_XOR, 2);
    default: return TP_SHUFFLE(vu64, v, v, TP_XOR, (TP_VECTOR_BYTES / 16));
    }
}
#define tp_swap_lanes(v, distance) \
    TP_WITH1(v, (TP_TYPE(a_))tp_swap_bytes((vu8)a_, (distance) * tp_lane_bytes(a_)))

#define TP_ZIP_LOW(q, i) (i / q * q + i % q / 2 + i % 2 * (TP_VECTOR_BYTES / 16 * q))
#define TP_ZIP_HIGH(q, i) (TP_ZIP_LOW(q, i) + q / 2)
#define TP_ZIP(name, F)                                  \
    TP_INLINE vu8 name(vu8 a, vu8 b, ptrdiff_t size) {   \
        switch (size) {                                  \
        case 1: return TP_SHUFFLE(vu8, a, b, F, 16);     \
        case 2: return TP_SHUFFLE(vu16, a, b, F, 8);     \
        case 4: return TP_SHUFFLE(vu32, a, b, F, 4);     \
        default: return TP_SHUFFLE(vu64, a, b, F, 2);    \
        }                                                \
    }
TP_ZIP(tp_zip_low, TP_ZIP_LOW)
TP_ZIP(tp_zip_high, TP_ZIP_HIGH)

#define TP_EVEN(n, i) (2 * i)
#define TP_ODD(n, i) (2 * i + 1)
#define TP_WEAVE_LOW(n, i) (i / 2 + i % 2 * n)
#define TP_WEAVE_HIGH(n, i) (TP_WEAVE_LOW(n, i) + n / 2)
#define TP_ACROSS(a, b, F) TP_WITH2(a, b, (TP_TYPE(a_))(tp_lane_bytes(a_) == 4 \
    ? TP_SHUFFLE(vu32, a_, b_, F, (TP_VECTOR_BYTES / 4))                       \
    : TP_SHUFFLE(vu64, a_, b_, F, (TP_VECTOR_BYTES / 8))))
#define tp_even_lanes(a, b) TP_ACROSS(a, b, TP_EVEN)
#define tp_odd_lanes(a, b) TP_ACROSS(a, b, TP_ODD)
#define tp_weave_low(a, b) TP_ACROSS(a, b, TP_WEAVE_LOW)
#define tp_weave_high(a, b) TP_ACROSS(a, b, TP_WEAVE_HIGH)

#if TP_AVX512
#define TP_PERMUTED_VECTORS 2
#define tp_pick_words(a, b, words, both) ((vu32)((both)                                \
    ? _mm512_permutex2var_epi32((tp_whole)(a), (tp_whole)(words), (tp_whole)(b))       \
    : _mm512_permutexvar_epi32((tp_whole)(words), (tp_whole)(a))))
#elif TP_AVX2
#define TP_PERMUTED_VECTORS 1
#define tp_pick_words(a, b, words, both) \
    ((vu32)_mm256_permutevar8x32_epi32((tp_whole)(a), (tp_whole)(words)))
#else
#define TP_PERMUTED_VECTORS (TP_VECTOR_BYTES / 32)
TP_INLINE vu32 tp_pick_words(vu32 a, vu32 b, vu32 words, int both) {
    return TP_EACH_LANE(a, (both && words[i] & tp_lanes(a) ? b : a)[words[i] % tp_lanes(a)]);
}
#endif

/* ---- Arithmetic ---- */

#if TP_AVX512
#define TP_ROUND(v, x86, mode, libm) _mm512_roundscale_##x86(v, mode | _MM_FROUND_NO_EXC)
#elif TP_AVX2
#define TP_ROUND(v, x86, mode, libm) _mm256_round_##x86(v, mode | _MM_FROUND_NO_EXC)
#else
#define TP_ROUND(v, x86, mode, libm) TP_EACH_LANE(v, libm(v[i]))
#endif

#if TP_AVX512 || TP_AVX2
#define TP_FMA(a, b, c, x86, libm) TP_X86(fmadd_##x86)(a, b, c)
#elif TP_HAS_FMA
#define TP_FMA(a, b, c, x86, libm) TP_EACH_LANE(a, libm(a[i], b[i], c[i]))
#else
#define TP_FMA(a, b, c, x86, libm) (a * b + c)
#endif

#ifdef TP_X86
#define TP_NATIVE(name, arguments, portable) TP_X86(name) arguments
#else
#define TP_NATIVE(name, arguments, portable) portable
#endif

#define TP_ARITHMETIC(T, x86, f)                                                                 \
    TP_INLINE v##T tp_mul_add_##T(v##T a, v##T b, v##T c) {                                      \
        return TP_FMA(a, b, c, x86, __builtin_fma##f); }                                         \
    TP_INLINE v##T tp_larger_##T(v##T a, v##T b) {                                               \
        return TP_NATIVE(max_##x86, (a, b), tp_select(tp_greater(a, b), a, b)); }                \
    TP_INLINE v##T tp_smaller_##T(v##T a, v##T b) {                                              \
        return TP_NATIVE(min_##x86, (a, b), tp_select(tp_less(a, b), a, b)); }                   \
    TP_INLINE v##T tp_sqrt_##T(v##T a) {                                                         \
        return TP_NATIVE(sqrt_##x86, (a), TP_EACH_LANE(a, __builtin_sqrt##f(a[i]))); }           \
    TP_INLINE v##T tp_truncate_##T(v##T a) { return TP_ROUND(a, x86, 3, __builtin_trunc##f); }   \
    TP_INLINE v##T tp_round_down_##T(v##T a) { return TP_ROUND(a, x86, 1, __builtin_floor##f); }
TP_ARITHMETIC(f32, ps, f)
TP_ARITHMETIC(f64, pd, )

#define tp_mul_add(a, b, c) TP_WITH3(a, b, c, TP_REAL(a_, tp_mul_add)(a_, b_, c_))
#define tp_larger(a, b) TP_WITH2(a, b, TP_REAL(a_, tp_larger)(a_, b_))
#define tp_smaller(a, b) TP_WITH2(a, b, TP_REAL(a_, tp_smaller)(a_, b_))
#define tp_sqrt(a) TP_WITH1(a, TP_REAL(a_, tp_sqrt)(a_))
#define tp_truncate(a) TP_WITH1(a, TP_REAL(a_, tp_truncate)(a_))
#define tp_round_down(a) TP_WITH1(a, TP_REAL(a_, tp_round_down)(a_))

/* ---- Instructions that only some targets have. Behind a false flag they are never reached. ---- */

#if TP_AVX512
#define TP_HAS_EXPONENT_OPS 1
#define TP_EITHER(v, name) _Generic((v), vf32: name##_ps((vf32)(v)), vf64: name##_pd((vf64)(v)))
#define tp_native_scale(a, n) TP_WITH2(a, n, _Generic(a_,        \
    vf32: _mm512_scalef_ps((vf32)a_, (vf32)b_), vf64: _mm512_scalef_pd((vf64)a_, (vf64)b_)))
#define tp_native_exponent(a) TP_WITH1(a, TP_EITHER(a_, _mm512_getexp))
#define tp_native_fraction(a) TP_WITH1(a, _Generic(a_,                        \
    vf32: _mm512_getmant_ps((vf32)a_, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_nan + 1), \
    vf64: _mm512_getmant_pd((vf64)a_, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_nan + 1)))
#else
#define TP_HAS_EXPONENT_OPS 0
#define tp_native_fraction(a) (a)
#define tp_native_scale(a, n) (a)
#define tp_native_exponent(a) (a)
#endif

#if TP_AVX512 || TP_AVX2
#define TP_HAS_HALF_OPS 1
TP_INLINE vf32 tp_native_from_half(vu16 h) {
    __typeof__(TP_X86(cvtps_ph)(TP_F32, 0)) low;
    memcpy(&low, &h, sizeof low);
    return TP_X86(cvtph_ps)(low);
}
TP_INLINE vu16 tp_native_to_half(vf32 x) {
    __auto_type low = TP_X86(cvtps_ph)(x, 0);
#if TP_AVX512
    return (vu16)_mm512_castsi256_si512(low);
#else
    return (vu16)_mm256_castsi128_si256(low);
#endif
}
#else
#define TP_HAS_HALF_OPS 0
#define tp_native_from_half(h) TP_F32
#define tp_native_to_half(x) TP_U16
#endif

#endif
