/* What the two fast paths of the JSON reader share: text that the scanner has indexed. */
#ifndef WEIR_FORMAT_JSON_INDEXED_H
#define WEIR_FORMAT_JSON_INDEXED_H

#include "format/json/read.h"
#include "types/json/json.h"
#include "types/json/text.h"

typedef struct IndexedJson {
	const char *base;
	size_t size; /* they end with a closing brace, which stops any scalar that starts here */
	const char *text_end; /* of the window, which may hold a line end after them */
	JsonIndex *index;
} IndexedJson;

/* Eight at a time, because the length of a number is hard to predict. */
ALWAYS_INLINE const char *skip_digits(const char *at)
{
	for (;; at += 8) {
		uint64_t others = flag_non_digits(load_little_64(at) ^ EACH_BYTE('0'));
		if (others)
			return at + (unsigned)__builtin_ctzll(others) / 8;
	}
}

/* It starts at a digit. */
ALWAYS_INLINE const char *skip_unsigned(const char *at)
{
	const char *end = skip_digits(at);
	if (__builtin_expect(*at == '0', false) && end - at > 1)
		return NULL;
	if (*end == '.') {
		at = end + 1;
		if ((end = skip_digits(at)) == at)
			return NULL;
	}
	if (__builtin_expect((*end | 0x20) == 'e', false)) {
		at = end + 1 + (end[1] == '+' || end[1] == '-');
		if ((end = skip_digits(at)) == at)
			return NULL;
	}
	return end;
}

/* The end of a number, true, false or null; NULL if none starts here. */
ALWAYS_INLINE const char *skip_scalar(const char *at)
{
	if (__builtin_expect(is_digit(*at), true))
		return skip_unsigned(at);
	if (*at == '-')
		return is_digit(at[1]) ? skip_unsigned(at + 1) : NULL;
	if (memcmp(at, "true", 4) == 0 || memcmp(at, "null", 4) == 0)
		return at + 4;
	return memcmp(at, "false", 5) == 0 ? at + 5 : NULL;
}

/* Whether a part has a backslash. *next runs through the index's escapes, so parts come in order.
 */
ALWAYS_INLINE bool has_escape(const uint32_t **next, IndexedJson json, Text part)
{
	size_t start = (size_t)(part.bytes - json.base), end = start + part.size;
	if (__builtin_expect(**next >= end, true))
		return false;
	while (**next < start)
		++*next;
	return **next < end;
}

/* Of a part that is valid JSON. Strings, numbers and nests all take the same branches. */
ALWAYS_INLINE Value indexed_value(IndexedJson json, Text part, const uint32_t **escapes,
                                  Arena *arena)
{
#define NUMERAL(byte) [byte] = VALUE_NUMERAL
	static const uint8_t types[256] = {
		['"'] = VALUE_STRING, ['{'] = VALUE_JSON, ['['] = VALUE_JSON, NUMERAL('-'), NUMERAL('0'),
		NUMERAL('1'),         NUMERAL('2'),       NUMERAL('3'),       NUMERAL('4'), NUMERAL('5'),
		NUMERAL('6'),         NUMERAL('7'),       NUMERAL('8'),       NUMERAL('9')};
#undef NUMERAL
	ValueType type = types[(uint8_t)part.bytes[0]];
	if (__builtin_expect(type == VALUE_NULL || has_escape(escapes, json, part), false))
		return json_to_value(part, arena);
	size_t quotes = type == VALUE_STRING;
	return value_of_bytes(type, (Text){part.bytes + quotes, part.size - 2 * quotes});
}

/* A member's tokens, counted from the brace or comma before it. */
enum {
	NAME_TOKEN = 1,
	COLON_TOKEN = 2,
	VALUE_TOKEN = 3,
};

/* Where the token before this one ends. */
static inline const char *end_before(IndexedJson json, size_t token)
{
	const char *end = json.base + json.index->offsets[token];
	while (__builtin_expect(is_json_space(end[-1]), false))
		end--;
	return end;
}

/* Of the member after a brace or comma, without its quotes. */
static inline Text member_name(IndexedJson json, size_t token)
{
	return text_between(json.base + json.index->offsets[token + NAME_TOKEN] + 1,
	                    end_before(json, token + COLON_TOKEN) - 1);
}

/* tokens.c: reads records of any shape. The scanner has listed their tokens. */

typedef struct JsonNames JsonNames;

JsonNames *json_names_create(void);

/* Adds rows, and returns the bytes that they took. */
size_t json_read_tokens(Reader *reader, JsonNames *names, IndexedJson json);

/* layout.c: reads records that differ only in their strings and scalars. */

typedef struct JsonLayout JsonLayout;

JsonLayout *json_layout_create(void);
void json_layout_destroy(JsonLayout *layout);

/*
 * Learns from the first record that json_read_tokens took, which must be followed by no call of the
 * scanner. False if that record is too intricate.
 */
bool json_layout_learn(JsonLayout *layout, Reader *reader, IndexedJson json);

/*
 * The scanner has listed the ends of the strings. Adds rows, and returns the bytes that they took.
 * *differs says whether it stopped at a record of another layout.
 */
size_t json_layout_read(JsonLayout *layout, Reader *reader, IndexedJson json, bool *differs);

#endif
