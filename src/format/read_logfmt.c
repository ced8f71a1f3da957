/* logfmt: key=value pairs between spaces. A value may be quoted; a key alone means true. */
#include <ctype.h>

#include "data/json.h"
#include "format/decode.h"

typedef enum PairKind {
	PAIR_NONE, /* the line has ended */
	PAIR_BARE,
	PAIR_PLAIN,
	PAIR_QUOTED, /* its value still has the quotes */
	PAIR_UNCLOSED,
} PairKind;

typedef struct Pair {
	Text key, value;
} Pair;

static const char *closing_quote(const char *opening, const char *end)
{
	const char *quote = opening;
	while ((quote = memchr(quote + 1, '"', end - quote - 1))) {
		const char *backslashes = quote;
		while (backslashes[-1] == '\\')
			backslashes--;
		if ((quote - backslashes) % 2 == 0)
			break;
	}
	return quote;
}

static bool is_in_word(char byte)
{
	return (uint8_t)byte > ' ' || !is_space(byte);
}

ALWAYS_INLINE PairKind take_pair(Text *rest, Pair *pair)
{
	const char *at = rest->bytes, *end = at + rest->size;
	while (at < end && is_space(*at))
		at++;
	const char *start = at;
	while (at < end && is_in_word(*at) && *at != '=')
		at++;
	pair->key = text_between(start, at);
	*rest = text_between(at, end);
	if (at == end || *at != '=')
		return at == start ? PAIR_NONE : PAIR_BARE;

	start = ++at;
	bool quoted = at < end && *at == '"';
	if (quoted) {
		if (!(at = closing_quote(at, end)))
			return PAIR_UNCLOSED;
		at++;
	} else {
		while (at < end && is_in_word(*at))
			at++;
	}
	pair->value = text_between(start, at);
	*rest = text_between(at, end);
	return quoted ? PAIR_QUOTED : PAIR_PLAIN;
}

/* The escapes are JSON's. If some are not, as in a Windows path, only \" is undone. */
static Text unquote(Text quoted, Arena *arena)
{
	Text inside = {quoted.bytes + 1, quoted.size - 2};
	size_t size;
	if (!memchr(inside.bytes, '\\', inside.size))
		return inside;
	if (json_scan(quoted, &size) == JSON_WHOLE)
		return json_unescape(inside, arena);
	char *plain = arena_allocate(arena, inside.size);
	size = 0;
	for (size_t i = 0; i < inside.size; i++)
		if (inside.bytes[i] != '\\' || i + 1 == inside.size || inside.bytes[i + 1] != '"')
			plain[size++] = inside.bytes[i];
	return (Text){plain, size};
}

static Value pair_value(Reader *reader, PairKind kind, const Pair *pair)
{
	if (kind == PAIR_BARE)
		return value_boolean(true);
	return field_value(kind == PAIR_QUOTED ? unquote(pair->value, &reader->arena) : pair->value);
}

static void parse_logfmt(Reader *reader, Text record)
{
	Text rest = without_byte_order_mark(record);
	Pair pair = {0};
	PairKind kind;
	bool has_pair = false;
	open_row_begin(reader);
	while ((kind = take_pair(&rest, &pair)) != PAIR_NONE && kind != PAIR_UNCLOSED) {
		has_pair |= kind != PAIR_BARE && pair.key.size;
		if (may_be_wanted(reader, pair.key))
			open_row_put(reader, pair.key, pair_value(reader, kind, &pair));
	}
	if (kind == PAIR_UNCLOSED)
		reject(reader, record, "a quote is not closed");
	else if (!has_pair)
		reject(reader, record, "not logfmt: the line has no key=value");
	else
		open_row_end(reader, record);
}

static bool is_usual_key(Text key)
{
	for (size_t i = 0; i < key.size; i++)
		if (ispunct((uint8_t)key.bytes[i]) && !strchr("_.-@/#", key.bytes[i]))
			return false;
	return key.size > 0;
}

/* It starts with a pair, and is mostly pairs. */
static bool recognises_logfmt(Text line)
{
	size_t pairs = 0, others = 0;
	Pair pair;
	for (PairKind kind; (kind = take_pair(&line, &pair)) != PAIR_NONE;) {
		if (kind == PAIR_UNCLOSED)
			break;
		if (kind != PAIR_BARE && is_usual_key(pair.key))
			pairs++;
		else if (pairs)
			others++;
		else
			return false;
	}
	return pairs > others;
}

const FormatReader logfmt_reader = {
	.name = "logfmt",
	.open = true,
	.take = take_line,
	.parse = parse_logfmt,
	.recognises = recognises_logfmt,
};
