/*
 * What an instruction set must provide, and the steps on masks that every scan shares. A block is
 * 64 bytes, and bit i of a mask stands for its byte i.
 */
#ifndef WEIR_SIMD_PRIMITIVES_H
#define WEIR_SIMD_PRIMITIVES_H

#include "util/memory.h"
#include "util/text.h"

/* Some ASCII bytes, each at the index of its low four bits. An unused place holds NO_BYTE. */
typedef char ByteSet[16];
#define NO_BYTE '\x80'

typedef struct Primitives {
	uint64_t (*equal)(const char *block, char byte);
	uint64_t (*among)(const char *block, const ByteSet set);
	uint64_t (*controls)(const char *block);
	uint64_t (*beyond_ascii)(const char *block);
	uint64_t (*unusual)(const char *block); /* those two kinds, and backslashes */

	/* Bit i is the xor of bits 0 to i. Given a mask of quotes, this is the bytes inside quotes. */
	uint64_t (*running_parity)(uint64_t mask);
	uint32_t (*lowest)(uint64_t mask); /* 64 if there is no bit */

	/*
	 * Optional, for a set that can pack a vector by a mask. Each may write 64 items. `is_dense`
	 * says that more than 16 bits are often set.
	 */
	void (*list_bits)(uint32_t *to, uint64_t mask, uint32_t base, bool is_dense);
	void (*pick_bytes)(char *to, const char *block, uint64_t mask);
} Primitives;

/* The bytes that follow those of the mask. *carry takes a bit from each block to the next. */
ALWAYS_INLINE uint64_t following(uint64_t mask, uint64_t *carry)
{
	uint64_t shifted = mask << 1 | *carry;
	*carry = mask >> 63;
	return shifted;
}

/* The bytes that a backslash escapes. */
ALWAYS_INLINE uint64_t escaped_bytes(uint64_t backslashes, uint64_t *carry)
{
	if (!(backslashes | *carry))
		return 0;
	uint64_t escapes = 0;
	for (backslashes &= ~*carry; backslashes;) {
		uint64_t first = backslashes & -backslashes;
		escapes |= first;
		backslashes &= ~(first | first << 1);
	}
	return following(escapes, carry);
}

/* From each opening quote up to, but without, its closing one. */
ALWAYS_INLINE uint64_t quoted_bytes(Primitives cpu, uint64_t quotes, uint64_t *carry)
{
	uint64_t inside = cpu.running_parity(quotes) ^ *carry;
	*carry = -(inside >> 63);
	return inside;
}

/*
 * Writes the offset of each bit, and returns how many there are. It writes several at a time,
 * needed or not: spare stores cost less than a mispredicted branch.
 */
ALWAYS_INLINE size_t list_offsets(Primitives cpu, uint32_t *to, uint64_t mask, uint32_t base,
                                  bool is_dense)
{
	size_t count = __builtin_popcountll(mask);
	if (cpu.list_bits) {
		cpu.list_bits(to, mask, base, is_dense);
		return count;
	}
	int step = is_dense ? 16 : 8;
	do {
#pragma GCC unroll 16
		for (int i = 0; i < step; i++, mask &= mask - 1)
			*(volatile uint32_t *)to++ = base + cpu.lowest(mask); /* slower if vectorised */
	} while (mask);
	return count;
}

/* The same for a mask that seldom has more than one bit. */
ALWAYS_INLINE size_t list_few_offsets(Primitives cpu, uint32_t *to, uint64_t mask, uint32_t base)
{
	size_t count = __builtin_popcountll(mask);
	do
		*to++ = base + cpu.lowest(mask);
	while (mask &= mask - 1);
	return count;
}

/*
 * Ends the scan at the first unsure byte, if any. Returns a mask of the block's bytes before the
 * end.
 */
ALWAYS_INLINE uint64_t cut_at_unsure(uint64_t unsure, size_t at, size_t *sure)
{
	if (__builtin_expect(!unsure && *sure - at >= 64, true))
		return UINT64_MAX;
	if (unsure)
		*sure = LESSER(*sure, at + __builtin_ctzll(unsure));
	return ((uint64_t)1 << (*sure - at)) - 1;
}

#endif
