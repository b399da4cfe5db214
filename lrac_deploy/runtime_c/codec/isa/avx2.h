/* x86 with AVX2. One multiply takes a pair of inputs to 8 outputs. */
#include <immintrin.h>

#define LRAC_KERNELS "avx2"

#define LRAC_01(a, b, c, d, e, f, g, h) a, b
#define LRAC_23(a, b, c, d, e, f, g, h) c, d
#define LRAC_45(a, b, c, d, e, f, g, h) e, f
#define LRAC_67(a, b, c, d, e, f, g, h) g, h
#define LRAC_BLOCK(...) \
    LRAC_EACH_ROW(LRAC_01, __VA_ARGS__), LRAC_EACH_ROW(LRAC_23, __VA_ARGS__), \
    LRAC_EACH_ROW(LRAC_45, __VA_ARGS__), LRAC_EACH_ROW(LRAC_67, __VA_ARGS__)
#define LRAC_BLOCK_PARTS 4
#define LRAC_SUM_CHANNELS 8
#define LRAC_TILE_ROWS 5
#define LRAC_TILE_GROUPS(rows) (12 / ((rows) + 1))
#define LRAC_UNROLLED_VECTORS 5
#define LRAC_LANES 16

typedef __m256i lrac_sum, lrac_weights, lrac_operand, lrac_vector;

LRAC_INLINE __m256i lrac_load(const void *from) { return _mm256_loadu_si256((const __m256i *)from); }
LRAC_INLINE void lrac_store(void *to, __m256i x) { _mm256_storeu_si256((__m256i *)to, x); }

#define lrac_start_sum lrac_load
#define lrac_store_sum lrac_store
#define lrac_splat _mm256_set1_epi16
#define lrac_min _mm256_min_epi16
#define lrac_max _mm256_max_epi16
#define lrac_add _mm256_add_epi16
#define lrac_add_saturating _mm256_adds_epi16
#define lrac_multiply _mm256_mullo_epi16
#define lrac_multiply_q15 _mm256_mulhrs_epi16

LRAC_INLINE lrac_weights lrac_load_weights(const int8_t *block, int part)
{
    return _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)(block + 16 * part)));
}

LRAC_INLINE lrac_operand lrac_load_operand(const int16_t *x, int part)
{
    int32_t pair;
    __builtin_memcpy(&pair, x + 2 * part, sizeof pair);
    return _mm256_set1_epi32(pair);
}

LRAC_INLINE lrac_sum lrac_accumulate(lrac_sum sum, lrac_weights weights, lrac_operand x)
{
    sum = _mm256_add_epi32(sum, _mm256_madd_epi16(weights, x));
    __asm__("" : "+x"(sum)); /* Or compilers regroup the additions, and run out of registers. */
    return sum;
}

LRAC_INLINE __m256i lrac_high_products(const int32_t *sums, const int32_t *multipliers)
{
    const __m256i a = lrac_load(sums), b = lrac_load(multipliers);
    const __m256i odd = _mm256_mul_epi32(_mm256_srli_epi64(a, 32), _mm256_srli_epi64(b, 32));
    return _mm256_blend_epi32(_mm256_srli_epi64(_mm256_mul_epi32(a, b), 32), odd, 0xAA);
}

LRAC_INLINE lrac_vector lrac_requantize(const int32_t *sums, const int32_t *multipliers)
{
    const __m256i low = lrac_high_products(sums, multipliers), high = lrac_high_products(sums + 8, multipliers + 8);
    return _mm256_permute4x64_epi64(_mm256_packs_epi32(low, high), 0xD8);
}

LRAC_INLINE void lrac_panel(const int16_t *panel, const int16_t *x, int pairs, const int32_t *bias, int32_t *sums)
{
    lrac_sum low = lrac_load(bias), high = lrac_load(bias + 8);
    for (int pair = 0; pair < pairs; pair++, panel += 32) {
        low = lrac_accumulate(low, lrac_load(panel), lrac_load_operand(x, pair));
        high = lrac_accumulate(high, lrac_load(panel + 16), lrac_load_operand(x, pair));
    }
    lrac_store(sums, low);
    lrac_store(sums + 8, high);
}

LRAC_INLINE void lrac_keep_greatest(int32_t *greatest, const int32_t *scores)
{
    LRAC_UNROLL for (int i = 0; i < 16; i += 8)
        lrac_store(greatest + i, _mm256_max_epi32(lrac_load(greatest + i), lrac_load(scores + i)));
}
