/* Chooses the instruction set from the compiler's flags; -DLRAC_PORTABLE forces plain C.
 *
 * Each header in isa/ supplies the same few things; isa/portable.h says what each means. The loops around them are
 * written once, in this folder, and are inlined into each layer with its shape as constants.
 */
#ifndef LRAC_ISA_H
#define LRAC_ISA_H

#include <stdint.h>

/* Define these, as section attributes for instance, to place the weights and the code that runs each frame. */
#ifndef LRAC_WEIGHTS_SECTION
#define LRAC_WEIGHTS_SECTION
#endif
#ifndef LRAC_CODE_SECTION
#define LRAC_CODE_SECTION
#endif

#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define LRAC_INLINE static inline __attribute__((always_inline, unused))
#define LRAC_FUNCTION LRAC_CODE_SECTION static __attribute__((noinline, unused))
#else
#define LRAC_INLINE static inline
#define LRAC_FUNCTION LRAC_CODE_SECTION static inline
#endif

/* A tile stays in registers only if its loops unroll fully. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define LRAC_UNROLL _Pragma("clang loop unroll(full)")
#define LRAC_ROLLED _Pragma("clang loop unroll(disable)")
#elif defined(__GNUC__) && __GNUC__ >= 8
#define LRAC_UNROLL _Pragma("GCC unroll 32")
#define LRAC_ROLLED _Pragma("GCC unroll 1")
#else
#define LRAC_UNROLL
#define LRAC_ROLLED
#endif

/* LRAC_OPAQUE hides where a pointer came from, so that a compiler steps it and addresses from it as written.
 * LRAC_FENCE keeps it from loading so far ahead that it runs out of registers. */
#if defined(__GNUC__)
#define LRAC_OPAQUE(pointer) __asm__("" : "+r"(pointer))
#define LRAC_FENCE() __asm__ volatile("" ::: "memory")
#else
#define LRAC_OPAQUE(pointer) (void)0
#define LRAC_FENCE() (void)0
#endif

/* A profiler can define this to time each layer. */
#ifndef LRAC_RUN
#define LRAC_RUN(layer) layer(sums, arena, frame)
#endif

#define LRAC_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define LRAC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define LRAC_CEIL(a, b) (((a) + (b) - 1) / (b))

LRAC_INLINE int32_t lrac_clamp(int32_t x, int32_t low, int32_t high)
{
    return x < low ? low : x > high ? high : x;
}

/* The largest number up to `most`, and up to 10, that divides `total`. A loop would be folded too late for GCC to
 * keep a tile of that size in registers. */
LRAC_INLINE int lrac_divisor(int total, int most)
{
#define LRAC_TRY(n) n <= most && total % n == 0 ? n:
    return LRAC_TRY(10) LRAC_TRY(9) LRAC_TRY(8) LRAC_TRY(7) LRAC_TRY(6) LRAC_TRY(5)
           LRAC_TRY(4) LRAC_TRY(3) LRAC_TRY(2) 1;
}

/* Weights are printed as blocks of 8 outputs by 8 inputs: LRAC_BLOCK((row), (row), ...). An instruction set defines
 * LRAC_BLOCK from these, to store them in the order in which it multiplies. */
#define LRAC_EACH_ROW(pick, a, b, c, d, e, f, g, h) pick a, pick b, pick c, pick d, pick e, pick f, pick g, pick h
#define LRAC_ALL(...) __VA_ARGS__
#define LRAC_0123(a, b, c, d, e, f, g, h) a, b, c, d
#define LRAC_4567(a, b, c, d, e, f, g, h) e, f, g, h
#define LRAC_BY_QUADS(...) LRAC_EACH_ROW(LRAC_0123, __VA_ARGS__), LRAC_EACH_ROW(LRAC_4567, __VA_ARGS__)

#if defined(LRAC_PORTABLE)
#include "../isa/portable.h"
#elif defined(__AVX512BW__) && defined(__AVX512VNNI__)
#include "../isa/avx512.h"
#elif defined(__AVX2__)
#include "../isa/avx2.h"
#elif defined(__aarch64__) && defined(__ARM_FEATURE_DOTPROD)
#include "../isa/dotprod.h"
#elif defined(__aarch64__) && defined(__ARM_NEON)
#include "../isa/neon.h"
#elif !defined(__GNUC__) || defined(__ARM_BIG_ENDIAN) /* The rest use inline assembly. */
#include "../isa/portable.h"
#elif defined(__ARM_NEON)
#include "../isa/neon32.h"
#elif defined(__ARM_FEATURE_MVE)
#include "../isa/helium.h"
#elif defined(__ARM_FEATURE_SIMD32) && defined(__thumb2__)
#include "../isa/dsp.h"
#else
#include "../isa/portable.h"
#endif

/* An instruction set may keep a convolution's input, its operand, in a form of its own. By default it is plain. */
#ifndef LRAC_BIAS
#define LRAC_BIAS(bias, weight_sum) bias
#define lrac_store_operand lrac_store
#endif

/* Blocks of weights in a convolution's inner loop, and vectors in the finishing pass's. */
#ifndef LRAC_UNROLLED_BLOCKS
#define LRAC_UNROLLED_BLOCKS 1
#endif
#ifndef LRAC_UNROLLED_VECTORS
#define LRAC_UNROLLED_VECTORS 1
#endif

/* A core with few registers unrolls the finishing pass by repeating its body, one vector after another. */
#ifndef LRAC_REPEATS
#define LRAC_REPEATS 1
#endif

/* Where a branch is cheaper than an ELU, this tells that a vector has no need of one. */
#ifndef lrac_none_negative
#define lrac_none_negative(x) 0
#endif

/* A vector can run past the last channel into the next step's first, so tables by channel repeat their start. */
#if LRAC_LANES > 8
#define LRAC_WRAP(...) __VA_ARGS__
#else
#define LRAC_WRAP(...)
#endif

#endif
