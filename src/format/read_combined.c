/*
 * Access logs, in the common and combined formats:
 *
 *     ip ident user [time] "method path protocol" status bytes "referer" "agent"
 *
 * A line is cut at the spaces outside quotes, and its layout is found from the bracketed time.
 */
#include "format/pieces.h"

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
	USUAL_TIME_PIECE = 3,
	USUAL_REQUEST_PIECE = 5,
	LAST_TIME_PIECE = 8,
	PIECES_IN_USE = LAST_TIME_PIECE + 7
};

typedef struct Access {
	const Pieces *pieces;
	size_t ident, time, request; /* which piece starts each */
} Access;

ALWAYS_INLINE char first_byte(const Pieces *pieces, size_t index)
{
	return inner_piece(pieces, index).bytes[0];
}

ALWAYS_INLINE bool is_count(Text text)
{
	return text.size &&
	       (is_digit(text.bytes[0]) ? is_digit(text.bytes[text.size - 1]) : text_is(text, "-"));
}

ALWAYS_INLINE bool find_layout(const Pieces *pieces, Access *access)
{
	size_t time = USUAL_TIME_PIECE;
	for (;; time++) {
		if (time > LAST_TIME_PIECE || time + 3 >= pieces->count)
			return false;
		if (first_byte(pieces, time) == '[')
			break;
	}
	size_t request = time + (first_byte(pieces, time + 1) == '"' ? 1 : 2);
	if (request + 2 >= pieces->count || inner_piece(pieces, request).bytes[-2] != ']' ||
	    first_byte(pieces, request) != '"')
		return false;
	/* Extra words are part of the user's name, or else a virtual host before the address. */
	bool long_user = time > USUAL_TIME_PIECE && text_is(piece_at(pieces, 1), "-");
	*access = (Access){pieces, long_user ? 1 : time - 2, time, request};
	Text status = inner_piece(pieces, request + 1);
	return status.size <= 3 && is_count(status) && is_count(piece_at(pieces, request + 2));
}

ALWAYS_INLINE Text pieces_between(const Pieces *pieces, size_t first, size_t after)
{
	return text_between(inner_piece(pieces, first).bytes, inner_piece(pieces, after).bytes - 1);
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

/* Empty if the piece is missing or is not quoted. It may have lost its closing quote. */
ALWAYS_INLINE Text quoted_piece(Reader *reader, const Pieces *pieces, size_t index)
{
	if (index >= pieces->count || !text_starts_with(piece_at(pieces, index), "\""))
		return text_of("");
	Text text = text_after(piece_at(pieces, index), 1);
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
	while (first && piece_at(access->pieces, first - 1).size &&
	       piece_at(access->pieces, first).bytes[-2] == ',')
		first--;
	return pieces_between(access->pieces, first, access->ident);
}

ALWAYS_INLINE Text field_text(Reader *reader, const Access *access, AccessField field)
{
	const Pieces *pieces = access->pieces;
	switch (field) {
	case ACCESS_IP:
		return addresses(access);
	case ACCESS_IDENT:
		return piece_at(pieces, access->ident);
	case ACCESS_USER:
		return pieces_between(pieces, access->ident + 1, access->time);
	case ACCESS_TIME: {
		Text bracketed = pieces_between(pieces, access->time, access->request);
		return (Text){bracketed.bytes + 1, bracketed.size - 2};
	}
	case ACCESS_STATUS:
		return inner_piece(pieces, access->request + 1);
	case ACCESS_BYTES:
		return piece_at(pieces, access->request + 2);
	case ACCESS_REFERER:
		return quoted_piece(reader, pieces, access->request + 3);
	case ACCESS_AGENT:
		return quoted_piece(reader, pieces, access->request + 4);
	default:
		return request_part(quoted_piece(reader, pieces, access->request), field);
	}
}

ALWAYS_INLINE Value get_field(Reader *reader, const void *parsed, size_t position)
{
	Text text = field_text(reader, parsed, position);
	return text_is(text, "-") ? value_null() : field_value(text);
}

ALWAYS_INLINE bool is_usual(const Dialect *dialect, const Pieces *pieces)
{
	(void)dialect;
	Access access;
	return find_layout(pieces, &access) && access.request == USUAL_REQUEST_PIECE &&
	       access.time == USUAL_TIME_PIECE;
}

ALWAYS_INLINE Value get_usual_field(Reader *reader, const void *parsed, size_t position)
{
	return get_field(reader, &(Access){parsed, 1, USUAL_TIME_PIECE, USUAL_REQUEST_PIECE}, position);
}

static void take_pieces(Reader *reader, const Pieces *pieces)
{
	Access access;
	if (find_layout(pieces, &access))
		row_add(reader, pieces->record, get_field, &access);
	else if (text_trim(without_byte_order_mark(pieces->record)).size)
		reject(reader, pieces->record, "not an access log line; for another layout, use --regex");
}

static size_t scan_combined(Reader *reader, Text window)
{
	const PieceFormat format = {QUOTING_BACKSLASH, is_usual, get_usual_field, take_pieces, false};
	return scan_pieces(reader, format, window, ' ');
}

/* As the scanner does, but a quote that a space does not follow is only text. */
static Pieces cut_line(Text line, uint32_t ends[static 1 + PIECES_IN_USE])
{
	size_t count = 0;
	ends[0] = UINT32_MAX;
	for (size_t at = 0; at <= line.size && count < PIECES_IN_USE; at++) {
		bool quoted = at < line.size && line.bytes[at] == '"', escaped = false;
		for (at += quoted; at < line.size && (quoted || line.bytes[at] != ' '); at++) {
			if (line.bytes[at] == '"' && !escaped && at + 1 < line.size &&
			    line.bytes[at + 1] == ' ')
				quoted = false;
			escaped = line.bytes[at] == '\\' && !escaped;
		}
		ends[++count] = at;
	}
	return (Pieces){line, line.bytes, ends + 1, count};
}

static void parse_combined(Reader *reader, Text record)
{
	uint32_t ends[1 + PIECES_IN_USE];
	Pieces pieces = cut_line(record, ends);
	take_pieces(reader, &pieces);
}

static bool recognises_combined(Text line)
{
	uint32_t ends[1 + PIECES_IN_USE];
	Pieces pieces = cut_line(line, ends);
	Access access;
	return find_layout(&pieces, &access);
}

const FormatReader combined_reader = {
	.name = "combined",
	.field_names = names,
	.field_count = COUNT_OF(names),
	.time_field = "time",
	.scan = scan_combined,
	.take = take_line,
	.parse = parse_combined,
	.recognises = recognises_combined,
};
