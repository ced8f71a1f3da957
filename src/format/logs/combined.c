/*
 * Access logs, in the common and combined formats:
 *
 *     ip ident user [time] "method path protocol" status bytes "referer" "agent"
 *
 * A line is cut at the spaces outside quotes, and its layout is found from the bracketed time.
 */
#include "format/field_offsets.h"

typedef enum AccessField {
	ACCESS_IP,
	ACCESS_IDENT,
	ACCESS_USER,
	ACCESS_TIME,
	ACCESS_METHOD,
	ACCESS_PATH,
	ACCESS_PROTOCOL,
	ACCESS_STATUS,
	ACCESS_BYTES,
	ACCESS_REFERER,
	ACCESS_AGENT,
} AccessField;

static const char *const names[] = {"ip",       "ident",  "user",  "time",    "method", "path",
                                    "protocol", "status", "bytes", "referer", "agent"};

enum {
	USUAL_TIME_TOKEN = 3,
	USUAL_REQUEST_TOKEN = 5,
	LAST_TIME_TOKEN = 8,
	TOKENS_IN_USE = LAST_TIME_TOKEN + 7
};

typedef struct Access {
	const FieldOffsets *offsets;
	size_t ident, time, request; /* which token starts each */
} Access;

ALWAYS_INLINE char first_byte(const FieldOffsets *offsets, size_t index)
{
	return inner_field(offsets, index).bytes[0];
}

ALWAYS_INLINE bool is_count(Text text)
{
	return text.size &&
	       (is_digit(text.bytes[0]) ? is_digit(text.bytes[text.size - 1]) : text_is(text, "-"));
}

ALWAYS_INLINE bool find_layout(const FieldOffsets *offsets, Access *access)
{
	size_t time = USUAL_TIME_TOKEN;
	for (;; time++) {
		if (time > LAST_TIME_TOKEN || time + 3 >= offsets->count)
			return false;
		if (first_byte(offsets, time) == '[')
			break;
	}
	size_t request = time + (first_byte(offsets, time + 1) == '"' ? 1 : 2);
	if (request + 2 >= offsets->count || inner_field(offsets, request).bytes[-2] != ']' ||
	    first_byte(offsets, request) != '"')
		return false;
	/* Extra words are part of the user's name, or else a virtual host before the address. */
	bool long_user = time > USUAL_TIME_TOKEN && text_is(field_at(offsets, 1), "-");
	*access = (Access){offsets, long_user ? 1 : time - 2, time, request};
	Text status = inner_field(offsets, request + 1);
	return status.size <= 3 && is_count(status) && is_count(field_at(offsets, request + 2));
}

ALWAYS_INLINE Text tokens_between(const FieldOffsets *offsets, size_t first, size_t after)
{
	return text_between(inner_field(offsets, first).bytes, inner_field(offsets, after).bytes - 1);
}

/* Only \" and \\ are undone: \xNN may stand for bytes that are not text. */
static Text unescape(Text text, Arena *arena)
{
	char *plain = arena_allocate(arena, text.size);
	size_t size = 0;
	for (size_t i = 0; i < text.size; i++) {
		i += text.bytes[i] == '\\' && i + 1 < text.size &&
		     (text.bytes[i + 1] == '"' || text.bytes[i + 1] == '\\');
		plain[size++] = text.bytes[i];
	}
	return (Text){plain, size};
}

/* Empty if the token is missing or is not quoted. It may have lost its closing quote. */
ALWAYS_INLINE Text quoted_token(Reader *reader, const FieldOffsets *offsets, size_t index)
{
	if (index >= offsets->count || !text_starts_with(field_at(offsets, index), "\""))
		return text_of("");
	Text text = text_after(field_at(offsets, index), 1);
	text.size -= text.size && text.bytes[text.size - 1] == '"';
	return memchr(text.bytes, '\\', text.size) ? unescape(text, &reader->arena) : text;
}

/* A request of one word, as probes send, is all path. */
static Text request_part(Text request, AccessField part)
{
	const char *space = memchr(request.bytes, ' ', request.size);
	if (!space)
		return part == ACCESS_PATH ? request : text_of("");
	if (part == ACCESS_METHOD)
		return text_between(request.bytes, space);
	const char *end = request.bytes + request.size;
	const char *last = memrchr(space, ' ', end - space);
	Text protocol = text_between(last + 1, end);
	if (last == space || !text_starts_with(protocol, "HTTP/"))
		return part == ACCESS_PATH ? text_between(space + 1, end) : text_of("");
	return part == ACCESS_PATH ? text_between(space + 1, last) : protocol;
}

/* A proxy may list several addresses, with commas. */
ALWAYS_INLINE Text addresses(const Access *access)
{
	size_t first = access->ident - 1;
	while (first && field_at(access->offsets, first - 1).size &&
	       field_at(access->offsets, first).bytes[-2] == ',')
		first--;
	return tokens_between(access->offsets, first, access->ident);
}

/* Removes the port from 192.0.2.1:80 or [::1]:80, but not the end of a bare IPv6 address. */
ALWAYS_INLINE Text without_port(Text address)
{
	size_t size = address.size;
	while (size && is_digit(address.bytes[size - 1]))
		size--;
	if (size < 3 || size == address.size || address.bytes[size - 1] != ':')
		return address;
	Text host = {address.bytes, size - 1};
	if (host.bytes[0] == '[' && host.bytes[host.size - 1] == ']')
		return (Text){host.bytes + 1, host.size - 2};
	return memchr(host.bytes, '.', host.size) && !memchr(host.bytes, ',', host.size) ? host
	                                                                                 : address;
}

ALWAYS_INLINE Text field_text(Reader *reader, const Access *access, AccessField field)
{
	const FieldOffsets *offsets = access->offsets;
	switch (field) {
	case ACCESS_IP:
		return without_port(addresses(access));
	case ACCESS_IDENT:
		return field_at(offsets, access->ident);
	case ACCESS_USER:
		return tokens_between(offsets, access->ident + 1, access->time);
	case ACCESS_TIME: {
		Text bracketed = tokens_between(offsets, access->time, access->request);
		return (Text){bracketed.bytes + 1, bracketed.size - 2};
	}
	case ACCESS_STATUS:
		return inner_field(offsets, access->request + 1);
	case ACCESS_BYTES:
		return field_at(offsets, access->request + 2);
	case ACCESS_REFERER:
		return quoted_token(reader, offsets, access->request + 3);
	case ACCESS_AGENT:
		return quoted_token(reader, offsets, access->request + 4);
	default:
		return request_part(quoted_token(reader, offsets, access->request), field);
	}
}

ALWAYS_INLINE Value get_field(Reader *reader, const void *parsed, size_t position)
{
	Text text = field_text(reader, parsed, position);
	return text_is(text, "-") ? value_null() : field_value(text);
}

ALWAYS_INLINE bool is_usual(const Dialect *dialect, const FieldOffsets *offsets)
{
	(void)dialect;
	Access access;
	return find_layout(offsets, &access) && access.request == USUAL_REQUEST_TOKEN &&
	       access.time == USUAL_TIME_TOKEN;
}

ALWAYS_INLINE Value get_usual_field(Reader *reader, const void *parsed, size_t position)
{
	return get_field(reader, &(Access){parsed, 1, USUAL_TIME_TOKEN, USUAL_REQUEST_TOKEN}, position);
}

static void take_tokens(Reader *reader, const FieldOffsets *offsets)
{
	Access access;
	if (find_layout(offsets, &access))
		row_add(reader, offsets->record, get_field, &access);
	else if (text_trim(without_byte_order_mark(offsets->record)).size)
		reject(reader, offsets->record, "not an access log line; for another layout, use --regex");
}

static size_t scan_combined(Reader *reader, Text window)
{
	const DelimitedFormat format = {QUOTING_BACKSLASH, is_usual, get_usual_field, take_tokens,
	                                false};
	return scan_delimited(reader, format, window, ' ');
}

/* As the scanner does, but a quote that a space does not follow is only text. */
static FieldOffsets cut_line(Text line, uint32_t ends[static 1 + TOKENS_IN_USE])
{
	size_t count = 0;
	ends[0] = UINT32_MAX;
	for (size_t at = 0; at <= line.size && count < TOKENS_IN_USE; at++) {
		bool quoted = at < line.size && line.bytes[at] == '"', escaped = false;
		for (at += quoted; at < line.size && (quoted || line.bytes[at] != ' '); at++) {
			if (line.bytes[at] == '"' && !escaped && at + 1 < line.size &&
			    line.bytes[at + 1] == ' ')
				quoted = false;
			escaped = line.bytes[at] == '\\' && !escaped;
		}
		ends[++count] = at;
	}
	return (FieldOffsets){line, line.bytes, ends + 1, count};
}

static void parse_combined(Reader *reader, Text record)
{
	uint32_t ends[1 + TOKENS_IN_USE];
	FieldOffsets offsets = cut_line(record, ends);
	take_tokens(reader, &offsets);
}

static bool recognises_combined(Text line)
{
	/* Most other lines lack one of these, and looking is far quicker than cutting. */
	if (!line.size || !memchr(line.bytes, '"', line.size) || !memchr(line.bytes, ']', line.size))
		return false;
	uint32_t ends[1 + TOKENS_IN_USE];
	FieldOffsets offsets = cut_line(line, ends);
	Access access;
	return find_layout(&offsets, &access);
}

const FormatReader combined_reader = {
	.name = "combined",
	.field_names = names,
	.field_count = COUNT_OF(names),
	.time_field = "time",
	.is_log = true,
	.has_one_dialect = true,
	.scan = scan_combined,
	.take = take_line,
	.parse = parse_combined,
	.recognises = recognises_combined,
};
