"""The vector types and primitives of simd.h.

Cython is told that a vector is a number, so `a * b + c` is ordinary Cython. The base types are
all distinct, which fused dispatch needs, and both real ones are at least as wide as a literal, so
`x * 0.5` keeps the type of `x`. A literal in such an expression must be exact in float32;
primitives take any literal.

A mask is a vector of the same type whose lanes are all ones or all zeros. A `like` argument
supplies only its type.
"""

cdef extern from "simd.h" nogil:
    ctypedef double vf32
    ctypedef long double vf64
    ctypedef signed char vi8
    ctypedef short vi16
    ctypedef int vi32
    ctypedef long long vi64
    ctypedef unsigned char vu8
    ctypedef unsigned short vu16
    ctypedef unsigned int vu32
    ctypedef unsigned long long vu64

# A vector of the first argument's type, or a number that stands for every lane.
ctypedef long double lanewise

ctypedef fused vreal:
    vf32
    vf64

ctypedef fused vector:
    vf32
    vf64
    vi8
    vi16
    vi32
    vi64
    vu8
    vu16
    vu32
    vu64

cdef extern from "simd.h" nogil:
    enum:
        VECTOR_BYTES "TP_VECTOR_BYTES"
        REGISTERS "TP_REGISTERS"
        PERMUTED_VECTORS "TP_PERMUTED_VECTORS"  # how many `pick_words` can draw on quickly
        HAS_FMA "TP_HAS_FMA"
        HAS_COMPRESS "TP_HAS_COMPRESS"
        HAS_EXPONENT_OPS "TP_HAS_EXPONENT_OPS"
        HAS_HALF_OPS "TP_HAS_HALF_OPS"

    # Zero vectors, to pass as `like`.
    vf32 F32 "TP_F32"
    vf64 F64 "TP_F64"
    vi8 I8 "TP_I8"
    vi16 I16 "TP_I16"
    vi32 I32 "TP_I32"
    vi64 I64 "TP_I64"
    vu8 U8 "TP_U8"
    vu16 U16 "TP_U16"
    vu32 U32 "TP_U32"
    vu64 U64 "TP_U64"

    Py_ssize_t lanes "(tp_lanes)"(vector like)
    Py_ssize_t lane_bytes "(tp_lane_bytes)"(vector like)
    vector splat "(tp_splat)"(vector like, lanewise value)
    vector from_bits "(tp_from_bits)"(vector like, unsigned long long bits)
    vector reinterpret "(tp_reinterpret)"(vector like, lanewise v)

    # No pointer need be aligned. The `first` forms take 0 to `lanes` lanes, touch no byte past
    # them, and load zeros into the rest.
    vector load "(tp_load)"(vector like, const void* p)
    vector load_first "(tp_load_first)"(vector like, const void* p, Py_ssize_t count)
    # The mask's lanes are one run, outside which no byte is touched and lanes come from `rest`.
    vreal load_where "(tp_load_where)"(vreal mask, const void* p, lanewise rest)
    vector broadcast "(tp_broadcast)"(vector like, const void* p)
    vector in_register "(tp_in_register)"(vector v)  # stops GCC from loading v anew for each use
    void store "(tp_store)"(vector v, void* p)
    void store_first "(tp_store_first)"(vector v, void* p, Py_ssize_t count)
    void store_lane "(tp_store_lane)"(vector v, void* p)  # lane 0
    vu8 load_quads "tp_load_quads"(const char* p, Py_ssize_t stride)  # 16 bytes from each row
    void store_quads "tp_store_quads"(vu8 v, char* p, Py_ssize_t stride)
    void stream "tp_stream"(vu8 v, void* aligned)  # past the caches, until the next atomic step
    void prefetch "tp_prefetch"(const void* p)
    void prefetch_far "tp_prefetch_far"(const void* p)  # into L2

    vector less "(tp_less)"(vector a, lanewise b)
    vector less_equal "(tp_less_equal)"(vector a, lanewise b)
    vector greater "(tp_greater)"(vector a, lanewise b)
    vector greater_equal "(tp_greater_equal)"(vector a, lanewise b)
    vector equal "(tp_equal)"(vector a, lanewise b)
    vector not_equal "(tp_not_equal)"(vector a, lanewise b)
    vector is_nan "(tp_is_nan)"(vector a)
    vector first_lanes "(tp_first_lanes)"(vector like, Py_ssize_t count)
    vector select "(tp_select)"(vector mask, lanewise where_set, lanewise elsewhere)
    bint any_lane "(tp_any_lane)"(vector mask)
    bint rarely "(tp_rarely)"(vector mask)  # `any_lane`, for a branch that is seldom taken
    Py_ssize_t count_set "(tp_count_set)"(vector mask)
    Py_ssize_t first_set "(tp_first_set)"(vector mask)  # needs a set lane

    # These treat a lane as an integer, whatever its type.
    vector bit_and "(tp_bit_and)"(vector a, lanewise b)
    vector bit_or "(tp_bit_or)"(vector a, lanewise b)
    vector bit_xor "(tp_bit_xor)"(vector a, lanewise b)
    vector bit_clear "(tp_bit_clear)"(vector a, lanewise b)  # a & ~b
    vector bit_not "(tp_bit_not)"(vector a)
    vector bits_add "(tp_bits_add)"(vector a, lanewise b)
    vector bits_subtract "(tp_bits_subtract)"(vector a, lanewise b)
    vreal shift_left "(tp_shift_left)"(vreal a, int count)
    vreal shift_right "(tp_shift_right)"(vreal a, int count)  # shifts zeros in

    # Lane i trades places with lane i ^ distance, for a constant power of two.
    vector swap_lanes "(tp_swap_lanes)"(vector v, Py_ssize_t distance)
    # Alternate the `size`-byte elements of one half of a and b, within every 16 bytes.
    vu8 zip_low "tp_zip_low"(vu8 a, vu8 b, Py_ssize_t size)
    vu8 zip_high "tp_zip_high"(vu8 a, vu8 b, Py_ssize_t size)
    # The first byte of every lane, then the second, and so on.
    vu8 by_byte "tp_by_byte"(vu64 v)
    # Lane i is lane words[i] of a, which is followed by b if `both`.
    vu32 pick_words "tp_pick_words"(vu32 a, vu32 b, vu32 words, bint both)
    # Part two vectors of pairs, and join them again.
    vreal even_lanes "(tp_even_lanes)"(vreal a, lanewise b)
    vreal odd_lanes "(tp_odd_lanes)"(vreal a, lanewise b)
    vreal weave_low "(tp_weave_low)"(vreal even, lanewise odd)
    vreal weave_high "(tp_weave_high)"(vreal even, lanewise odd)

    vreal mul_add "(tp_mul_add)"(vreal a, lanewise b, lanewise c)  # rounds once if HAS_FMA
    vreal larger "(tp_larger)"(vreal a, lanewise b)  # b if either is NaN
    vreal smaller "(tp_smaller)"(vreal a, lanewise b)  # b if either is NaN
    vreal square_root "(tp_sqrt)"(vreal a)
    vreal truncate "(tp_truncate)"(vreal a)
    vreal round_down "(tp_round_down)"(vreal a)

    # Only if HAS_EXPONENT_OPS: a * 2^n; floor(log2 |a|); and what that leaves of a, which is 1 for
    # zero and infinity, and NaN if a is negative.
    vreal native_scale "(tp_native_scale)"(vreal a, lanewise n)
    vreal native_exponent "(tp_native_exponent)"(vreal a)
    vreal native_fraction "(tp_native_fraction)"(vreal a)
    # Stores a whole vector, the flagged lanes first, and counts those. Needs HAS_COMPRESS.
    Py_ssize_t native_compress "tp_native_compress"(vu8 v, const char* flags, char* out, Py_ssize_t size)
    # Only if HAS_HALF_OPS. The float16 values fill the first half of their vector.
    vf32 native_from_half "tp_native_from_half"(vu16 halves)
    vu16 native_to_half "tp_native_to_half"(vf32 x)
