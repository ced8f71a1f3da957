/*
 * Helpers for small parsers. Each take_ function advances past what it matches. If it does not
 * match, it leaves the text as it was.
 */
#ifndef WEIR_TYPES_SCAN_H
#define WEIR_TYPES_SCAN_H

#include <endian.h>

#include "util/text.h"

/* The first byte is the lowest, on any CPU. */
static inline uint64_t load_little_64(const char *bytes)
{
	return le64toh(load_64(bytes));
}

/* One to eight bytes, the first lowest, without reading past them. */
static inline uint64_t load_short(Text text)
{
	size_t last = text.size - 1;
	if (text.size >= 4)
		return le32toh(load_32(text.bytes)) | (uint64_t)le32toh(load_32(text.bytes + last - 3))
		                                          << 8 * (last - 3);
	const uint8_t *bytes = (const uint8_t *)text.bytes;
	return bytes[0] | (uint64_t)bytes[last / 2] << 8 * (last / 2) |
	       (uint64_t)bytes[last] << 8 * last;
}

/* Sets the top bit of the first byte that is below `limit`. Later bytes may be set wrongly. */
static inline uint64_t flag_bytes_below(uint64_t word, uint8_t limit)
{
	return (word - EACH_BYTE(limit)) & ~word & EACH_BYTE(0x80);
}

/* Of bytes that have each been XORed with '0': the top bit of each that is more than 9. */
static inline uint64_t flag_non_digits(uint64_t digits)
{
	return flag_bytes_from(digits, 10);
}

/*
 * The number that eight digits make, given one in each byte with the first lowest. It joins
 * neighbouring digits, then pairs, then fours.
 */
static inline int64_t join_digits(uint64_t digits)
{
	digits = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffU;
	digits = (digits * 100 + (digits >> 16)) & 0x0000ffff0000ffffU;
	return (uint32_t)(digits * 10000 + (digits >> 32));
}

static inline bool is_letter(char c)
{
	return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_capital(char c)
{
	return c >= 'A' && c <= 'Z';
}

static inline bool is_hex_digit(char c)
{
	return is_digit(c) || ((c | 0x20) >= 'a' && (c | 0x20) <= 'f');
}

/* NUL past the end. */
static inline char peek(Text text, size_t index)
{
	return index < text.size ? text.bytes[index] : '\0';
}

/* NUL if the text is empty. */
static inline char last_byte(Text text)
{
	return peek(text, text.size - 1);
}

static inline Text take_bytes(Text *rest, size_t size)
{
	Text taken = {rest->bytes, size};
	*rest = text_after(*rest, size);
	return taken;
}

static inline bool take_byte(Text *rest, char byte)
{
	if (!rest->size || rest->bytes[0] != byte)
		return false;
	*rest = text_after(*rest, 1);
	return true;
}

static inline Text take_while(Text *rest, bool (*belongs)(char))
{
	size_t size = 0;
	while (size < rest->size && belongs(rest->bytes[size]))
		size++;
	return take_bytes(rest, size);
}

static inline bool take_spaces(Text *rest)
{
	return take_while(rest, is_space).size > 0;
}

/* As many digits as there are, up to `most`, which is 9 or less. */
static inline bool take_digits(Text *rest, size_t least, size_t most, int *number)
{
	size_t size = 0;
	int value = 0;
	for (; size < most && is_digit(peek(*rest, size)); size++)
		value = value * 10 + (rest->bytes[size] - '0');
	if (size < least)
		return false;
	*rest = text_after(*rest, size);
	*number = value;
	return true;
}

/* In any letter case. */
static inline bool word_is(Text word, const char *name)
{
	return word.size == strlen(name) && strncasecmp(word.bytes, name, word.size) == 0;
}

#endif
