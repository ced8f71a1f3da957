/* The scanner's primitives in NEON, which every 64-bit Arm processor has. */
#ifndef WEIR_SIMD_NEON_H
#define WEIR_SIMD_NEON_H

#include <arm_neon.h>

#include "simd/portable.h"

static inline bool neon_is_supported(void)
{
	return true;
}

/* Gives 0xff for each byte that passes, and 0 for the others. */
typedef uint8x16_t NeonTest(uint8x16_t bytes, uint8x16_t operand);

/*
 * NEON has no instruction that makes a mask. So the load deals the bytes round four vectors, which
 * puts four neighbours in one lane. Their results are shifted into half a byte, in order, and the
 * halves of neighbouring lanes are then joined.
 */
ALWAYS_INLINE uint64_t neon_mask(const char *block, NeonTest *test, uint8x16_t operand)
{
	uint8x16x4_t bytes = vld4q_u8((const uint8_t *)block);
	uint8x16_t low = vsriq_n_u8(test(bytes.val[1], operand), test(bytes.val[0], operand), 1);
	uint8x16_t high = vsriq_n_u8(test(bytes.val[3], operand), test(bytes.val[2], operand), 1);
	uint8x16_t fours = vsriq_n_u8(high, low, 2);
	fours = vsriq_n_u8(fours, fours, 4);
	return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(fours), 4)), 0);
}

static inline uint8x16_t neon_is_equal(uint8x16_t bytes, uint8x16_t wanted)
{
	return vceqq_u8(bytes, wanted);
}

static inline uint64_t neon_equal(const char *block, char byte)
{
	return neon_mask(block, neon_is_equal, vdupq_n_u8((uint8_t)byte));
}

/* A byte beyond ASCII keeps its top bit as an index, and so looks up 0, which it does not equal. */
static inline uint8x16_t neon_is_among(uint8x16_t bytes, uint8x16_t set)
{
	return vceqq_u8(vqtbl1q_u8(set, vandq_u8(bytes, vdupq_n_u8(0x8f))), bytes);
}

static inline uint64_t neon_among(const char *block, const ByteSet set)
{
	return neon_mask(block, neon_is_among, vld1q_u8((const uint8_t *)set));
}

static inline uint8x16_t neon_is_below(uint8x16_t bytes, uint8x16_t bound)
{
	return vcltq_u8(bytes, bound);
}

static inline uint64_t neon_controls(const char *block)
{
	return neon_mask(block, neon_is_below, vdupq_n_u8(' '));
}

static inline uint64_t neon_beyond_ascii(const char *block)
{
	return ~neon_mask(block, neon_is_below, vdupq_n_u8(0x80));
}

/* As signed bytes, those beyond ASCII are less than a space too. */
static inline uint8x16_t neon_is_unusual(uint8x16_t bytes, uint8x16_t backslash)
{
	return vorrq_u8(vcltq_s8(vreinterpretq_s8_u8(bytes), vdupq_n_s8(' ')),
	                vceqq_u8(bytes, backslash));
}

static inline uint64_t neon_unusual(const char *block)
{
	return neon_mask(block, neon_is_unusual, vdupq_n_u8('\\'));
}

/* Arm shifts and xors in one instruction, and counts zeros in two, so plain C serves for those. */
static const Primitives neon_primitives = {
	.equal = neon_equal,
	.among = neon_among,
	.controls = neon_controls,
	.beyond_ascii = neon_beyond_ascii,
	.unusual = neon_unusual,
	.running_parity = portable_running_parity,
	.lowest = portable_lowest,
};

#endif
