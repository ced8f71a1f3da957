/* What checking, reading and writing JSON share. */
#ifndef WEIR_TYPES_JSON_TEXT_H
#define WEIR_TYPES_JSON_TEXT_H

#include "types/scan.h"

#define REPLACEMENT_CHARACTER 0xfffd

static inline bool is_json_space(char c)
{
	return (uint8_t)c <= ' ' && (c == ' ' || c == '\n' || c == '\t' || c == '\r');
}

static inline void take_json_spaces(Text *rest)
{
	take_while(rest, is_json_space);
}

/*
 * Takes everything before a quote, a backslash or a control character. Unless `past_ascii` is true,
 * it also stops at a byte that is not ASCII.
 */
static inline Text take_unescaped(Text *rest, bool past_ascii)
{
	size_t size = 0;
	for (; size + 8 <= rest->size; size += 8) {
		uint64_t word = load_little_64(rest->bytes + size);
		uint64_t stops = flag_bytes_below(word, ' ') | flag_bytes_below(word ^ EACH_BYTE('"'), 1) |
		                 flag_bytes_below(word ^ EACH_BYTE('\\'), 1) |
		                 (past_ascii ? 0 : word & EACH_BYTE(0x80));
		if (stops)
			return take_bytes(rest, size + (size_t)__builtin_ctzll(stops) / 8);
	}
	for (; size < rest->size; size++) {
		uint8_t byte = rest->bytes[size];
		if (byte < ' ' || byte == '"' || byte == '\\' || (byte >= 0x80 && !past_ascii))
			break;
	}
	return take_bytes(rest, size);
}

/* What follows a backslash. If that is no escape, it takes as much as could be one. */
static inline bool take_json_escape(Text *rest)
{
	static const bool is_short[256] = {['"'] = true, ['\\'] = true, ['/'] = true, ['b'] = true,
	                                   ['f'] = true, ['n'] = true,  ['r'] = true, ['t'] = true};
	if (!take_byte(rest, 'u'))
		return is_short[(uint8_t)peek(*rest, 0)] && take_bytes(rest, 1).size;
	for (int i = 0; i < 4; i++, take_bytes(rest, 1))
		if (!is_hex_digit(peek(*rest, 0)))
			return false;
	return true;
}

#endif
