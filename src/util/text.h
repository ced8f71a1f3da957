/* A view of bytes that someone else owns. It need not end in NUL, and may hold one. */
#ifndef WEIR_UTIL_TEXT_H
#define WEIR_UTIL_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct Text {
	const char *bytes;
	size_t size;
} Text;

/* The two arguments of "%.*s". */
#define TEXT_ARGS(text) (int)(text).size, (text).bytes

static inline Text text_of(const char *string)
{
	return (Text){string, strlen(string)};
}

static inline Text text_between(const char *start, const char *end)
{
	return (Text){start, (size_t)(end - start)};
}

static inline Text text_after(Text text, size_t skipped)
{
	return (Text){text.bytes + skipped, text.size - skipped};
}

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))

/* Sets the top bit of every byte that is at least `limit`, which is at most 128, and no other. */
static inline uint64_t flag_bytes_from(uint64_t word, int limit)
{
	return (((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x80 - limit)) | word) & EACH_BYTE(0x80);
}

static inline uint64_t load_64(const char *bytes)
{
	uint64_t word;
	memcpy(&word, bytes, sizeof word);
	return word;
}

static inline uint32_t load_32(const char *bytes)
{
	uint32_t word;
	memcpy(&word, bytes, sizeof word);
	return word;
}

/* Up to 16 bytes and then NULs, with no branch on the size. All 16 must be readable. */
static inline void load_padded_16(Text text, uint64_t words[static 2])
{
	static const char ones[32] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
	const char *mask = ones + 16 - text.size;
	words[0] = load_64(text.bytes) & load_64(mask);
	words[1] = load_64(text.bytes + 8) & load_64(mask + 8);
}

/* memcmp and memcpy, without the call for the few bytes that most fields have. */
static inline bool bytes_equal(const char *a, const char *b, size_t size)
{
	if (size > 16)
		return memcmp(a, b, size) == 0;
	if (size >= 8)
		return ((load_64(a) ^ load_64(b)) | (load_64(a + size - 8) ^ load_64(b + size - 8))) == 0;
	if (size >= 4)
		return ((load_32(a) ^ load_32(b)) | (load_32(a + size - 4) ^ load_32(b + size - 4))) == 0;
	return size == 0 || (a[0] == b[0] && a[size / 2] == b[size / 2] && a[size - 1] == b[size - 1]);
}

static inline void bytes_copy(char *to, const char *from, size_t size)
{
	if (size > 16) {
		memcpy(to, from, size);
	} else if (size >= 8) {
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	} else if (size >= 4) {
		memcpy(to, from, 4);
		memcpy(to + size - 4, from + size - 4, 4);
	} else if (size > 0) {
		to[0] = from[0];
		to[size / 2] = from[size / 2];
		to[size - 1] = from[size - 1];
	}
}

static inline bool text_equal(Text a, Text b)
{
	return a.size == b.size && bytes_equal(a.bytes, b.bytes, a.size);
}

static inline bool text_is(Text text, const char *string)
{
	return text_equal(text, text_of(string));
}

static inline bool text_starts_with(Text text, const char *prefix)
{
	size_t size = strlen(prefix);
	return text.size >= size && bytes_equal(text.bytes, prefix, size);
}

static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_space(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool text_is_ascii(Text text)
{
	uint64_t bits = 0;
	if (text.size < 8) {
		for (size_t i = 0; i < text.size; i++)
			bits |= (uint8_t)text.bytes[i];
	} else {
		for (size_t i = 0; i < text.size - 8; i += 8)
			bits |= load_64(text.bytes + i);
		bits |= load_64(text.bytes + text.size - 8);
	}
	return !(bits & 0x8080808080808080U);
}

int text_compare(Text a, Text b);
bool text_equal_ignoring_case(Text a, Text b);
uint32_t text_hash_ignoring_case(Text text);
bool text_is_utf8(Text text);

/* How many bytes at the start of the text are ASCII. */
size_t text_ascii_size(Text text);

/* How many bytes at the start of the text are well-formed UTF-8. */
size_t text_utf8_size(Text text);

Text text_trim(Text text);
size_t text_count(Text text, char byte);

/* The start of a text that may be huge, cut at a character, for a message. */
Text text_excerpt(Text text);

/* The candidate that `word` is most likely a typing mistake for, or NULL if none is close. */
const char *text_nearest(Text word, const char *const *candidates, size_t count);

#endif
