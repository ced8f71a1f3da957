/*
 * CSV and TSV. The scanner finds the fields of the lines that it is sure of, many lines at a time.
 * For any other record, csv_frame finds where it ends and checks its quotes, and libcsv then parses
 * it (parse.c). TSV has backslash escapes, and its quotes are often only text, so there libcsv
 * decodes only the quoted fields.
 *
 * A quoted field may span lines only if the record then closes properly, within max_record and with
 * the header's number of fields, and if it does not swallow many lines that look like rows.
 * Otherwise the first line alone is bad, and reading goes on after it.
 */
#include "format/csv/read.h"

#include "types/scan.h"

/* So many lines with the header's number of fields, one after another, are rows and not a value. */
enum {
	ROWS_PAST_STRAY_QUOTE = 32
};

static void add_end(Frame *frame, size_t offset)
{
	RESERVE(frame->ends, frame->capacity, frame->offsets.count + 2);
	frame->ends[0] = UINT32_MAX;
	frame->ends[++frame->offsets.count] = offset;
	frame->offsets.ends = frame->ends + 1;
}

static bool ends_field(Text text, size_t at, char separator)
{
	return at == text.size || text.bytes[at] == separator || text.bytes[at] == '\n';
}

Framing csv_frame(Frame *frame, Text text, bool final, char separator, size_t width)
{
	frame->offsets = (FieldOffsets){.base = text.bytes};
	size_t at = 0;
	do {
		if (separator != '\t')
			at = csv_skip_padding(text, at, separator);
		if (at < text.size && text.bytes[at] == '"') {
			if (frame->offsets.count == width) {
				Line line = first_line(text_after(text, at), final);
				text.size = line.size ? at + line.size : text.size;
				final = line.size > 0;
			}
			if (!(at = csv_skip_quoted(text, at)))
				return final ? FRAMING_UNCLOSED : FRAMING_NEEDS_MORE;
			at = csv_skip_padding(text, at, separator);
			if (!ends_field(text, at, separator))
				return FRAMING_STRAY;
		}
		while (!ends_field(text, at, separator))
			at++;
		if (at == text.size && !final)
			return FRAMING_NEEDS_MORE;
		add_end(frame, at);
	} while (at < text.size && text.bytes[at++] == separator);
	frame->offsets.record = without_returns((Text){text.bytes, frame->ends[frame->offsets.count]});
	frame->size = at;
	return FRAMING_WHOLE;
}

void csv_frame_literally(Frame *frame, Line line, char separator)
{
	frame->offsets = (FieldOffsets){.record = line.text, .base = line.text.bytes};
	frame->size = line.size;
	for (size_t at = 0; at <= line.text.size; at++)
		if (ends_field(line.text, at, separator))
			add_end(frame, at);
}

static Value quoted_value(Reader *reader, Text text, size_t position)
{
	if (!text.size && is_declared_string(reader, value_bytes(reader->names[position])))
		return value_of_bytes(VALUE_TEXT, text);
	return field_value(text);
}

static Value get_csv_field(Reader *reader, const void *parsed, size_t position)
{
	Text field = field_at(parsed, position);
	if (reader->dialect->padded)
		field = text_trim(field);
	return field.size ? quoted_value(reader, csv_unquote(field, &reader->arena), position)
	                  : value_null();
}

/* There must be one. Fields are short, so this is quicker than a call of memchr. */
static inline const char *find_quote(const char *at)
{
	for (;; at += 8) {
		uint64_t quotes = flag_bytes_below(load_little_64(at) ^ EACH_BYTE('"'), 1);
		if (quotes)
			return at + (unsigned)__builtin_ctzll(quotes) / 8;
	}
}

/* On a line that the scanner is sure of, quotes enclose whole fields. */
ALWAYS_INLINE Value get_scanned_csv_field(Reader *reader, const void *parsed, size_t position)
{
	Text field = field_at(parsed, position);
	if (!field.size || field.bytes[0] != '"')
		return field_value(field);
	Text inside = {field.bytes + 1, field.size - 2};
	if (inside.size && find_quote(inside.bytes) == inside.bytes + inside.size)
		return field_value(inside);
	return quoted_value(reader, csv_unquote(field, &reader->arena), position);
}

static bool starts_with_drive(Text field)
{
	return field.size > 3 && memcmp(field.bytes + 1, ":\\", 2) == 0 && field.bytes[3] != '\\';
}

/* Databases also write \N for null, and a few more escapes, which weir leaves as they are. */
static bool has_plain_backslash(Text field)
{
	if (text_is(field, "\\N") || text_starts_with(field, "\""))
		return false;
	for (size_t i = 0; i < field.size; i++)
		if (field.bytes[i] == '\\' && ++i < field.size && !strchr("tnr\\bfvx0'\"", field.bytes[i]))
			return true;
	return starts_with_drive(field);
}

bool tsv_has_plain_backslashes(Text text)
{
	if (!memchr(text.bytes, '\\', text.size))
		return false;
	for (size_t start = 0, at = 0; at <= text.size; at++) {
		if (!ends_field(text, at, '\t'))
			continue;
		if (has_plain_backslash(without_returns((Text){text.bytes + start, at - start})))
			return true;
		start = at + 1;
	}
	return false;
}

/*
 * TSV writes tab, newline, return and backslash as \t, \n, \r and \\. A field with any other
 * backslash, or that starts as C:\ does, comes from a program that escapes nothing.
 */
static Text unescape_tsv(Text field, Arena *arena)
{
	static const char letters[] = {'t', 'n', 'r', '\\'}, meanings[] = {'\t', '\n', '\r', '\\'};
	if (starts_with_drive(field))
		return field;
	char *plain = arena_allocate(arena, field.size);
	size_t size = 0;
	for (size_t i = 0; i < field.size; i++) {
		char byte = field.bytes[i];
		if (byte == '\\') {
			const char *letter =
				++i < field.size ? memchr(letters, field.bytes[i], sizeof letters) : NULL;
			if (!letter)
				return field;
			byte = meanings[letter - letters];
		}
		plain[size++] = byte;
	}
	return (Text){plain, size};
}

/* A spreadsheet escapes nothing inside its quotes. weir quotes only what starts with a quote. */
Text tsv_decode(Text field, Arena *arena)
{
	if (!text_starts_with(field, "\""))
		return unescape_tsv(field, arena);
	Text text = csv_unquote(field, arena);
	return text_starts_with(text, "\"") ? unescape_tsv(text, arena) : text;
}

static Text decode_tsv_field(Reader *reader, Text field)
{
	Text unquoted = text_starts_with(field, "\"") ? csv_unquote(field, &reader->arena) : field;
	if (reader->dialect->plain_backslashes || !memchr(field.bytes, '\\', field.size))
		return unquoted;
	Text text = tsv_decode(field, &reader->arena);
	if (text.size != unquoted.size)
		note_doubt(reader, DOUBT_ESCAPE, field.bytes);
	return text;
}

ALWAYS_INLINE Value get_tsv_field(Reader *reader, const void *parsed, size_t position)
{
	Text field = field_at(parsed, position);
	if (!text_starts_with(field, "\"") && !memchr(field.bytes, '\\', field.size))
		return field_value(field);
	return quoted_value(reader, decode_tsv_field(reader, field), position);
}

static bool is_empty_row(Text record, char separator)
{
	for (size_t i = 0; i < record.size; i++)
		if (record.bytes[i] != separator && !is_space(record.bytes[i]))
			return false;
	return true;
}

/* Fields past the header's do no harm if they are empty. */
static bool has_right_width(const FieldOffsets *offsets, size_t width)
{
	for (size_t i = width; i < offsets->count; i++) {
		Text extra = text_trim(field_at(offsets, i));
		if (extra.size && !text_is(extra, "\"\""))
			return false;
	}
	return offsets->count >= width;
}

static void reject_width(Reader *reader, const FieldOffsets *offsets)
{
	Origin origin = origin_of(reader, offsets->record);
	size_t width = reader->dialect->name_count;
	if (offsets->count > width && memchr(offsets->record.bytes, '\r', offsets->record.size))
		row_error_add(reader->errors, ROW_ERROR_MALFORMED, &origin,
		              "%zu fields, but the header has %zu; if some lines end in CR alone, pipe the "
		              "file through tr '\\r' '\\n'",
		              offsets->count, width);
	else if (offsets->count > width)
		row_error_add(reader->errors, ROW_ERROR_MALFORMED, &origin,
		              "%zu fields, but the header has %zu; is a separator in a field not quoted?",
		              offsets->count, width);
	else
		row_error_add(reader->errors, ROW_ERROR_MALFORMED, &origin,
		              "%zu field%s, but the header has %zu", offsets->count,
		              offsets->count == 1 ? "" : "s", width);
}

/* An empty row, or the header again. */
static bool is_filler(const Dialect *dialect, Text record)
{
	return is_empty_row(record, dialect->separator) ||
	       text_equal(without_byte_order_mark(record), dialect->header);
}

/* A quick test: the header with its columns in any order has the same length, and the same bytes.
 */
ALWAYS_INLINE bool may_be_header(const Dialect *dialect, Text record)
{
	if (record.size != dialect->header.size ||
	    !memchr(dialect->header.bytes, *record.bytes, record.size))
		return false;
	unsigned difference = 0;
	for (size_t i = 0; i < record.size; i++)
		difference += (unsigned char)record.bytes[i] - (unsigned char)dialect->header.bytes[i];
	return difference == 0;
}

static bool is_reordered_header(const Dialect *dialect, const FieldOffsets *offsets)
{
	if (offsets->count != dialect->name_count || !may_be_header(dialect, offsets->record))
		return false;
	for (size_t i = 0; i < offsets->count; i++) {
		Text field = field_at(offsets, i);
		if (!field.size ||
		    !memmem(dialect->header.bytes, dialect->header.size, field.bytes, field.size))
			return false;
	}
	return true;
}

/* Reports a record of the wrong width. */
static bool is_row(Reader *reader, const FieldOffsets *offsets)
{
	const Dialect *dialect = reader->dialect;
	/* With all the header's fields, it is also how a row of nulls is written. */
	if (offsets->count == dialect->name_count && is_empty_row(offsets->record, dialect->separator))
		note_doubt(reader, DOUBT_EMPTY_ROW, offsets->record.bytes);
	if (is_filler(dialect, offsets->record))
		return false;
	if (is_reordered_header(dialect, offsets))
		note_doubt(reader, DOUBT_REORDERED_HEADER, offsets->record.bytes);
	if (has_right_width(offsets, dialect->name_count))
		return true;
	reject_width(reader, offsets);
	return false;
}

/* As is_row, but quick, silent, and only of rows with no field to spare. */
ALWAYS_INLINE bool is_usual(const Dialect *dialect, const FieldOffsets *offsets)
{
	Text record = offsets->record;
	if (offsets->count != dialect->name_count)
		return false;
	if ((signed char)record.bytes[0] > ' ' && record.bytes[0] != dialect->separator)
		return !may_be_header(dialect, record);
	return !is_filler(dialect, record);
}

static void take_scanned_csv(Reader *reader, const FieldOffsets *offsets)
{
	if (is_row(reader, offsets))
		row_add(reader, offsets->record, get_csv_field, offsets);
}

static Value get_parsed_field(Reader *reader, const void *parsed, size_t position)
{
	Text field = ((const Text *)parsed)[position];
	return field.bytes ? quoted_value(reader, field, position) : value_null();
}

static void take_framed_csv(Reader *reader, const FieldOffsets *offsets)
{
	if (!is_row(reader, offsets))
		return;
	const Text *fields =
		csv_parse_record(offsets, reader->is_wanted, reader->dialect, &reader->arena);
	row_add(reader, offsets->record, get_parsed_field, fields);
}

/* Most TSV has no quoting. So if a line has the right width only without it, quotes are text. */
static void take_tsv_record(Reader *reader, const FieldOffsets *offsets)
{
	Frame literal = {0};
	Text record = offsets->record;
	size_t width = reader->dialect->name_count;
	if (offsets->count < width && text_count(record, reader->dialect->separator) + 1 == width) {
		csv_frame_literally(&literal, (Line){.text = record}, reader->dialect->separator);
		offsets = &literal.offsets;
	}
	if (is_row(reader, offsets))
		row_add(reader, record, get_tsv_field, offsets);
	free(literal.ends);
}

static size_t scan_csv(Reader *reader, Text window)
{
	const DelimitedFormat format = {QUOTING_DOUBLED, is_usual, get_scanned_csv_field,
	                                take_scanned_csv, true};
	const DelimitedFormat padded = {QUOTING_DOUBLED, is_usual, get_csv_field, take_scanned_csv,
	                                true};
	if (reader->dialect->padded)
		return scan_delimited(reader, padded, window, reader->dialect->separator);
	return scan_delimited(reader, format, window, reader->dialect->separator);
}

static size_t scan_tsv(Reader *reader, Text window)
{
	const DelimitedFormat format = {QUOTING_DOUBLED, is_usual, get_tsv_field, take_tsv_record,
	                                true};
	return scan_delimited(reader, format, window, reader->dialect->separator);
}

/* Whether the text has that many separators. It counts as prose if a space follows them all. */
static bool has_separators(const Dialect *dialect, Text text, size_t wanted)
{
	bool may_be_prose = dialect->separator != '\t' && !dialect->padded;
	size_t count = 0, spaced = 0;
	for (size_t i = 0; i < text.size; i++) {
		if (text.bytes[i] != dialect->separator)
			continue;
		count++;
		spaced += i + 1 < text.size && text.bytes[i + 1] == ' ';
	}
	return count == wanted && !(may_be_prose && spaced && spaced == count);
}

bool csv_swallows_rows(const Dialect *dialect, Text text, size_t width)
{
	size_t streak = 0;
	for (Line line;
	     width > 1 && streak < ROWS_PAST_STRAY_QUOTE && (line = first_line(text, false)).size;
	     text = text_after(text, line.size))
		if (line.text.size)
			streak = has_separators(dialect, line.text, width - 1) ? streak + 1 : 0;
	return streak == ROWS_PAST_STRAY_QUOTE;
}

/* Whoever doubled a quote meant to quote the field. But "" alone may be a row's empty field. */
static bool has_doubled_quote(Text field, char separator)
{
	for (size_t i = 1; i + 2 < field.size; i++)
		if (field.bytes[i] == '"' && field.bytes[i + 1] == '"' && field.bytes[i + 2] != '\r' &&
		    !ends_field(field, i + 2, separator))
			return true;
	return false;
}

bool csv_may_be_rows(const Dialect *dialect, const FieldOffsets *offsets, size_t width)
{
	for (size_t i = 0; width > 1 && i < width; i++) {
		Text rest = field_at(offsets, i);
		Line line = first_line(rest, false);
		if (!line.size)
			continue;
		if (has_doubled_quote(rest, dialect->separator))
			return false;
		size_t lines = 2, rows = has_separators(dialect, line.text, width - 1 - i);
		while ((line = first_line(rest = text_after(rest, line.size), false)).size) {
			lines += line.text.size > 0;
			rows += has_separators(dialect, line.text, width - 1);
		}
		return has_separators(dialect, rest, i) && 2 * (rows + 1) > lines;
	}
	return false;
}

/* RFC 4180 says that CSV has one record here. In TSV, quotes are more often only text. */
static Framing judge_spanning_quotes(Reader *reader, const FieldOffsets *offsets, Line line)
{
	if (!csv_may_be_rows(reader->dialect, offsets, reader->dialect->name_count))
		return FRAMING_WHOLE;
	Origin origin = origin_of(reader, line.text);
	size_t lines = 1 + text_count(offsets->record, '\n');
	if (reader->dialect->format == FORMAT_TSV) {
		row_error_add(reader->errors, ROW_ERROR_NOTE, &origin,
		              "quotes span %zu lines that look like rows, so they are read as rows; if the "
		              "quotes enclose one field, use -i csv --separator tab",
		              lines);
		return FRAMING_UNCLOSED;
	}
	row_error_add(reader->errors, ROW_ERROR_NOTE, &origin,
	              "quotes make one row of %zu lines that look like rows; if the quote here is a "
	              "stray, remove it",
	              lines);
	return FRAMING_WHOLE;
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
	bool is_open = framing == FRAMING_NEEDS_MORE;
	if (!is_open && (framing != FRAMING_WHOLE || !has_right_width(&frame->offsets, width)))
		return FRAMING_UNCLOSED;
	Text record = is_open ? text : frame->offsets.record;
	if (csv_swallows_rows(reader->dialect, text_after(record, LESSER(line.size, record.size)),
	                      width))
		return FRAMING_UNCLOSED;
	if (is_open)
		return clipped ? FRAMING_TOO_LONG : FRAMING_NEEDS_MORE;
	return judge_spanning_quotes(reader, &frame->offsets, line);
}

static size_t take_record(Reader *reader, Frame *frame, Text text, bool final, Line line)
{
	Framing framing = frame_record(reader, frame, text, final, line);
	if (framing == FRAMING_NEEDS_MORE)
		return 0;
	size_t size = framing == FRAMING_WHOLE ? frame->size : line.size;
	if (reader->dialect->format == FORMAT_TSV) {
		if (framing != FRAMING_WHOLE)
			csv_frame_literally(frame, line, reader->dialect->separator);
		take_tsv_record(reader, &frame->offsets);
	} else if (framing == FRAMING_WHOLE) {
		take_framed_csv(reader, &frame->offsets);
	} else if (framing == FRAMING_STRAY) {
		reject(reader, line.text, "text follows a closing quote; inside quotes, write \" as \"\"");
	} else if (framing == FRAMING_TOO_LONG) {
		reject(reader, line.text, "a quote is not closed within --max-record");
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

const FormatReader csv_reader = {
	.name = "csv",
	.extensions = "csv psv",
	.is_table = true,
	.scan = scan_csv,
	.take = take_delimited,
};

const FormatReader tsv_reader = {
	.name = "tsv",
	.extensions = "tsv tab",
	.is_table = true,
	.scan = scan_tsv,
	.take = take_delimited,
};
