/* What checking, reading and writing JSON share. */
#ifndef WEIR_DATA_JSON_TEXT_H
#define WEIR_DATA_JSON_TEXT_H

#include "data/scan.h"

#define REPLACEMENT_CHARACTER 0xfffd

static inline bool is_json_space(char c)
{
	return c == ' ' || c == '\n' || c == '\t' || c == '\r';
}

static inline void take_json_spaces(Text *rest)
{
	take_while(rest, is_json_space);
}

/* The top bit of the first byte below `limit`, and perhaps of later bytes. */
static inline uint64_t mark_below(uint64_t word, uint8_t limit)
{
	return (word - EACH_BYTE(limit)) & ~word & EACH_BYTE(0x80);
}

/* Takes all before a quote, a backslash, a control character or, if asked, a byte past ASCII. */
static inline Text take_unescaped(Text *rest, bool past_ascii)
{
	size_t size = 0;
	for (; size + 8 <= rest->size; size += 8) {
		uint64_t word = load_little_64(rest->bytes + size);
		uint64_t marks = mark_below(word, ' ') | mark_below(word ^ EACH_BYTE('"'), 1) |
		                 mark_below(word ^ EACH_BYTE('\\'), 1) |
		                 (past_ascii ? 0 : word & EACH_BYTE(0x80));
		if (marks)
			return take_bytes(rest, size + (size_t)__builtin_ctzll(marks) / 8);
	}
	for (; size < rest->size; size++) {
		uint8_t byte = rest->bytes[size];
		if (byte < ' ' || byte == '"' || byte == '\\' || (byte >= 0x80 && !past_ascii))
			break;
	}
	return take_bytes(rest, size);
}

#endif
