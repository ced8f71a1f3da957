/*
 * The binary encoding of saved state. Integers are LEB128, zigzagged when signed, and a text
 * follows its size. Unpacking never reads past the end: it gives zeros and sets `broken`, so a
 * loader need check only once, after the last field.
 */
#ifndef WEIR_UTIL_PACK_H
#define WEIR_UTIL_PACK_H

#include <endian.h>

#include "util/buffer.h"

enum {
	PACKED_INTEGER_SIZE = 10
};

typedef struct Unpacker {
	Text rest;
	bool broken;
} Unpacker;

/* Where the records of saved state go. */
typedef struct RecordSink {
	void (*put)(void *context, Text record);
	void *context;
} RecordSink;

static inline size_t packed_size_of(uint64_t number)
{
	return (size_t)(70 - __builtin_clzll(number | 1)) / 7;
}

/* Returns the end of what it wrote. */
static inline char *pack_unsigned_at(char *to, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*to++ = (char)(number | 0x80);
	*to++ = (char)number;
	return to;
}

/*
 * The same, with no loop for a number that may be long. It needs room for PACKED_INTEGER_SIZE
 * bytes. The bits are spread over a word by halves, until each byte has seven.
 */
static inline char *pack_long_at(char *to, uint64_t number)
{
	if (number >> 56)
		return pack_unsigned_at(to, number);
	size_t size = packed_size_of(number);
	number = (number & 0xfffffff) | (number >> 28) << 32;
	number = (number & 0x00003fff00003fffU) | (number & 0x0fffc0000fffc000U) << 2;
	number = (number & 0x007f007f007f007fU) | (number & 0x3f803f803f803f80U) << 1;
	number = htole64(number | UINT64_C(0x0080808080808080) >> 8 * (8 - size));
	memcpy(to, &number, sizeof number);
	return to + size;
}

static inline uint64_t zigzag(int64_t number)
{
	return (uint64_t)number << 1 ^ (uint64_t)(number >> 63);
}

static inline void pack_unsigned(Buffer *out, uint64_t number)
{
	char *end = pack_unsigned_at(buffer_reserve(out, PACKED_INTEGER_SIZE), number);
	out->size = (size_t)(end - out->bytes);
}

static inline void pack_signed(Buffer *out, int64_t number)
{
	char *end = pack_long_at(buffer_reserve(out, PACKED_INTEGER_SIZE), zigzag(number));
	out->size = (size_t)(end - out->bytes);
}

static inline void pack_double(Buffer *out, double number)
{
	uint64_t bits;
	memcpy(&bits, &number, sizeof bits);
	/* A round number ends in zero bytes. Reversed, they lead, and LEB128 leaves them out. */
	pack_unsigned(out, __builtin_bswap64(bits));
}

static inline void pack_text(Buffer *out, Text text)
{
	pack_unsigned(out, text.size);
	buffer_add(out, text);
}

static inline uint64_t unpack_unsigned(Unpacker *in)
{
	uint64_t number = 0;
	for (unsigned shift = 0; shift < 64 && in->rest.size; shift += 7) {
		uint8_t byte = (uint8_t)in->rest.bytes[0];
		in->rest = text_after(in->rest, 1);
		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	in->broken = true;
	return 0;
}

static inline int64_t unpack_signed(Unpacker *in)
{
	uint64_t number = unpack_unsigned(in);
	return (int64_t)(number >> 1 ^ -(number & 1));
}

/* As unpack_signed, with no loop. It reads eight bytes, wherever the number ends. */
static inline int64_t unpack_padded_signed(const char **at)
{
	uint64_t word = le64toh(load_64(*at)), ends = ~word & EACH_BYTE(0x80);
	if (!ends) {
		Unpacker in = {.rest = {*at, PACKED_INTEGER_SIZE}};
		int64_t number = unpack_signed(&in);
		*at = in.rest.bytes;
		return number;
	}
	*at += (unsigned)__builtin_ctzll(ends) / 8 + 1;
	word &= ends ^ (ends - 1);
	word = (word & 0x007f007f007f007fU) | (word & 0x7f007f007f007f00U) >> 1;
	word = (word & 0x00003fff00003fffU) | (word & 0x3fff00003fff0000U) >> 2;
	word = (word & 0xfffffff) | (word >> 32) << 28;
	return (int64_t)(word >> 1 ^ -(word & 1));
}

static inline double unpack_double(Unpacker *in)
{
	uint64_t bits = __builtin_bswap64(unpack_unsigned(in));
	double number;
	memcpy(&number, &bits, sizeof number);
	return number;
}

/*
 * Reads a count of items that each take at least a byte. A count larger than the bytes that remain
 * is damage, so the result is safe to allocate for.
 */
static inline size_t unpack_count(Unpacker *in)
{
	uint64_t count = unpack_unsigned(in);
	if (count <= in->rest.size)
		return count;
	in->broken = true;
	return 0;
}

static inline Text unpack_text(Unpacker *in)
{
	size_t size = unpack_count(in);
	Text text = {in->rest.bytes, size};
	in->rest = text_after(in->rest, size);
	return text;
}

/* Reads what pack_text wrote in this run's own memory, which needs no checks. */
static inline Text packed_text(const char *packed)
{
	if ((uint8_t)*packed < 0x80)
		return (Text){packed + 1, (uint8_t)*packed};
	return unpack_text(&(Unpacker){.rest = {packed, SIZE_MAX / 2}});
}

#endif
