/* x86 with AVX-512 VNNI. One multiply takes 4 inputs to 8 outputs, so that even the narrowest layers fill a
 * register; each output has two lanes, which are added at the end. */
#include <immintrin.h>

#define LRAC_KERNELS "avx512"

#define LRAC_BLOCK LRAC_BY_QUADS
#define LRAC_BLOCK_PARTS 2
#define LRAC_SUM_CHANNELS 8
#define LRAC_PAIRED_SUMS
#define LRAC_TILE_ROWS 10
#define LRAC_TILE_GROUPS(rows) (28 / ((rows) + 1))
#define LRAC_UNROLLED_VECTORS 5
#define LRAC_LANES 32

typedef __m512i lrac_sum, lrac_weights, lrac_operand, lrac_vector;

#define lrac_load _mm512_loadu_si512
#define lrac_store _mm512_storeu_si512
#define lrac_accumulate _mm512_dpwssd_epi32
#define lrac_splat _mm512_set1_epi16
#define lrac_min _mm512_min_epi16
#define lrac_max _mm512_max_epi16
#define lrac_add _mm512_add_epi16
#define lrac_add_saturating _mm512_adds_epi16
#define lrac_multiply _mm512_mullo_epi16
#define lrac_multiply_q15 _mm512_mulhrs_epi16

LRAC_INLINE lrac_sum lrac_start_sum(const int32_t *bias)
{
    return _mm512_cvtepu32_epi64(_mm256_loadu_si256((const __m256i *)bias));
}

LRAC_INLINE lrac_weights lrac_load_weights(const int8_t *block, int part)
{
    return _mm512_cvtepi8_epi16(_mm256_loadu_si256((const __m256i *)(block + 32 * part)));
}

LRAC_INLINE lrac_operand lrac_load_operand(const int16_t *x, int part)
{
    int64_t quad;
    __builtin_memcpy(&quad, x + 4 * part, sizeof quad);
    return _mm512_set1_epi64(quad);
}

LRAC_INLINE void lrac_store_sum(int32_t *to, lrac_sum sum)
{
    _mm256_storeu_si256((__m256i *)to, _mm512_cvtepi64_epi32(_mm512_add_epi32(sum, _mm512_srli_epi64(sum, 32))));
}

LRAC_INLINE void lrac_store_sums(int32_t *to, lrac_sum first, lrac_sum second)
{
    const __m512i even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    const __m512i odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    lrac_store(to, _mm512_add_epi32(_mm512_permutex2var_epi32(first, even, second),
                                    _mm512_permutex2var_epi32(first, odd, second)));
}

LRAC_INLINE __m512i lrac_high_products(const int32_t *sums, const int32_t *multipliers)
{
    const __m512i a = lrac_load(sums), b = lrac_load(multipliers);
    const __m512i odd = _mm512_mul_epi32(_mm512_srli_epi64(a, 32), _mm512_srli_epi64(b, 32));
    return _mm512_mask_shuffle_epi32(odd, 0x5555, _mm512_mul_epi32(a, b), _MM_PERM_DDBB);
}

LRAC_INLINE lrac_vector lrac_requantize(const int32_t *sums, const int32_t *multipliers)
{
    const __m512i low = lrac_high_products(sums, multipliers), high = lrac_high_products(sums + 16, multipliers + 16);
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), _mm512_packs_epi32(low, high));
}

LRAC_INLINE void lrac_panel(const int16_t *panel, const int16_t *x, int pairs, const int32_t *bias, int32_t *sums)
{
    __m512i sum = lrac_load(bias);
    for (int i = 0; i < pairs; i++, panel += 32) {
        int32_t pair;
        __builtin_memcpy(&pair, x + 2 * i, sizeof pair);
        sum = lrac_accumulate(sum, lrac_load(panel), _mm512_set1_epi32(pair));
    }
    lrac_store(sums, sum);
}

LRAC_INLINE void lrac_keep_greatest(int32_t *greatest, const int32_t *scores)
{
    lrac_store(greatest, _mm512_max_epi32(lrac_load(greatest), lrac_load(scores)));
}
