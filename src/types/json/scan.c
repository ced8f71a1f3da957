/* Checking JSON, by recursive descent. */
#include "types/json/json.h"
#include "types/json/text.h"

static JsonScan scan_value(Text *rest, unsigned depth);

static JsonScan stop_at(const Text *rest)
{
	return rest->size ? JSON_INVALID : JSON_CUT_SHORT;
}

static JsonScan scan_word(Text *rest, const char *word)
{
	for (; *word; word++)
		if (!take_byte(rest, *word))
			return stop_at(rest);
	return JSON_WHOLE;
}

static JsonScan scan_number(Text *rest)
{
	take_byte(rest, '-');
	if (!take_byte(rest, '0') && !take_while(rest, is_digit).size)
		return stop_at(rest);
	if (take_byte(rest, '.') && !take_while(rest, is_digit).size)
		return stop_at(rest);
	if (!take_byte(rest, 'e') && !take_byte(rest, 'E'))
		return JSON_WHOLE;
	if (!take_byte(rest, '+'))
		take_byte(rest, '-');
	return take_while(rest, is_digit).size ? JSON_WHOLE : stop_at(rest);
}

static JsonScan scan_string(Text *rest)
{
	if (!take_byte(rest, '"'))
		return stop_at(rest);
	for (;;) {
		take_unescaped(rest, true);
		if (take_byte(rest, '"'))
			return JSON_WHOLE;
		if (!take_byte(rest, '\\') || !take_json_escape(rest))
			return stop_at(rest);
	}
}

static JsonScan scan_member(Text *rest, unsigned depth)
{
	take_json_spaces(rest);
	JsonScan scan = scan_string(rest);
	if (scan != JSON_WHOLE)
		return scan;
	take_json_spaces(rest);
	return take_byte(rest, ':') ? scan_value(rest, depth) : stop_at(rest);
}

static JsonScan scan_nested(Text *rest, char closer, unsigned depth)
{
	if (depth > NESTING_LIMIT)
		return JSON_TOO_DEEP;
	take_bytes(rest, 1);
	take_json_spaces(rest);
	if (take_byte(rest, closer))
		return JSON_WHOLE;
	do {
		JsonScan scan = closer == '}' ? scan_member(rest, depth) : scan_value(rest, depth);
		if (scan != JSON_WHOLE)
			return scan;
		take_json_spaces(rest);
	} while (take_byte(rest, ','));
	return take_byte(rest, closer) ? JSON_WHOLE : stop_at(rest);
}

static JsonScan scan_value(Text *rest, unsigned depth)
{
	take_json_spaces(rest);
	switch (peek(*rest, 0)) {
	case '"':
		return scan_string(rest);
	case '{':
		return scan_nested(rest, '}', depth + 1);
	case '[':
		return scan_nested(rest, ']', depth + 1);
	case 't':
		return scan_word(rest, "true");
	case 'f':
		return scan_word(rest, "false");
	case 'n':
		return scan_word(rest, "null");
	default:
		return scan_number(rest);
	}
}

JsonScan json_scan(Text text, size_t *size)
{
	Text rest = text;
	JsonScan scan = scan_value(&rest, 0);
	*size = text.size - rest.size;
	return scan;
}

bool json_is_nest(Text text)
{
	size_t size;
	return (peek(text, 0) == '{' || peek(text, 0) == '[') && json_scan(text, &size) == JSON_WHOLE &&
	       size == text.size;
}
