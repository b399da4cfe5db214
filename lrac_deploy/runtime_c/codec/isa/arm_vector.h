/* Vectors of 8 values, whose operations NEON and Helium name alike. */
#define LRAC_LANES 8

typedef int16x8_t lrac_vector;

#define lrac_load vld1q_s16
#define lrac_store vst1q_s16
#define lrac_splat vdupq_n_s16
#define lrac_min vminq_s16
#define lrac_max vmaxq_s16
#define lrac_add vaddq_s16
#define lrac_add_saturating vqaddq_s16
#define lrac_multiply vmulq_s16
#define lrac_multiply_q15 vqrdmulhq_s16
