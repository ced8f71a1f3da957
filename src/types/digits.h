/* Writing digits, several at a time. */
#ifndef WEIR_TYPES_DIGITS_H
#define WEIR_TYPES_DIGITS_H

#include <endian.h>

#include "util/text.h"

extern const char digit_pairs[];

/* The last `width` digits of a number, with zeros in front. Returns their end. */
static inline char *put_digits(char *to, uint64_t number, unsigned width)
{
	unsigned left = width;
	for (; left >= 2; left -= 2, number /= 100)
		memcpy(to + left - 2, digit_pairs + number % 100 * 2, 2);
	if (left)
		*to = (char)('0' + number % 10);
	return to + width;
}

static inline char *put_sign(char *to, bool negative)
{
	*to = '-';
	return to + negative;
}

static inline uint64_t magnitude(int64_t integer)
{
	return integer < 0 ? -(uint64_t)integer : (uint64_t)integer;
}

/*
 * The eight digits of a number below 10^8, one in each byte, with the first lowest. It is cut into
 * fours, then pairs, then digits, and each step divides all the parts by one multiplication.
 */
static inline uint64_t split_digits(uint32_t number)
{
	uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
	uint64_t hundreds = fours * 5243 >> 19 & 0x0000007f0000007fU;
	uint64_t pairs = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = pairs * 103 >> 10 & 0x000f000f000f000fU;
	return tens | (pairs - 10 * tens) << 8;
}

/* Writes eight bytes, of which those up to the end that it returns count. */
static inline char *put_split_digits(char *to, uint64_t digits, unsigned skipped)
{
	uint64_t text = htole64((digits | EACH_BYTE('0')) >> 8 * skipped);
	memcpy(to, &text, sizeof text);
	return to + 8 - skipped;
}

static inline char *put_leading_digits(char *to, uint32_t number)
{
	uint64_t digits = split_digits(number);
	return put_split_digits(to, digits, (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

/* As integer_format. It has no loop, whose length a branch would have to guess. */
static inline char *put_integer(char *to, int64_t integer)
{
	const uint64_t eight = 100000000;
	uint64_t number = magnitude(integer), high = number / eight;
	to = put_sign(to, integer < 0);
	if (number < eight)
		return put_leading_digits(to, (uint32_t)number);
	if (high < eight)
		to = put_leading_digits(to, (uint32_t)high);
	else
		to = put_split_digits(put_leading_digits(to, (uint32_t)(high / eight)),
		                      split_digits((uint32_t)(high % eight)), 0);
	return put_split_digits(to, split_digits((uint32_t)(number % eight)), 0);
}

#endif
