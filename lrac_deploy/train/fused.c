/* ELU, convolution and skip connection in one pass, with gradients, for CPUs with AVX-512 BF16.
 * Tensors are float32 [batch][channel][step]. Products are bfloat16, and sums float32. */
#include <immintrin.h>
#include <stdint.h>
#include <string.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 8")
#define FOR(i, count) for (int64_t i = 0; i < (count); i++)

enum { LANES = 16, TILE_ROWS = 8, TILE_VECTORS = 3, CHUNK_STEPS = 4096 };

typedef struct {
    int64_t batch, inputs, outputs, steps, kernel, dilation, left;
    int64_t pitch; /* a multiple of 32 that holds one crop's steps and its padding */
    int64_t row;   /* of the bfloat16 copies, [channel][batch][pitch], with one pitch to spare */
    int64_t elu;
} shape;

INLINE __mmask16 first_lanes(int64_t count) {
    return count >= LANES ? 0xffff : count > 0 ? (1 << count) - 1 : 0;
}

INLINE __m512 dot(__m512 sum, __m512i a, __m512i b) {
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

INLINE __m512i widen(const uint16_t *values) {
    return _mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)values));
}

INLINE __m512 elu(__m512 x) {
    __m512 power = _mm512_max_ps(x, _mm512_set1_ps(-20)) * 1.44269504f;
    __m512 whole = _mm512_roundscale_ps(power, 0), f = power - whole;
    __m512 scale = _mm512_scalef_ps(_mm512_set1_ps(1), whole);
    __m512 rest = f * (0.693147f + f * (0.240223f + f * (0.055835f + f * 0.009676f))); /* 2^f - 1 */
    __mmask16 negative = _mm512_cmp_ps_mask(x, _mm512_setzero_ps(), _CMP_LT_OQ);
    return _mm512_mask_mov_ps(x, negative, scale * rest + (scale - 1.0f));
}

/* Rounds one crop's inputs to bfloat16, between zeros. */
static void stage(shape s, const float *x, uint16_t *staged) {
    FOR(c, s.inputs) {
        uint16_t *row = staged + c * s.row;
        memset(row, 0, 2 * s.left);
        memset(row + s.left + s.steps, 0, 2 * (s.pitch - s.left - s.steps));
        for (int64_t t = 0; t < s.steps; t += LANES) {
            __mmask16 lanes = first_lanes(s.steps - t);
            __m512 value = _mm512_maskz_loadu_ps(lanes, x + c * s.steps + t);
            __m256bh rounded = _mm512_cvtneps_pbh(s.elu ? elu(value) : value);
            _mm256_mask_storeu_epi16(row + s.left + t, lanes, (__m256i)rounded);
        }
    }
}

/* The dot product instruction sums two neighbours, so pairs of channels are interleaved. */
static void pair_channels(shape s, const uint16_t *staged, uint32_t *pairs) {
    for (int64_t c = 0; c < s.inputs; c += 2)
        for (int64_t t = 0; t < s.pitch; t += LANES) {
            __m512i pair = widen(staged + c * s.row + t);
            if (c + 1 < s.inputs) pair |= _mm512_slli_epi32(widen(staged + (c + 1) * s.row + t), 16);
            _mm512_storeu_si512(pairs + c / 2 * s.pitch + t, pair);
        }
}

/* What happens to a sum on its way out. Each part may be NULL. */
typedef struct {
    const float *bias, *skip;
    const uint16_t *activated; /* multiplies by the slope of the ELU that gave these values */
} tail;

INLINE void tile(shape s, const int rows, int64_t first, int64_t t, const uint32_t *pairs,
                 const uint32_t *weights, tail end, float *y) {
    __m512 sums[TILE_ROWS][TILE_VECTORS];
    UNROLL FOR(r, rows) UNROLL FOR(v, TILE_VECTORS)
        sums[r][v] = _mm512_set1_ps(end.bias ? end.bias[first + r] : 0);
    int64_t pair_count = (s.inputs + 1) / 2, taps = pair_count * s.kernel;
    weights += first * taps;
    FOR(k, s.kernel) FOR(c, pair_count) {
        __m512i x[TILE_VECTORS];
        UNROLL FOR(v, TILE_VECTORS)
            x[v] = _mm512_loadu_si512(pairs + c * s.pitch + t + k * s.dilation + v * LANES);
        UNROLL FOR(r, rows) UNROLL FOR(v, TILE_VECTORS)
            sums[r][v] = dot(sums[r][v], x[v], _mm512_set1_epi32(weights[r * taps]));
        weights++;
    }
    UNROLL FOR(r, rows) UNROLL FOR(v, TILE_VECTORS) {
        int64_t step = t + v * LANES, at = (first + r) * s.steps + step;
        __mmask16 lanes = first_lanes(s.steps - step);
        __m512 sum = sums[r][v];
        if (end.activated) {
            __m512i bits = _mm512_slli_epi32(widen(end.activated + (first + r) * s.row + step), 16);
            sum += sum * _mm512_min_ps((__m512)bits, _mm512_setzero_ps());
        }
        if (end.skip) sum += _mm512_maskz_loadu_ps(lanes, end.skip + at);
        _mm512_mask_storeu_ps(y + at, lanes, sum);
    }
}

/* `weights` is bfloat16 [output][kernel][input], with an even count of inputs. Fills `staged`. */
void convolve(const shape *layer, const float *x, const uint32_t *weights, const float *bias,
              const float *skip, const uint16_t *activated, uint16_t *staged, uint32_t *pairs, float *y) {
    shape s = *layer;
    int64_t right = (s.kernel - 1) * s.dilation - s.left;
    FOR(c, s.inputs) memset(staged + c * s.row + s.batch * s.pitch, 0, 2 * (s.row - s.batch * s.pitch));
    FOR(b, s.batch) {
        int64_t at = b * s.outputs * s.steps;
        tail end = {bias, skip ? skip + at : NULL, activated ? activated + b * s.pitch + right : NULL};
        stage(s, x + b * s.inputs * s.steps, staged + b * s.pitch);
        pair_channels(s, staged + b * s.pitch, pairs);
        for (int64_t t = 0; t < s.steps; t += TILE_VECTORS * LANES) {
            int64_t o = 0;
            for (; o + TILE_ROWS <= s.outputs; o += TILE_ROWS)
                tile(s, TILE_ROWS, o, t, pairs, weights, end, y + at);
            for (; o + 4 <= s.outputs; o += 4) tile(s, 4, o, t, pairs, weights, end, y + at);
            for (; o < s.outputs; o++) tile(s, 1, o, t, pairs, weights, end, y + at);
        }
    }
}

/* Adds to the gradients of `rows` outputs by six taps; a tap is one input at one kernel position. */
INLINE void correlate_tile(shape s, const int rows, int64_t first_tap, int64_t steps, const uint16_t *x,
                           const uint16_t *errors, float *gradient) {
    enum { TAPS = 6 };
    int64_t taps = s.inputs * s.kernel;
    const uint16_t *inputs[TAPS];
    __m512 sums[4][TAPS] = {0};
    UNROLL FOR(i, TAPS) {
        int tap = first_tap + i < taps ? first_tap + i : first_tap;
        inputs[i] = x + tap / (int)s.kernel * s.row + tap % (int)s.kernel * s.dilation;
    }
    for (int64_t t = 0; t < steps; t += 2 * LANES)
        UNROLL FOR(i, TAPS) UNROLL FOR(r, rows)
            sums[r][i] = dot(sums[r][i], _mm512_loadu_si512(inputs[i] + t),
                             _mm512_loadu_si512(errors + r * s.row + t));
    UNROLL FOR(r, rows) UNROLL FOR(i, TAPS)
        if (first_tap + i < taps) gradient[r * taps + first_tap + i] += _mm512_reduce_add_ps(sums[r][i]);
}

/* Adds up the weights' and the biases' gradients from what `convolve` staged, forward and backward. */
void correlate(const shape *layer, const uint16_t *x, const uint16_t *errors, float *weights, float *bias) {
    shape s = *layer;
    int64_t total = s.batch * s.pitch, taps = s.inputs * s.kernel;
    errors += (s.kernel - 1) * s.dilation - s.left;
    for (int64_t t = 0; t < total; t += CHUNK_STEPS) {
        int64_t steps = total - t < CHUNK_STEPS ? total - t : CHUNK_STEPS, o = 0;
        for (; o + 4 <= s.outputs; o += 4)
            for (int64_t tap = 0; tap < taps; tap += 6)
                correlate_tile(s, 4, tap, steps, x + t, errors + o * s.row + t, weights + o * taps);
        for (; o < s.outputs; o++)
            for (int64_t tap = 0; tap < taps; tap += 6)
                correlate_tile(s, 1, tap, steps, x + t, errors + o * s.row + t, weights + o * taps);
        FOR(c, s.outputs) {
            __m512 sum = _mm512_setzero_ps();
            for (int64_t i = 0; i < steps; i += 2 * LANES)
                sum = dot(sum, _mm512_loadu_si512(errors + c * s.row + t + i), _mm512_set1_epi16(0x3f80));
            bias[c] += _mm512_reduce_add_ps(sum);
        }
    }
}
