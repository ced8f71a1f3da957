/*
 * CSV and TSV. The scanner cuts ordinary lines into pieces, and csv_frame cuts the rest. A quoted
 * field may span lines only if the record then closes properly, within max_record and with the
 * header's number of fields. Otherwise the first line alone is bad, and reading goes on after it.
 * libcsv decodes the fields that hold quotes.
 */
#include "format/read_csv.h"

#include <csv.h>

static void add_end(Frame *frame, size_t offset)
{
	RESERVE(frame->ends, frame->capacity, frame->pieces.count + 2);
	frame->ends[0] = UINT32_MAX;
	frame->ends[++frame->pieces.count] = offset;
	frame->pieces.ends = frame->ends + 1;
}

static size_t skip_padding(Text text, size_t at, char separator)
{
	while (at < text.size && text.bytes[at] != separator &&
	       (text.bytes[at] == ' ' || text.bytes[at] == '\r'))
		at++;
	return at;
}

/* Just past the quote that closes the one at `at`; 0 if there is none. */
static size_t skip_quoted(Text text, size_t at)
{
	do {
		const char *quote = memchr(text.bytes + at + 1, '"', text.size - at - 1);
		if (!quote)
			return 0;
		at = quote + 1 - text.bytes;
	} while (at < text.size && text.bytes[at] == '"');
	return at;
}

static bool ends_field(Text text, size_t at, char separator)
{
	return at == text.size || text.bytes[at] == separator || text.bytes[at] == '\n';
}

Framing csv_frame(Frame *frame, Text text, bool final, char separator, size_t width)
{
	frame->pieces = (Pieces){.base = text.bytes};
	size_t at = 0;
	do {
		if (separator != '\t')
			at = skip_padding(text, at, separator);
		if (at < text.size && text.bytes[at] == '"') {
			if (frame->pieces.count == width) {
				Line line = first_line(text_after(text, at), final);
				text.size = line.size ? at + line.size : text.size;
				final = line.size > 0;
			}
			if (!(at = skip_quoted(text, at)))
				return final ? FRAMING_UNCLOSED : FRAMING_NEEDS_MORE;
			at = skip_padding(text, at, separator);
			if (!ends_field(text, at, separator))
				return FRAMING_STRAY;
		}
		while (!ends_field(text, at, separator))
			at++;
		if (at == text.size && !final)
			return FRAMING_NEEDS_MORE;
		add_end(frame, at);
	} while (at < text.size && text.bytes[at++] == separator);
	frame->pieces.record = without_returns((Text){text.bytes, frame->ends[frame->pieces.count]});
	frame->size = at;
	return FRAMING_WHOLE;
}

void csv_frame_literally(Frame *frame, Line line, char separator)
{
	frame->pieces = (Pieces){.record = line.text, .base = line.text.bytes};
	frame->size = line.size;
	for (size_t at = 0; at <= line.text.size; at++)
		if (ends_field(line.text, at, separator))
			add_end(frame, at);
}

typedef struct Decoded {
	Arena *arena;
	Text text;
} Decoded;

static void keep_decoded(void *bytes, size_t size, void *context)
{
	Decoded *decoded = context;
	decoded->text = arena_copy(decoded->arena, (Text){bytes, size});
}

static void *reallocate_for_libcsv(void *memory, size_t size)
{
	return reallocate(memory, size);
}

static int is_never_space(unsigned char byte)
{
	(void)byte;
	return false;
}

static Text decode_quoted(Text quoted, Arena *arena)
{
	Decoded decoded = {arena, quoted};
	struct csv_parser parser;
	csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
	csv_set_space_func(&parser, is_never_space);
	csv_set_realloc_func(&parser, reallocate_for_libcsv);
	csv_set_blk_size(&parser, quoted.size + 1);
	csv_parse(&parser, quoted.bytes, quoted.size, keep_decoded, NULL, &decoded);
	csv_fini(&parser, keep_decoded, NULL, &decoded);
	csv_free(&parser);
	return decoded.text;
}

Text csv_unquote(Text piece, Arena *arena)
{
	Text quoted = text_after(piece, skip_padding(piece, 0, '\n'));
	if (!text_starts_with(quoted, "\""))
		return piece;
	size_t end = skip_quoted(quoted, 0);
	if (!end || skip_padding(quoted, end, '\n') != quoted.size)
		return piece;
	Text inside = {quoted.bytes + 1, end - 2};
	bool simple = !memchr(inside.bytes, '"', inside.size);
	return simple ? inside : decode_quoted((Text){quoted.bytes, end}, arena);
}

static Value quoted_value(Reader *reader, Text text, size_t position)
{
	if (!text.size && is_declared_string(reader, value_bytes(reader->names[position])))
		return value_of_bytes(VALUE_TEXT, text);
	return field_value(text);
}

static Value get_csv_field(Reader *reader, const void *parsed, size_t position)
{
	Text piece = piece_at(parsed, position);
	if (reader->dialect->padded)
		piece = text_trim(piece);
	return piece.size ? quoted_value(reader, csv_unquote(piece, &reader->arena), position)
	                  : value_null();
}

/* On a line that the scanner is sure of, quotes enclose whole fields. */
ALWAYS_INLINE Value get_marked_csv_field(Reader *reader, const void *parsed, size_t position)
{
	Text piece = piece_at(parsed, position);
	if (!piece.size || piece.bytes[0] != '"')
		return field_value(piece);
	Text inside = {piece.bytes + 1, piece.size - 2};
	if (inside.size && !memchr(inside.bytes, '"', inside.size))
		return field_value(inside);
	return quoted_value(reader, csv_unquote(piece, &reader->arena), position);
}

/*
 * TSV writes tab, newline, return and backslash as \t, \n, \r and \\. A field with any other
 * backslash, or that starts as C:\ does, comes from a program that escapes nothing.
 */
static Text unescape_tsv(Text piece, Arena *arena)
{
	static const char letters[] = {'t', 'n', 'r', '\\'}, meanings[] = {'\t', '\n', '\r', '\\'};
	if (piece.size > 3 && memcmp(piece.bytes + 1, ":\\", 2) == 0 && piece.bytes[3] != '\\')
		return piece;
	char *plain = arena_allocate(arena, piece.size);
	size_t size = 0;
	for (size_t i = 0; i < piece.size; i++) {
		char byte = piece.bytes[i];
		if (byte == '\\') {
			const char *letter =
				++i < piece.size ? memchr(letters, piece.bytes[i], sizeof letters) : NULL;
			if (!letter)
				return piece;
			byte = meanings[letter - letters];
		}
		plain[size++] = byte;
	}
	return (Text){plain, size};
}

/* A spreadsheet escapes nothing inside its quotes. weir quotes only what starts with a quote. */
Text tsv_decode(Text piece, Arena *arena)
{
	if (!text_starts_with(piece, "\""))
		return unescape_tsv(piece, arena);
	Text text = csv_unquote(piece, arena);
	return text_starts_with(text, "\"") ? unescape_tsv(text, arena) : text;
}

ALWAYS_INLINE Value get_tsv_field(Reader *reader, const void *parsed, size_t position)
{
	Text piece = piece_at(parsed, position);
	if (!text_starts_with(piece, "\"") && !memchr(piece.bytes, '\\', piece.size))
		return field_value(piece);
	return quoted_value(reader, tsv_decode(piece, &reader->arena), position);
}

static bool is_empty_row(Text record, char separator)
{
	for (size_t i = 0; i < record.size; i++)
		if (record.bytes[i] != separator && !is_space(record.bytes[i]))
			return false;
	return true;
}

/* Fields past the header's do no harm if they are empty. */
static bool has_right_width(const Pieces *pieces, size_t width)
{
	for (size_t i = width; i < pieces->count; i++) {
		Text extra = text_trim(piece_at(pieces, i));
		if (extra.size && !text_is(extra, "\"\""))
			return false;
	}
	return pieces->count >= width;
}

static void reject_width(Reader *reader, const Pieces *pieces)
{
	Origin origin = origin_of(reader, pieces->record);
	size_t width = reader->dialect->name_count;
	if (pieces->count > width)
		problem_add(reader->problems, PROBLEM_MALFORMED, &origin,
		            "%zu fields, but the header has %zu; is a separator in a field not quoted?",
		            pieces->count, width);
	else
		problem_add(reader->problems, PROBLEM_MALFORMED, &origin,
		            "%zu field%s, but the header has %zu", pieces->count,
		            pieces->count == 1 ? "" : "s", width);
}

/* An empty row, or the header again. */
static bool is_filler(const Dialect *dialect, Text record)
{
	return is_empty_row(record, dialect->separator) ||
	       text_equal(without_byte_order_mark(record), dialect->header);
}

/* Reports a record of the wrong width. */
static bool is_row(Reader *reader, const Pieces *pieces)
{
	const Dialect *dialect = reader->dialect;
	if (is_filler(dialect, pieces->record))
		return false;
	if (has_right_width(pieces, dialect->name_count))
		return true;
	reject_width(reader, pieces);
	return false;
}

/* As is_row, but quick, silent, and only of rows with no field to spare. */
ALWAYS_INLINE bool is_usual(const Dialect *dialect, const Pieces *pieces)
{
	Text record = pieces->record;
	if (pieces->count != dialect->name_count)
		return false;
	if ((signed char)record.bytes[0] > ' ' && record.bytes[0] != dialect->separator)
		return !text_equal(record, dialect->header);
	return !is_filler(dialect, record);
}

static void take_csv_pieces(Reader *reader, const Pieces *pieces)
{
	if (is_row(reader, pieces))
		row_add(reader, pieces->record, get_csv_field, pieces);
}

static void take_tsv_pieces(Reader *reader, const Pieces *pieces)
{
	if (is_row(reader, pieces))
		row_add(reader, pieces->record, get_tsv_field, pieces);
}

static size_t scan_csv(Reader *reader, Text window)
{
	const PieceFormat format = {QUOTING_DOUBLED, is_usual, get_marked_csv_field, take_csv_pieces,
	                            true};
	const PieceFormat padded = {QUOTING_DOUBLED, is_usual, get_csv_field, take_csv_pieces, true};
	if (reader->dialect->padded)
		return scan_pieces(reader, padded, window, reader->dialect->separator);
	return scan_pieces(reader, format, window, reader->dialect->separator);
}

static size_t scan_tsv(Reader *reader, Text window)
{
	const PieceFormat format = {QUOTING_DOUBLED, is_usual, get_tsv_field, take_tsv_pieces, true};
	return scan_pieces(reader, format, window, reader->dialect->separator);
}

/* Frames the record that starts with a whole line, which is not too long. */
static Framing frame_record(Reader *reader, Frame *frame, Text text, bool final, Line line)
{
	char separator = reader->dialect->separator;
	size_t width = reader->dialect->name_count;
	Framing framing = csv_frame(frame, (Text){text.bytes, line.size}, true, separator, width);
	if (framing != FRAMING_UNCLOSED)
		return framing;
	bool clipped = text.size > reader->max_record;
	if (clipped)
		text.size = reader->max_record + 1;
	framing = csv_frame(frame, text, final && !clipped, separator, width);
	if (framing == FRAMING_NEEDS_MORE && !clipped)
		return framing;
	bool fits = framing == FRAMING_WHOLE && has_right_width(&frame->pieces, width);
	return fits ? FRAMING_WHOLE : FRAMING_UNCLOSED;
}

static size_t take_record(Reader *reader, Frame *frame, Text text, bool final, Line line)
{
	Framing framing = frame_record(reader, frame, text, final, line);
	if (framing == FRAMING_NEEDS_MORE)
		return 0;
	size_t size = framing == FRAMING_WHOLE ? frame->size : line.size;
	if (reader->dialect->format == INPUT_TSV) {
		if (framing != FRAMING_WHOLE)
			csv_frame_literally(frame, line, reader->dialect->separator);
		take_tsv_pieces(reader, &frame->pieces);
	} else if (framing == FRAMING_WHOLE) {
		take_csv_pieces(reader, &frame->pieces);
	} else if (framing == FRAMING_STRAY) {
		reject(reader, line.text, "text follows a closing quote; inside quotes, write \" as \"\"");
	} else {
		reject(reader, line.text, "a quote is not closed");
	}
	return size;
}

static size_t take_delimited(Reader *reader, Text text, bool final)
{
	Line line = first_line(text, final);
	size_t size = line.size;
	if (line_is_too_long(reader, line)) {
		reject_too_long(reader, line.text);
	} else if (size) {
		Frame frame = {.ends = reader->ends, .capacity = reader->end_capacity};
		size = take_record(reader, &frame, text, final, line);
		reader->ends = frame.ends;
		reader->end_capacity = frame.capacity;
	}
	reader->rows.lines += text_count((Text){text.bytes, size}, '\n');
	return size;
}

const FormatReader csv_reader = {.name = "csv", .scan = scan_csv, .take = take_delimited};
const FormatReader tsv_reader = {.name = "tsv", .scan = scan_tsv, .take = take_delimited};
