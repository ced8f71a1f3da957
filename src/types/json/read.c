/* Taking values out of JSON that has been checked. */
#include <assert.h>
#include <utf8proc.h>

#include "types/json/json.h"
#include "types/json/text.h"

enum {
	HIGH_SURROGATE = 0xd800,
	LOW_SURROGATE = 0xdc00,
	SURROGATE_RANGE = 0x400
};

/*
 * Walks over the parts of an object or an array. As the text is valid, its closing bracket stops
 * every loop, and only a load of several bytes has to look out for its end.
 */
typedef struct Parts {
	const char *at, *end;
	bool named;
	Text name, value; /* of the current part: its name between the quotes, and its JSON */
	bool is_escaped;  /* its name is */
} Parts;

static int32_t take_hex(Text *rest)
{
	Text digits = take_bytes(rest, LESSER(rest->size, 4));
	int32_t code = 0;
	for (size_t i = 0; i < digits.size; i++)
		code = code << 4 | (((digits.bytes[i] & 0xf) + (is_digit(digits.bytes[i]) ? 0 : 9)) & 0xf);
	return code;
}

static bool is_surrogate(int32_t code, int32_t kind)
{
	return code >= kind && code < kind + SURROGATE_RANGE;
}

/* What follows \u. */
static int32_t take_code_point(Text *rest)
{
	int32_t code = take_hex(rest);
	if (!is_surrogate(code, HIGH_SURROGATE))
		return is_surrogate(code, LOW_SURROGATE) ? REPLACEMENT_CHARACTER : code;
	Text after = *rest;
	int32_t low = take_byte(&after, '\\') && take_byte(&after, 'u') ? take_hex(&after) : 0;
	if (!is_surrogate(low, LOW_SURROGATE))
		return REPLACEMENT_CHARACTER;
	*rest = after;
	return 0x10000 + (code - HIGH_SURROGATE) * SURROGATE_RANGE + (low - LOW_SURROGATE);
}

static char unescape_letter(char letter)
{
	static const char letters[] = "bfnrt", controls[] = "\b\f\n\r\t";
	const char *found = strchr(letters, letter);
	return found ? controls[found - letters] : letter;
}

Text json_unescape(Text escaped, Arena *arena)
{
	if (!escaped.size || !memchr(escaped.bytes, '\\', escaped.size))
		return escaped;
	char *start = arena_allocate(arena, escaped.size), *to = start;
	while (escaped.size) {
		char byte = take_bytes(&escaped, 1).bytes[0];
		if (byte != '\\' || !escaped.size)
			*to++ = byte;
		else if (take_byte(&escaped, 'u'))
			to += utf8proc_encode_char(take_code_point(&escaped), (uint8_t *)to);
		else
			*to++ = unescape_letter(take_bytes(&escaped, 1).bytes[0]);
	}
	return text_between(start, to);
}

Value json_to_value(Text json, Arena *arena)
{
	switch (peek(json, 0)) {
	case '"':
		return value_string(json_unescape((Text){json.bytes + 1, json.size - 2}, arena));
	case '{':
	case '[':
		return value_of_bytes(VALUE_JSON, json);
	case 't':
	case 'f':
		return value_boolean(json.bytes[0] == 't');
	case 'n':
	case '\0':
		return value_null();
	default:
		return value_of_bytes(VALUE_NUMERAL, json);
	}
}

static inline const char *skip_spaces(const char *at)
{
	while (__builtin_expect((uint8_t)*at <= ' ', false))
		at++;
	return at;
}

static inline Parts parts_of(Value json)
{
	assert(json_is_nest(value_bytes(json)));
	return (Parts){skip_spaces(json.bytes + 1), json.bytes + json.size,
	               .named = *json.bytes == '{'};
}

/* The next quote or backslash. There is one. */
static inline const char *find_stop(const char *at, const char *end)
{
	for (; end - at >= 8; at += 8) {
		uint64_t word = load_little_64(at);
		uint64_t stops = flag_bytes_below(word ^ EACH_BYTE('"'), 1) |
		                 flag_bytes_below(word ^ EACH_BYTE('\\'), 1);
		if (stops)
			return at + (unsigned)__builtin_ctzll(stops) / 8;
	}
	while (*at != '"' && *at != '\\')
		at++;
	return at;
}

ALWAYS_INLINE const char *skip_string(const char *at, const char *end)
{
	for (at = find_stop(at + 1, end); *at != '"';)
		at = find_stop(at + 2, end);
	return at + 1;
}

/* Names are short and come again, so a loop whose end is predicted beats one that takes words. */
ALWAYS_INLINE const char *skip_name(const char *at, bool *is_escaped)
{
	*is_escaped = false;
	for (at++; *at != '"'; at++) {
		if (__builtin_expect(*at == '\\', false)) {
			*is_escaped = true;
			at++;
		}
	}
	return at + 1;
}

ALWAYS_INLINE const char *skip_value(const char *at, const char *end)
{
	static const int8_t depth_change[256] = {['{'] = 1, ['['] = 1, ['}'] = -1, [']'] = -1};
	static const bool ends_scalar[256] = {[','] = true,  ['}'] = true,  [']'] = true, [' '] = true,
	                                      ['\n'] = true, ['\r'] = true, ['\t'] = true};
	if (*at != '"' && !depth_change[(uint8_t)*at]) {
		while (!ends_scalar[(uint8_t) * ++at])
			continue;
		return at;
	}
	int depth = 0;
	do {
		depth += depth_change[(uint8_t)*at];
		at = *at == '"' ? skip_string(at, end) : at + 1;
	} while (depth);
	return at;
}

ALWAYS_INLINE bool next_part(Parts *parts)
{
	const char *at = parts->at;
	if (*at == '}' || *at == ']')
		return false;
	if (parts->named) {
		const char *after = skip_name(at, &parts->is_escaped);
		parts->name = text_between(at + 1, after - 1);
		at = skip_spaces(skip_spaces(after) + 1);
	}
	const char *after = skip_value(at, parts->end);
	parts->value = text_between(at, after);
	after = skip_spaces(after);
	parts->at = *after == ',' ? skip_spaces(after + 1) : after;
	return true;
}

static inline Text name_of(const Parts *parts, Arena *arena)
{
	return parts->is_escaped ? json_unescape(parts->name, arena) : parts->name;
}

Value json_open(Value value, Arena *arena)
{
	if (value.type != VALUE_JSON)
		return value;
	Parts parts = parts_of(value);
	Value *items = NULL;
	size_t count = 0;
	while (next_part(&parts)) {
		if (parts.named)
			*ARENA_PUSH(arena, items, count) = value_string(name_of(&parts, arena));
		*ARENA_PUSH(arena, items, count) = json_to_value(parts.value, arena);
	}
	return parts.named ? value_of_items(VALUE_RECORD, items, count / 2)
	                   : value_of_items(VALUE_ARRAY, items, count);
}

/*
 * Whether this name is a better match than those before it. An exact match beats one that differs
 * in case; *exact records that there has been one.
 */
static inline bool is_best_name(Text candidate, Text name, bool *exact)
{
	if (text_equal(candidate, name))
		return *exact = true;
	uint8_t first = (uint8_t)peek(candidate, 0), wanted = (uint8_t)peek(name, 0);
	bool plainly_differs = (first | wanted) < 0x80 && (first ^ wanted) & ~0x20;
	return !*exact && !plainly_differs && text_equal_ignoring_case(candidate, name);
}

Value value_member(Value object, Text name, Arena *arena)
{
	bool exact = false;
	if (object.type == VALUE_JSON) {
		Text found = text_of("null");
		for (Parts parts = parts_of(object); parts.named && next_part(&parts);)
			if (is_best_name(name_of(&parts, arena), name, &exact))
				found = parts.value;
		return json_to_value(found, arena);
	}
	Value found = value_null();
	for (size_t i = 0; object.type == VALUE_RECORD && i < object.size; i++)
		if (is_best_name(value_bytes(object.items[2 * i]), name, &exact))
			found = object.items[2 * i + 1];
	return found;
}

Value value_element(Value array, int64_t index, Arena *arena)
{
	if (array.type == VALUE_ARRAY && index >= 0 && index < array.size)
		return array.items[index];
	if (array.type == VALUE_JSON && index >= 0)
		for (Parts parts = parts_of(array); !parts.named && next_part(&parts); index--)
			if (index == 0)
				return json_to_value(parts.value, arena);
	return value_null();
}

Value json_open_object(Value value, Arena *arena)
{
	Text text = value_has_bytes(value) ? text_trim(value_bytes(value)) : text_of("");
	size_t size;
	if (!text_starts_with(text, "{") || json_scan(text, &size) != JSON_WHOLE || size < text.size)
		return value.type == VALUE_RECORD ? value : value_null();
	return json_open(value_of_bytes(VALUE_JSON, text), arena);
}
