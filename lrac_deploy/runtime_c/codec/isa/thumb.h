/* What the two Cortex-M instruction sets share. Their inner loops are inline assembly: with every register in use,
 * compilers spill, and reorder loads that were meant to overlap the multiplies. */

/* GCC would keep LR for counting loops, and hoist loads into registers that are not there. */
#if !defined(__clang__) && defined(__OPTIMIZE__)
#pragma GCC optimize("no-branch-count-reg", "no-schedule-insns")
#endif

/* Two assembly operands, for [%0, %1]: a register, and as much of a constant offset as is below `reach` bytes. */
#define LRAC_ADDRESS(pointer, bytes, reach) \
    "r"((const char *)(pointer) + ((bytes) - LRAC_NEAR(bytes, reach))), "i"(LRAC_NEAR(bytes, reach))

#ifdef __OPTIMIZE__
#define LRAC_NEAR(bytes, reach) (__builtin_constant_p(bytes) ? (bytes) % (reach) : 0)
#else
#define LRAC_NEAR(bytes, reach) 0
#endif

/* Two int16 values in one register. */
typedef int32_t __attribute__((may_alias, aligned(2))) lrac_pair;
