/* The scanner's primitives in plain C. Every other set is held to these. */
#ifndef WEIR_SIMD_PORTABLE_H
#define WEIR_SIMD_PORTABLE_H

#include <endian.h>

#include "simd/primitives.h"

static inline bool portable_is_supported(void)
{
	return true;
}

/* The bytes that, after xor with `flip`, are below `bound`, which is at most 128. */
static inline uint64_t portable_below(const char *block, char flip, int bound)
{
	uint64_t mask = 0;
	for (int i = 0; i < 64; i += 8) {
		uint64_t word = le64toh(load_64(block + i)) ^ EACH_BYTE(flip);
		mask |= ((~flag_bytes_from(word, bound) & EACH_BYTE(0x80)) * 0x0002040810204081U >> 56)
		        << i;
	}
	return mask;
}

static inline uint64_t portable_equal(const char *block, char byte)
{
	return portable_below(block, byte, 1);
}

static inline uint64_t portable_among(const char *block, const ByteSet set)
{
	uint64_t mask = 0;
#pragma GCC unroll 16
	for (size_t i = 0; i < sizeof(ByteSet); i++)
		mask |= set[i] == NO_BYTE ? 0 : portable_equal(block, set[i]);
	return mask;
}

static inline uint64_t portable_controls(const char *block)
{
	return portable_below(block, 0, ' ');
}

static inline uint64_t portable_beyond_ascii(const char *block)
{
	return ~portable_below(block, 0, 0x80);
}

static inline uint64_t portable_unusual(const char *block)
{
	return portable_controls(block) | portable_beyond_ascii(block) | portable_equal(block, '\\');
}

static inline uint64_t portable_running_parity(uint64_t mask)
{
	for (int shift = 1; shift < 64; shift *= 2)
		mask ^= mask << shift;
	return mask;
}

static inline uint32_t portable_lowest(uint64_t mask)
{
	return mask ? __builtin_ctzll(mask) : 64;
}

static const Primitives portable_primitives = {
	.equal = portable_equal,
	.among = portable_among,
	.controls = portable_controls,
	.beyond_ascii = portable_beyond_ascii,
	.unusual = portable_unusual,
	.running_parity = portable_running_parity,
	.lowest = portable_lowest,
};

#endif
