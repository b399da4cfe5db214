/* Vectors of one value, and the operations on them that plain C does well. */
#define LRAC_LANES 1

typedef int32_t lrac_vector;

LRAC_INLINE lrac_vector lrac_load(const int16_t *from) { return *from; }
LRAC_INLINE void lrac_store(int16_t *to, lrac_vector x) { *to = (int16_t)x; }
LRAC_INLINE lrac_vector lrac_splat(int16_t x) { return x; }
LRAC_INLINE lrac_vector lrac_min(lrac_vector a, lrac_vector b) { return a < b ? a : b; }
LRAC_INLINE lrac_vector lrac_max(lrac_vector a, lrac_vector b) { return a > b ? a : b; }
LRAC_INLINE lrac_vector lrac_add(lrac_vector a, lrac_vector b) { return a + b; }
LRAC_INLINE lrac_vector lrac_multiply(lrac_vector a, lrac_vector b) { return a * b; }
